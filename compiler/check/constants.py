"""Stored constants. Those with one distribution share a nonterminal, of a single production."""

from collections.abc import Hashable

from gramc.compiler import typed as t
from gramc.compiler.check.functions import find_method, lower
from gramc.compiler.check.scope import ConstantKind, Scope, check
from gramc.compiler.check.type_names import described_type, resolve_type
from gramc.compiler.check.values import all_values
from gramc.compiler.contract import description
from gramc.compiler.contract.diagnostics import Code, Span
from gramc.compiler.contract.layout import holds_lists
from gramc.compiler.contract.types import BOOL, CHAR, INT, REAL, EnumType, KeyType, ListType, Type
from gramc.compiler.effects import is_fixed
from gramc.compiler.syntax import declarations as d
from gramc.compiler.syntax import nodes as s

SCORING_METHODS = ("mass", "log_mass", "log_density")


def value_type(distribution: t.Expression, scope: Scope, span: Span) -> Type:
    """The type of what a distribution describes."""
    kind = described_type(distribution.type, scope)
    if kind is None:
        hint = "use one such as `bernoulli(p)` or `normal(mean, sd)`, or declare your own"
        if isinstance(distribution.type, ListType):
            hint = "write `one_of(items)` for any of its items, or `exactly(items)` for the list"
        elif distribution.type in (INT, BOOL, CHAR):
            hint = "use one such as `exactly(value)`, `noisy(value, noise, guess)` or `one_of(...)`"
        raise Code.TYPE(f"expected a distribution, found {distribution.type}", span, hint)
    scorers = [name for name in SCORING_METHODS if find_method(distribution.type, name, scope)]
    if len(scorers) != 1:
        title = "a distribution has exactly one of `mass`, `log_mass` and `log_density`"
        raise Code.INCOMPLETE(title, span, "add `fn mass(x) = ...`")
    return kind


def constant_kind(child: d.Child | d.ConstantChild, scope: Scope) -> ConstantKind:
    """The constants of a production's child: `v ~ distribution`, or a small type, uniformly."""
    home = Scope(scope.checker, scope.module, types=scope.types)
    if isinstance(child, d.ConstantChild):
        written = child.distribution
        generics = tuple(scope.types[n] for n in sorted(s.names_in(written) & scope.types.keys()))
        key: Hashable = (scope.module, written.span.text, generics)
        known = scope.checker.grammar.constants.get(key)
        return known or new_constant(
            key, written.span.text, check(written, home), home, written.span
        )
    kind, span = resolve_type(child.type, scope), child.type.span
    values = all_values(kind, scope, span)
    if values is None or child.binders:
        example = "normal(0, 1)" if kind == REAL else "uniform_int(0, 9)"
        hint = (
            f"name a grammar, an enum or Bool, or store a number: `{child.name.text} ~ {example}`"
        )
        raise Code.GRAMMAR(f"a child of type {kind} cannot be drawn", span, hint)
    known = scope.checker.grammar.constants.get(kind)
    return known or new_constant(kind, str(kind), lower("one_of", home, span, values), home, span)


def new_constant(
    key: Hashable, name: str, distribution: t.Expression, scope: Scope, span: Span
) -> ConstantKind:
    checker, kind = scope.checker, value_type(distribution, scope, span)
    if kind not in (INT, REAL, BOOL, CHAR) and not isinstance(kind, EnumType | KeyType):
        hint = "store numbers, Bools, characters or enums, and build the rest with a grammar"
        raise Code.TYPE(f"a value of type {kind} cannot be an unknown", span, hint)
    if find_method(distribution.type, "sample", scope) is None:
        raise Code.INCOMPLETE(
            "this distribution cannot be drawn from", span, "give it `fn sample()`"
        )
    number, _ = checker.grammar.add_leaf(description.Nonterminal(name, kind), span)
    if holds_lists(distribution.type) and is_fixed(distribution):
        distribution = checker.define(name, "let", distribution, span)  # build its lists once
    function = t.Function("distribution", (), distribution.type, span, distribution)
    checker.grammar.constants[key] = ConstantKind(number, kind, function, span)
    return checker.grammar.constants[key]
