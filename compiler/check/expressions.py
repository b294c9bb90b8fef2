"""Literals, names, fields, indexing and calls."""

from collections.abc import Sequence

from gramc.compiler import typed as t
from gramc.compiler.check import data_declarations
from gramc.compiler.check.closures import call_closure, make_closure
from gramc.compiler.check.conversions import convert, unite, widen
from gramc.compiler.check.evaluators import call_child, call_tree
from gramc.compiler.check.functions import (
    Actual,
    actuals_of,
    call_method,
    call_named,
    candidates,
    failure,
    find_method,
    lower,
)
from gramc.compiler.check.intrinsics import find_intrinsic
from gramc.compiler.check.scope import (
    Checked,
    Child,
    Method,
    ProcessInstance,
    Scope,
    check,
    check_all,
    checks,
)
from gramc.compiler.check.type_names import enum_type, library_record, resolve_type, type_named
from gramc.compiler.check.values import all_values, meaning_of, table_records
from gramc.compiler.contract.diagnostics import Code, GramcError, Span, did_you_mean, each_of
from gramc.compiler.contract.layout import parts_of
from gramc.compiler.contract.types import (
    CHAR,
    INT,
    NEVER,
    REAL,
    ROW,
    STRING,
    ClosureType,
    EnumType,
    KeyedType,
    KeyType,
    ListType,
    PointerType,
    RecordType,
    SetType,
    TermType,
    TreeType,
    TupleType,
    Type,
)
from gramc.compiler.primitives import Op
from gramc.compiler.resolve.modules import Reference, type_declared
from gramc.compiler.resolve.names import unknown_name
from gramc.compiler.syntax import declarations as d
from gramc.compiler.syntax import nodes as s

_CONSTANTS = {"true": t.TRUE, "false": t.FALSE, "none": t.NONE}
_VARIABLES = (d.Global, d.Field, s.Draw, s.DrawTree)


@checks
def _literal(node: s.Literal, scope: Scope, expected: Type | None = None) -> t.Expression:
    if isinstance(node.value, str):
        return t.ConstantList(STRING, tuple(t.Constant(CHAR, ord(c)) for c in node.value))
    return t.Constant(INT if isinstance(node.value, int) else REAL, node.value)


@checks
def _character(node: s.Character, scope: Scope, expected: Type | None = None) -> t.Expression:
    return t.Constant(CHAR, ord(node.value))


@checks
def _tuple(node: s.TupleOf, scope: Scope, expected: Type | None = None) -> t.Expression:
    hints = dict(enumerate(expected.items)) if isinstance(expected, TupleType) else {}
    parts = tuple(each_of(enumerate(node.items), lambda at: check(at[1], scope, hints.get(at[0]))))
    return t.Make(TupleType(tuple(part.type for part in parts)), parts)


@checks
def _list(node: s.ListOf, scope: Scope, expected: Type | None = None) -> t.Expression:
    hint = expected.element if isinstance(expected, ListType) else None
    items = unite(check_all(node.items, scope, hint), node.items, hint)
    kind = ListType(items[0].type if items else hint or NEVER)
    constant = t.Constant | t.ConstantList | t.Make
    if all(isinstance(inner, constant) for item in items for inner in t.walk(item)):
        return t.ConstantList(kind, tuple(items))
    packed = t.Make(TupleType((kind.element,) * len(items)), tuple(items))
    return lower("_list_of", scope, node.span, packed, t.Constant(INT, len(items)), result=kind)


@checks
def _lambda(node: s.Lambda, scope: Scope, expected: Type | None = None) -> t.Expression:
    return make_closure(node, scope)


@checks
def _checked(node: Checked, scope: Scope, expected: Type | None = None) -> t.Expression:
    return widen(node.value)


@checks
def _name(node: s.Name, scope: Scope, expected: Type | None = None) -> t.Expression:
    return widen(_named(node, scope, expected))


def _named(node: s.Name, scope: Scope, expected: Type | None) -> t.Expression:
    name, reference = node.text, scope.reference(node)
    match scope.binding(reference):
        case t.Expression() as value:
            return value
        case Child() as child:
            return call_child(child, [], scope, node.span)
        case GramcError() as error:
            raise error
    if name in _CONSTANTS:
        return _CONSTANTS[name]
    if name == "fail":
        return failure("the model says `fail`", scope, node.span)
    if scope.frame.unsafe and name in ("machine", "careful"):
        kind: Type = PointerType(library_record("_Machine", scope.checker))
        return t.CAREFUL if name == "careful" else t.operate(Op.MACHINE, result=kind)
    if isinstance(expected, EnumType) and name in expected.variants:
        return t.Constant(expected, expected.variants.index(name))
    for declaration, module in reference.declarations():
        home = scope.top(module)
        if isinstance(declaration, d.Enum) and name != declaration.name.text:
            return _variant(node, reference)
        if isinstance(declaration, d.Enum | d.Table) and (written := type_declared(declaration)):
            kind = type_named(written, node.span, home)
            return all_values(kind, scope, node.span) or t.NOTHING
        if isinstance(declaration, _VARIABLES):
            meaning = meaning_of(declaration, home, node.span)
            if isinstance(meaning, ProcessInstance):
                hint = f"it can only be observed from: `observe row.y ~ {name}(...)`"
                raise Code.TYPE(f"`{name}` is integrated out, so it has no value", node.span, hint)
            return meaning
        return make_closure(node, scope)
    raise _unknown(node, "name", scope)


