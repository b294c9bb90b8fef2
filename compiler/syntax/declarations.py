"""The syntax tree of what stands at the top of a file."""

from dataclasses import dataclass

from gramc.compiler.contract.diagnostics import Span
from gramc.compiler.syntax.nodes import Block, Let, Name, Node, TypeSyntax


@dataclass(frozen=True, eq=False)
class Named(Node):
    name: Name


@dataclass(frozen=True, eq=False)
class Parameter(Named):
    type: TypeSyntax | None
    default: Node | None


@dataclass(frozen=True, eq=False)
class Field(Named):
    type: TypeSyntax


@dataclass(frozen=True, eq=False)
class Import(Node):
    """A module of the standard library by name, or a file by its path."""

    target: str
    is_file: bool


@dataclass(frozen=True, eq=False)
class Enum(Named):
    variants: tuple[Name, ...]


@dataclass(frozen=True, eq=False)
class Callable(Named):
    type_parameters: tuple[Name, ...]
    parameters: tuple[Parameter, ...]


@dataclass(frozen=True, eq=False)
class Record(Callable):
    pass


@dataclass(frozen=True, eq=False)
class Function(Callable):
    result: TypeSyntax | None
    body: Node
    unsafe: bool


@dataclass(frozen=True, eq=False)
class Extern(Callable):
    result: TypeSyntax | None


@dataclass(frozen=True, eq=False)
class WithMethods(Callable):
    result: TypeSyntax
    members: tuple[Function | Let, ...]

    def method(self, name: str) -> Function | None:
        functions = (member for member in self.members if isinstance(member, Function))
        return next((function for function in functions if function.name.text == name), None)


@dataclass(frozen=True, eq=False)
class Distribution(WithMethods):
    pass


@dataclass(frozen=True, eq=False)
class Process(WithMethods):
    pass


@dataclass(frozen=True, eq=False)
class Global(Named):
    keyword: str
    type: TypeSyntax | None
    value: Node


@dataclass(frozen=True, eq=False)
class RangedParam(Global):
    """`param name = value in low..high`."""

    low: float
    high: float


@dataclass(frozen=True, eq=False)
class Carry(Global):
    """`value` in the first stage; in each later one, `then` under the stage before's best."""

    then: Node


@dataclass(frozen=True, eq=False)
class Signature(Named):
    body: Span


@dataclass(frozen=True, eq=False)
class Rules(Node):
    """Its name is declared by `rewriting/expansion.py`."""

    name: Name
    signature: Name
    body: Span


@dataclass(frozen=True, eq=False)
class Setting(Named):
    value: Node


@dataclass(frozen=True, eq=False)
class Section(Node):
    """A part of a file that may appear once: `keyword` tells which."""

    keyword: str


@dataclass(frozen=True, eq=False)
class Settings(Section):
    settings: tuple[Setting, ...]


@dataclass(frozen=True, eq=False)
class Columns(Section):
    fields: tuple[Field, ...]


@dataclass(frozen=True, eq=False)
class Given(Section):
    count: Node


@dataclass(frozen=True, eq=False)
class Model(Section):
    body: Block


@dataclass(frozen=True, eq=False)
class Respond(Section):
    """How people answer. The learner's model ignores it, and `responding.py` lowers it."""

    fields: tuple[Parameter, ...]
    params: tuple[Global, ...]
    body: Block


@dataclass(frozen=True, eq=False)
class Table(Named):
    """The first field is the key, and its type's name is declared here."""

    fields: tuple[Field, ...]


@dataclass(frozen=True, eq=False)
class Child(Named):
    type: TypeSyntax
    binders: tuple[Field, ...]


@dataclass(frozen=True, eq=False)
class ConstantChild(Named):
    distribution: Node


@dataclass(frozen=True, eq=False)
class Production(Named):
    weight: float | Name
    type_parameters: tuple[Name, ...]
    children: tuple[Child | ConstantChild, ...]
    result: TypeSyntax | None
    print_form: Name | None
    body: Node


@dataclass(frozen=True, eq=False)
class VariableProduction(Node):
    weight: float | Name
    type: TypeSyntax


@dataclass(frozen=True, eq=False)
class Grammar(Callable):
    result: TypeSyntax | None
    type_set: tuple[TypeSyntax, ...]
    productions: tuple[Production | VariableProduction, ...]
