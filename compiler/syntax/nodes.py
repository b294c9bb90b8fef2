"""The syntax tree. Statements and patterns are expressions here; every node has a span."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from gramc.compiler.contract.diagnostics import Span


@dataclass(frozen=True, eq=False)
class Node:
    span: Span = field(repr=False)


@dataclass(frozen=True, eq=False)
class Name(Node):
    text: str


# ---- types


@dataclass(frozen=True, eq=False)
class TypeSyntax(Node):
    """A named type, or one of the forms `TUPLE`, `OPTIONAL` and `FUNCTION` (result last)."""

    name: str
    arguments: tuple["TypeSyntax", ...] = ()


TUPLE, OPTIONAL, FUNCTION, DISTRIBUTION = "()", "?", "->", "Distribution"


def is_pattern(written: TypeSyntax | None) -> bool:
    """Whether a parameter takes values of many types."""
    return written is None or written.name in (FUNCTION, DISTRIBUTION)


# ---- expressions


@dataclass(frozen=True, eq=False)
class Literal(Node):
    value: int | float | str


@dataclass(frozen=True, eq=False)
class Character(Node):
    value: str


@dataclass(frozen=True, eq=False)
class ListOf(Node):
    items: tuple[Node, ...]


@dataclass(frozen=True, eq=False)
class TupleOf(Node):
    items: tuple[Node, ...]


@dataclass(frozen=True, eq=False)
class Prefix(Node):
    operator: str
    operand: Node


@dataclass(frozen=True, eq=False)
class Binary(Node):
    left: Node
    operator: str
    right: Node


@dataclass(frozen=True, eq=False)
class Argument(Node):
    name: Name | None
    value: Node


@dataclass(frozen=True, eq=False)
class Call(Node):
    callee: Node
    arguments: tuple[Argument, ...]


@dataclass(frozen=True, eq=False)
class Member(Node):
    target: Node
    name: Name


@dataclass(frozen=True, eq=False)
class Subscript(Node):
    target: Node
    index: Node


@dataclass(frozen=True, eq=False)
class LambdaParameter(Node):
    pattern: Node
    type: TypeSyntax | None


@dataclass(frozen=True, eq=False)
class Lambda(Node):
    parameters: tuple[LambdaParameter, ...]
    body: Node


@dataclass(frozen=True, eq=False)
class Block(Node):
    statements: tuple[Node, ...]


@dataclass(frozen=True, eq=False)
class If(Node):
    condition: Node
    then: Node
    otherwise: Node | None


@dataclass(frozen=True, eq=False)
class Arm(Node):
    pattern: Node
    guard: Node | None
    body: Node


@dataclass(frozen=True, eq=False)
class Match(Node):
    subject: Node
    arms: tuple[Arm, ...]


@dataclass(frozen=True, eq=False)
class Try(Node):
    body: Node
    otherwise: Node


# ---- statements


@dataclass(frozen=True, eq=False)
class Let(Node):
    keyword: Name
    pattern: Node
    type: TypeSyntax | None
    value: Node


@dataclass(frozen=True, eq=False)
class Assign(Node):
    target: Node
    operator: str
    value: Node


@dataclass(frozen=True, eq=False)
class For(Node):
    pattern: Node
    source: Node
    by: Name | None
    body: Block


@dataclass(frozen=True, eq=False)
class While(Node):
    condition: Node
    body: Block


@dataclass(frozen=True, eq=False)
class Return(Node):
    value: Node | None


@dataclass(frozen=True, eq=False)
class Jump(Node):
    keyword: Name


@dataclass(frozen=True, eq=False)
class Draw(Node):
    """`name ~ distribution(...)`, or the same of a process."""

    name: Name
    source: Call


@dataclass(frozen=True, eq=False)
class DrawRules(Draw):
    """`name ~ rules_for(...)`."""


@dataclass(frozen=True, eq=False)
class DrawTree(Node):
    """`name ~ Grammar`; with `for Words`, a lexicon."""

    name: Name
    source: TypeSyntax
    words: TypeSyntax | None


@dataclass(frozen=True, eq=False)
class Observe(Node):
    target: Node
    source: Node
    weight: Node | None


@dataclass(frozen=True, eq=False)
class Predict(Node):
    target: Node
    value: Node


@dataclass(frozen=True, eq=False)
class Prior(Node):
    term: Node


@dataclass(frozen=True, eq=False)
class Require(Node):
    condition: Node


def walk(node: Node) -> Iterator[Node]:
    """The node and all nodes below it."""
    pending: list[object] = [node]
    while pending:
        item = pending.pop()
        if isinstance(item, Node):
            yield item
            pending.extend(vars(item).values())
        elif isinstance(item, tuple):
            pending.extend(item)


def names_in(node: Node) -> set[str]:
    return {inner.text for inner in walk(node) if isinstance(inner, Name)}