def _variant(node: s.Name, reference: Reference) -> t.Expression:
    enums = [enum_type(e, m) for e, m in reference.declarations() if isinstance(e, d.Enum)]
    if len(enums) > 1:
        title = f"`{node.text}` belongs to both {enums[0]} and {enums[1]}"
        raise Code.NEEDS_TYPE(title, node.span, f"write `{enums[0]}.{node.text}`")
    return t.Constant(enums[0], enums[0].variants.index(node.text))


def _unknown(node: s.Name, what: str, scope: Scope) -> GramcError:
    local = (binder.text for binder in scope.bound)
    return unknown_name(node, what, scope.module, local, scope.checker.root)


def check_place(node: s.Node, scope: Scope) -> t.Expression:
    """A name, field or element as it is stored, to be assigned."""
    if isinstance(node, s.Member):
        return _member_of(check_place(node.target, scope), node.name, scope)
    return _element(node, scope) if isinstance(node, s.Subscript) else check(node, scope)


@checks
def _member(node: s.Member, scope: Scope, expected: Type | None = None) -> t.Expression:
    target, name = node.target, node.name
    if isinstance(target, s.Name) and not scope.binding(reference := scope.reference(target)):
        match reference.as_type():
            case d.Enum() as declaration, module:
                kind = enum_type(declaration, module)
                return t.Constant(kind, position(name, kind.variants, kind, "variant"))
    return widen(_member_of(check(target, scope), name, scope))


def position(name: s.Name, names: Sequence[str], owner: object, what: str = "field") -> int:
    if name.text not in names:
        listed = f"its {what}s are {', '.join(names)}" if names else f"it has no {what}s"
        hint = did_you_mean(name.text, names, listed)
        raise Code.UNKNOWN_NAME(f"{owner} has no {what} `{name.text}`", name.span, hint)
    return names.index(name.text)


def _member_of(target: t.Expression, name: s.Name, scope: Scope) -> t.Expression:
    checker = scope.checker
    if isinstance(target.type, PointerType) and scope.frame.unsafe:
        target = t.Load(target.type.target, target)
    if isinstance(target.type, KeyType):
        target = t.element(table_records(target.type, scope, name.span), t.reinterpret(target, INT))
    kind = target.type
    if kind == ROW:
        column = position(name, data_declarations.column_names(checker), "the data")
        if name.text not in checker.observed:
            return data_declarations.cell(target, column, checker)
        return t.once(target, lambda row: _observed_cell(row, column, name, scope))
    names = [field for field, _ in kind.fields] if isinstance(kind, RecordType) else []
    if not scope.module.source.trusted and _is_sealed(kind):
        names = []
    names += map(str, range(len(kind.items))) if isinstance(kind, TupleType) else ()
    if not names and candidates(scope.implied(name.text), scope):
        raise Code.TYPE(f"`{name.text}` is a function", name.span, f"call it: `{name.text}()`")
    if isinstance(kind, ListType | SetType):
        hint = "for its length, write `len(...)`; for a field of each item, use `map`"
        raise Code.UNKNOWN_NAME(f"{kind} has no field `{name.text}`", name.span, hint)
    index = position(name, names, kind)
    return t.Part((parts_of(kind) or ())[index], target, index)


def _is_sealed(kind: Type) -> bool:
    """Whether the library trusts the record's fields, so that a model must leave them alone."""
    fields = kind.fields if isinstance(kind, RecordType) else ()
    has_pointer = any(isinstance(part, PointerType) for _, part in fields)
    return has_pointer or isinstance(kind, TermType | KeyedType)


def _observed_cell(row: t.Expression, column: int, name: s.Name, scope: Scope) -> t.Expression:
    hint = "a model that reads the answer predicts nothing; use earlier rows, or `observe` it first"
    early = scope.checker.links.fault(
        f"`{name.text}` is read before it is observed", name.span, hint
    )
    hint = "give its distribution a `sample`, a `centre` or a `support`, to fill blank cells"
    blank = scope.checker.links.fault(f"`{name.text}` is read, and has no value", name.span, hint)
    guard = lower(
        "_check_read", scope, name.span, row, data_declarations.column_bit(column), early, blank
    )
    return t.sequence(t.when(t.CAREFUL, guard), data_declarations.cell(row, column, scope.checker))


