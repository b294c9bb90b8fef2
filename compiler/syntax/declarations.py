"""The syntax tree of what stands at the top of a file."""

from gramc.compiler.contract.diagnostics import Span
from gramc.compiler.syntax.nodes import Block, Let, Name, Node, TypeSyntax, is_pattern


class Named(Node):
    name: Name


class Parameter(Named):
    type: TypeSyntax | None
    default: Node | None


class Field(Named):
    type: TypeSyntax


class DefaultedField(Field):
    default: Node


class Import(Node):
    """A module of the standard library by name, or a file by its path."""

    target: str
    is_file: bool


class Enum(Named):
    variants: tuple[Name, ...]


class Callable(Named):
    type_parameters: tuple[Name, ...]
    parameters: tuple[Parameter, ...]

    @property
    def is_generic(self) -> bool:
        return bool(self.type_parameters) or any(is_pattern(p.type) for p in self.parameters)


class Record(Callable):
    pass


class Function(Callable):
    result: TypeSyntax | None
    body: Node
    unsafe: bool


class Extern(Callable):
    result: TypeSyntax | None


class WithMethods(Callable):
    result: TypeSyntax
    members: tuple[Function | Let, ...]

    def method(self, name: str) -> Function | None:
        functions = (member for member in self.members if isinstance(member, Function))
        return next((function for function in functions if function.name.text == name), None)


class Distribution(WithMethods):
    pass


class Process(WithMethods):
    pass


class Global(Named):
    keyword: str
    type: TypeSyntax | None
    value: Node


class RangedParam(Global):
    """`param name = value in low..high`."""

    low: float
    high: float


class Carry(Global):
    """`value` in the first stage; in each later one, `then` under the stage before's best."""

    then: Node


class Signature(Named):
    body: Span


class Rules(Node):
    """Its name is declared by `rewriting/expansion.py`."""

    name: Name
    signature: Name
    body: Span


class Setting(Named):
    value: Node


class Section(Node):
    """A part of a file that may appear once: `keyword` tells which."""

    keyword: str


class Settings(Section):
    settings: tuple[Setting, ...]


class Table(Named):
    """The first field is the key, and its type's name is declared here."""

    fields: tuple[Field, ...]


class ColumnKeys(Table):
    """What `field: Real for Input` declares: a table named as its key type, of columns' names."""

    field: str


class Columns(Section):
    fields: tuple[Field, ...]
    keys: tuple[ColumnKeys, ...]


class Given(Section):
    count: Node


class Model(Section):
    body: Block


class Respond(Section):
    """How people answer. The learner's model ignores it, and `respond_blocks.py` lowers it."""

    fields: tuple[Parameter, ...]
    params: tuple[Global, ...]
    body: Block


class Child(Named):
    type: TypeSyntax
    binders: tuple[Field, ...]


class ConstantChild(Named):
    distribution: Node


class Production(Named):
    weight: float | Name
    type_parameters: tuple[Name, ...]
    children: tuple[Child | ConstantChild, ...]
    result: TypeSyntax | None
    print_form: Name | None
    body: Node


class VariableProduction(Node):
    weight: float | Name
    type: TypeSyntax


class Grammar(Callable):
    result: TypeSyntax | None
    type_set: tuple[TypeSyntax, ...]
    productions: tuple[Production | VariableProduction, ...]
