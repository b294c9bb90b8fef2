"""The conversions that happen unasked: Int to Real, a value to an optional, `[]` to any list."""

from collections.abc import Sequence

from gramc.compiler import typed as t
from gramc.compiler.check.scope import Scope, check
from gramc.compiler.contract.diagnostics import Code, Label, Span, each_of
from gramc.compiler.contract.layout import parts_of
from gramc.compiler.contract.types import (
    BOOL,
    INT,
    NEVER,
    REAL,
    UINT16,
    UINT32,
    UNIT,
    ClosureType,
    ListType,
    OptionalType,
    SetType,
    TreeType,
    TupleType,
    Type,
)
from gramc.compiler.primitives import Op
from gramc.compiler.syntax import nodes as s


def check_as(node: s.Node, scope: Scope, kind: Type) -> t.Expression:
    return convert(check(node, scope, kind), kind, last_span(node))


def last_span(node: s.Node) -> Span:
    """Where the value of a node comes from."""
    while isinstance(node, s.Block) and node.statements:
        node = node.statements[-1]
    return node.span


def convert(value: t.Expression, kind: Type, span: Span, *labels: Label) -> t.Expression:
    converted = try_convert(value, kind)
    if converted is not None:
        return converted
    if kind == UNIT:
        hint = "values never change in place: assign the result, or drop it with `let _ = ...`"
        raise Code.TYPE(f"this {value.type} is not used", span, hint)
    found = "no value" if value.type == UNIT else value.type
    raise Code.TYPE(f"expected {kind}, found {found}", span, _hint(value.type, kind), *labels)


def _hint(found: Type, wanted: Type) -> str:
    if str(found) == str(wanted) and not isinstance(found, ClosureType):
        return "these are two types with one name; declare it in one file, and import that"
    if (found, wanted) == (REAL, INT):
        return "round it with `int(...)`, divide with `//`, or start the variable as a Real: `0.0`"
    if found == OptionalType(wanted):
        return "say what to use when it is `none`: `value ?? other`"
    if isinstance(found, TreeType | ClosureType):
        return "call it, with its arguments in brackets"
    if found == UNIT:
        return "a block has the value of its last line, and an `if` has one only with an `else`"
    if wanted == BOOL:
        return "compare it with something, as in `x != 0`"
    return f"give a value of type {wanted} here"


def try_convert(value: t.Expression, kind: Type) -> t.Expression | None:
    found = value.type
    if found == kind:
        return value
    if found == NEVER or (found == OptionalType(NEVER) and isinstance(kind, OptionalType)):
        zero = t.Constant(kind, None)
        return zero if isinstance(value, t.Constant) else t.sequence(value, zero)
    if (found, kind) == (INT, REAL):
        if isinstance(value, t.Constant):
            return t.Constant(REAL, float(value.value or 0))
        return t.operate(Op.TO_REAL, value)
    if (found == INT and kind in (UINT16, UINT32)) or _is_emptier(found, kind):
        return t.reinterpret(value, kind)
    if isinstance(value, t.ConstantList) and isinstance(kind, ListType):
        items = [try_convert(item, kind.element) for item in value.items]
        return None if None in items else t.ConstantList(kind, tuple(filter(None, items)))
    if isinstance(kind, OptionalType) and not isinstance(found, OptionalType):
        inner = try_convert(value, kind.inner)
        return inner and t.Make(kind, (t.TRUE, inner))
    if isinstance(kind, TupleType | OptionalType) and type(found) is type(kind):
        return _convert_parts(value, kind)
    return None


def _convert_parts(value: t.Expression, kind: Type) -> t.Expression | None:
    wanted = parts_of(kind) or ()
    if len(wanted) != len(parts_of(value.type) or ()):
        return None
    whole = t.Local(value.type, "whole")
    parts = value.parts if isinstance(value, t.Make) else t.parts_in(whole)
    converted = [try_convert(part, target) for part, target in zip(parts, wanted, strict=True)]
    if None in converted:
        return None
    made = t.Make(kind, tuple(filter(None, converted)))
    return made if isinstance(value, t.Make) else t.sequence(t.Let(UNIT, whole, value), made)


def _is_emptier(found: Type, kind: Type) -> bool:
    if isinstance(found, ListType | SetType) and isinstance(kind, type(found)):
        return found.element == NEVER or _is_emptier(found.element, kind.element)
    return False


def join(first: Type, second: Type) -> Type | None:
    """The type that both convert to."""
    if first == second:
        return first
    for narrow, wide in ((first, second), (second, first)):
        if narrow == NEVER or (narrow, wide) == (INT, REAL) or _is_emptier(narrow, wide):
            return wide
    if isinstance(first, OptionalType) or isinstance(second, OptionalType):
        inner = join(*(k.inner if isinstance(k, OptionalType) else k for k in (first, second)))
        return inner and OptionalType(inner)
    if isinstance(first, TupleType) and isinstance(second, TupleType):
        items = list(map(join, first.items, second.items))
        if len(first.items) == len(second.items) and None not in items:
            return TupleType(tuple(filter(None, items)))
    return None


def unite(
    values: Sequence[t.Expression], nodes: Sequence[s.Node], expected: Type | None
) -> list[t.Expression]:
    """The branches of a choice, or the items of a list, converted to one type."""
    kind: Type = NEVER
    if expected is not None and all(try_convert(value, expected) for value in values):
        kind = expected
    for value in values:
        kind = join(kind, value.type) or kind
    places = [(value, last_span(node)) for value, node in zip(values, nodes, strict=True)]
    example = next((span for value, span in places if value.type == kind), None)
    labels = [Label(example, f"this is {kind}")] if example else []
    return each_of(places, lambda place: convert(place[0], kind, place[1], *labels))


def widen(value: t.Expression) -> t.Expression:
    return t.reinterpret(value, INT) if value.type in (UINT16, UINT32) else value