@checks
def _subscript(node: s.Subscript, scope: Scope, expected: Type | None = None) -> t.Expression:
    return widen(_element(node, scope))


def _element(node: s.Subscript, scope: Scope) -> t.Expression:
    target, index = check_all((node.target, node.index), scope)
    if isinstance(target.type, KeyedType):
        key = convert(index, target.type.key, node.index.span)
        return lower("_at_key", scope, node.span, t.Part(target.type.items, target, 0), key)
    if index.type == STRING and (target.type == ROW or isinstance(target.type, RecordType)):
        hint = f"a field is read with a dot: `{node.target.span.text}.name`"
        raise Code.TYPE(f"{target.type} cannot be indexed", node.span, hint)
    if isinstance(index.type, EnumType | KeyType):
        index = t.reinterpret(index, INT)
    index = convert(index, INT, node.index.span)
    if isinstance(target.type, PointerType) and scope.frame.unsafe:
        return t.element(target, index)
    if not isinstance(target.type, ListType):
        hint = "a tuple's parts are `.0`, `.1` and so on" * isinstance(target.type, TupleType)
        raise Code.TYPE(f"{target.type} cannot be indexed", node.span, hint)
    if scope.frame.unsafe:
        return t.element(target, index)
    return lower("_at", scope, node.span, target, index)


@checks
def _call(node: s.Call, scope: Scope, expected: Type | None = None) -> t.Expression:
    callee, span = node.callee, node.span
    if isinstance(callee, s.Member):
        target = check(callee.target, scope)
        fields = dict(target.type.fields) if isinstance(target.type, RecordType) else {}
        if not isinstance(fields.get(callee.name.text), ClosureType | TreeType):
            first = Actual(target, callee.target.span)
            return _call_function(callee.name, [first], node, scope, expected)
    elif isinstance(callee, s.Name):
        match scope.binding(reference := scope.reference(callee)):
            case GramcError() as error:
                raise error
            case Child() as child:
                return call_child(child, actuals_of(node, scope), scope, span)
            case Method() as method if len(node.arguments) <= len(method.declaration.parameters):
                return call_method(method, method.receiver, actuals_of(node, scope), span)
        if not _names_function_value(callee, scope):
            if intrinsic := find_intrinsic(reference, scope):
                return intrinsic(node, scope, expected)
            return _call_function(callee, [], node, scope, expected)
    return _call_value(check(callee, scope), actuals_of(node, scope), scope, callee.span)


def _names_function_value(name: s.Name, scope: Scope) -> bool:
    """Whether to call a variable. One that is no function does not hide a function's name."""
    reference = scope.reference(name)
    value = scope.binding(reference)
    if not isinstance(value, t.Expression):
        found = [node for node, _ in reference.declarations()]
        if not found or not isinstance(found[0], _VARIABLES):
            return False
        if isinstance(found[0], d.Global | d.Field) and candidates(reference, scope):
            return False
        value = check(name, scope)
    return isinstance(value.type, ClosureType | TreeType) or not candidates(reference, scope)


def _call_function(
    name: s.Name, leading: list[Actual], node: s.Call, scope: Scope, expected: Type | None
) -> t.Expression:
    callee = scope.reference(name)
    options = candidates(callee, scope)
    if not options and not leading:
        raise _unknown(name, "function", scope)
    hints: dict[str | int, Type] = {}
    if len(options) == 1 and not options[0][0].type_parameters:
        declaration, home = options[0]
        for index, parameter in enumerate(declaration.parameters):
            if parameter.type is not None and not s.is_pattern(parameter.type):
                kind = resolve_type(parameter.type, home)
                hints[index - len(leading)] = hints[parameter.name.text] = kind
    actuals = [*leading, *actuals_of(node, scope, hints)]
    kinds = [actual.value.type for actual in actuals]
    if not (options or candidates(callee, scope, kinds) or find_method(kinds[0], name.text, scope)):
        raise _unknown(name, "function", scope)
    return call_named(callee, actuals, scope, node.span, expected)


def _call_value(
    function: t.Expression, actuals: list[Actual], scope: Scope, span: Span
) -> t.Expression:
    if isinstance(function.type, ClosureType):
        return call_closure(function, actuals, scope, span)
    if isinstance(function.type, TreeType):
        return call_tree(function, actuals, scope, span)
    raise Code.TYPE(f"this is {function.type}, not a function", span, "remove the brackets")
