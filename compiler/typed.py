"""The typed tree: the small core that the checker lowers every construct to.

Generics are gone by now: each function stands once for each list of types that it is used with.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from gramc.compiler.contract.diagnostics import Span
from gramc.compiler.contract.types import UNIT, Type


@dataclass(frozen=True, eq=False)
class Expression:
    type: Type


@dataclass(frozen=True, eq=False)
class Constant(Expression):
    """A number, a code point or an ordinal; None is the zero of any type."""

    value: int | float | None


@dataclass(frozen=True, eq=False)
class Decided(Constant):
    """A truth about types. Of an `if` on it, only the branch taken is checked."""


NOTHING = Constant(UNIT, None)


@dataclass(frozen=True, eq=False)
class Local(Expression):
    """A variable. Every mention of it is this same object."""

    name: str
    mutable: bool = False
    is_matched: bool = False  # a pattern sets it, on only some of the ways that lead to its uses


GlobalKind = Literal["input", "let", "state", "static"]


@dataclass(frozen=True, eq=False)
class Global(Expression):
    """A variable in the machine's memory.

    An `input` is set by the runtime, a `let` whenever the amount of data changes, and a `state`
    at the start of each evaluation. A `static` starts at zero and is never reset.
    """

    name: str
    kind: GlobalKind
    mutable: bool = False


@dataclass(eq=False)
class Function:
    """`body` is None while it is being checked, and stays so for an external function."""

    name: str
    parameters: tuple[Local, ...]
    result: Type
    span: Span | None = field(default=None, repr=False)
    body: Expression | None = field(default=None, repr=False)
    unsafe: bool = False
    external: bool = False
    is_recursive: bool = False  # it was called while being checked: every cycle has one such
    free_calls: int = 0  # the calls of the user's functions that it makes without paying fuel

    @property
    def library_name(self) -> str:
        """Its name if it is the library's own, since a user's function may have any name."""
        return self.name if self.span is not None and self.span.source.trusted else ""


@dataclass(frozen=True, eq=False)
class Make(Expression):
    """A tuple, record, optional or closure, from its parts."""

    parts: tuple[Expression, ...]


@dataclass(frozen=True, eq=False)
class Part(Expression):
    whole: Expression
    index: int


@dataclass(frozen=True, eq=False)
class ConstantList(Expression):
    items: tuple[Expression, ...]


@dataclass(frozen=True, eq=False)
class Load(Expression):
    """The value at `address`, which is a place that can be assigned."""

    address: Expression


@dataclass(frozen=True, eq=False)
class Operation(Expression):
    """One machine operation; `emit/operations.py` lists them."""

    name: str
    operands: tuple[Expression, ...] = ()


@dataclass(frozen=True, eq=False)
class Call(Expression):
    function: Function
    arguments: tuple[Expression, ...] = ()
    place: int = field(default=0, kw_only=True)  # see `Checker.place`


@dataclass(frozen=True, eq=False)
class Evaluate(Call):
    """A call of a nonterminal's evaluator, on a production's own child or on a whole hypothesis."""

    is_child: bool = False


@dataclass(frozen=True, eq=False)
class Let(Expression):
    variable: Local
    value: Expression


@dataclass(frozen=True, eq=False)
class Assign(Expression):
    place: Expression
    value: Expression


@dataclass(frozen=True, eq=False)
class Block(Expression):
    statements: tuple[Expression, ...]


@dataclass(frozen=True, eq=False)
class If(Expression):
    condition: Expression
    then: Expression
    otherwise: Expression


@dataclass(frozen=True, eq=False)
class Switch(Expression):
    """The case whose key equals `subject`; one always does."""

    subject: Expression
    keys: tuple[int, ...]
    cases: tuple[Expression, ...]


@dataclass(frozen=True, eq=False)
class Loop(Expression):
    """`while condition { body; step }`, where `continue` goes to `step`."""

    condition: Expression
    body: Expression
    step: Expression
    interleave: int = 0  # vectors in flight at once, if it vectorises; 0 leaves that to LLVM


@dataclass(frozen=True, eq=False)
class Jump(Expression):
    keyword: str


@dataclass(frozen=True, eq=False)
class Return(Expression):
    value: Expression


@dataclass(frozen=True, eq=False)
class Stop(Expression):
    """Leave for the nearest `Catch`. The machine's status says why."""


@dataclass(frozen=True, eq=False)
class Catch(Expression):
    body: Expression
    otherwise: Expression


@dataclass(frozen=True, eq=False)
class Finally(Expression):
    """`after` runs whether or not `body`, which is a call, stops."""

    body: Expression
    after: Expression


def sequence(*statements: Expression) -> Expression:
    """The statements in order, with the value of the last."""
    if len(statements) == 1:
        return statements[0]
    return Block(statements[-1].type if statements else UNIT, statements)


def operands(expression: Expression) -> Iterator[Expression]:
    for value in vars(expression).values():
        if isinstance(value, Expression):
            yield value
        elif type(value) is tuple:
            yield from (item for item in value if isinstance(item, Expression))


def walk(expression: Expression) -> Iterator[Expression]:
    """The expression and all within it, short of the functions that it calls."""
    pending = [expression]
    while pending:
        item = pending.pop()
        yield item
        pending.extend(operands(item))


def substitute(expression: Expression, replacements: Mapping[Expression, Expression]) -> Expression:
    """A copy with these nodes replaced. Whatever holds none of them is shared."""
    if expression in replacements:
        return replacements[expression]
    changes: dict[str, Any] = {}
    for name, value in vars(expression).items():
        if isinstance(value, Expression):
            changes[name] = substitute(value, replacements)
        elif type(value) is tuple and all(isinstance(item, Expression) for item in value):
            changes[name] = tuple(substitute(item, replacements) for item in value)
    is_same = all(getattr(expression, name) == value for name, value in changes.items())
    return expression if is_same else replace(expression, **changes)


def root(place: Expression) -> Expression:
    """The variable or memory that a place is part of."""
    return root(place.whole) if isinstance(place, Part) else place
