"""Patterns. Each lowers to a test that binds its names as it goes."""

from gramc.compiler import typed as t
from gramc.compiler.check.conversions import check_as
from gramc.compiler.check.functions import failure, lower
from gramc.compiler.check.scope import Checked, Scope, check
from gramc.compiler.contract.diagnostics import Code, did_you_mean, duplicate
from gramc.compiler.contract.types import INT, UNIT, EnumType, ListType, OptionalType, TupleType
from gramc.compiler.primitives import Op
from gramc.compiler.syntax import nodes as s


def destructure(
    pattern: s.Node, value: t.Expression, scope: Scope, *, mutable: bool = False
) -> tuple[t.Expression, Scope]:
    """Bind a pattern that is expected to fit, as in `let`; the evaluation fails if it does not."""
    if isinstance(pattern, s.Name):
        variable = t.Local(value.type, pattern.text, mutable)
        t.located(variable, pattern.span)
        return t.Let(UNIT, variable, value), scope.bind({pattern: variable})
    whole = t.Local(value.type, "whole")
    matcher = _Matcher(scope, mutable=mutable, names_are_values=False)
    test = matcher.test(pattern, whole)
    if matcher.can_fail:
        test = t.when(
            t.negation(test), failure("the value does not fit this pattern", scope, pattern.span)
        )
    return t.sequence(t.Let(UNIT, whole, value), test, t.NOTHING), scope.bind(matcher.bound)


def try_pattern(
    pattern: s.Node, subject: t.Expression, scope: Scope
) -> tuple[t.Expression, Scope, bool]:
    """The test of one arm of a `match`, the scope inside it, and whether it can fail."""
    matcher = _Matcher(scope, mutable=False, names_are_values=True)
    test = matcher.test(pattern, subject)
    return test, scope.bind(matcher.bound), matcher.can_fail


class _Matcher:
    def __init__(self, scope: Scope, *, mutable: bool, names_are_values: bool) -> None:
        self.scope = scope
        self.mutable = mutable
        self.names_are_values = names_are_values
        self.bound: dict[s.Name, t.Local] = {}
        self.can_fail = False

    def test(self, pattern: s.Node, subject: t.Expression) -> t.Expression:
        kind = subject.type
        match pattern:
            case s.Name(text=name) if not self._is_value(name, subject):
                return self._bind(pattern, subject)
            case s.TupleOf(items=items) if isinstance(kind, TupleType):
                if len(items) == len(kind.items):
                    return self._all(t.TRUE, items, t.parts_in(subject))
            case s.Call(callee=s.Name(text="some")) if isinstance(kind, OptionalType):
                self.can_fail = True
                present, inner = t.parts_in(subject)
                return t.both(present, self.test(pattern.arguments[0].value, inner))
            case s.ListOf(items=items) if isinstance(kind, ListType):
                return self._list(items, subject, kind)
            case s.Name() | s.Literal() | s.Character() | s.Member():
                self.can_fail = True
                top, span = self.scope.top(), pattern.span
                value = Checked(span, check_as(pattern, top, kind))
                return check(s.Binary(span, Checked(span, subject), "==", value), top)
        raise Code.PATTERN(f"this pattern cannot match {kind}", pattern.span)

    def _is_value(self, name: str, subject: t.Expression) -> bool:
        variants = subject.type.variants if isinstance(subject.type, EnumType) else ()
        return self.names_are_values and name in ("true", "false", "none", *variants)

    def _bind(self, name: s.Name, subject: t.Expression) -> t.Expression:
        if name.text == "_":
            return t.TRUE
        if first := next((other for other in self.bound if other.text == name.text), None):
            title = f"`{name.text}` is bound twice"
            raise duplicate(title, name.span, first.span, "compare them with `if`")
        kind = subject.type
        variants = kind.variants if self.names_are_values and isinstance(kind, EnumType) else ()
        if len(name.text) > 2 and (hint := did_you_mean(name.text, variants)):
            raise Code.UNKNOWN_NAME(f"{kind} has no `{name.text}`", name.span, hint)
        self.bound[name] = variable = t.Local(subject.type, name.text, self.mutable, True)
        t.located(variable, name.span)
        return t.sequence(t.Let(UNIT, variable, subject), t.TRUE)

    def _all(
        self, test: t.Expression, patterns: tuple[s.Node, ...], parts: list[t.Expression]
    ) -> t.Expression:
        for pattern, part in zip(patterns, parts, strict=True):
            test = t.both(test, self.test(pattern, part))
        return test

    def _list(
        self, items: tuple[s.Node, ...], subject: t.Expression, kind: ListType
    ) -> t.Expression:
        self.can_fail = True
        last = items[-1] if items else None
        rest = last.operand if isinstance(last, s.Prefix) and last.operator == ".." else None
        leading = items[:-1] if rest else items
        count = t.Constant(INT, len(leading))
        length = t.parts_in(subject)[1]
        test = t.operate(Op.AT_LEAST if rest else Op.EQUAL, length, count)
        elements = [t.element(subject, t.Constant(INT, i)) for i in range(len(leading))]
        if rest is None:
            return self._all(test, leading, elements)
        remainder = lower("drop", self.scope, rest.span, subject, count)
        return self._all(test, (*leading, rest), [*elements, remainder])
