"""The functions that the library declares `extern` and that depend on the model, written here."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence

from gramc.compiler import typed as t
from gramc.compiler.check import data_declarations
from gramc.compiler.check.conversions import convert
from gramc.compiler.check.functions import call_library, lower
from gramc.compiler.check.observations import call_process
from gramc.compiler.check.scope import Checker, GrammarSoFar, ProcessInstance, Scope, Site
from gramc.compiler.contract.diagnostics import Span
from gramc.compiler.contract.layout import holds_lists, layout_of
from gramc.compiler.contract.types import BOOL, INT, REAL, UNIT, ListType, Type
from gramc.compiler.library import Effect, Role
from gramc.compiler.passes.effects import (
    Graph,
    affects_later_code,
    effects_of,
    recursive_calls,
    role_of,
)
from gramc.compiler.primitives import Op
from gramc.compiler.program import ModelCode

Maker = Callable[[t.Function], t.Expression]

_FOR_CONSTANTS = {
    "_draw_constant": "_draw_from",
    "_constant_log_density": "_log_density_in",
    "_constant_spread": "_spread_of",
    "_constant_support": "_support_of",
}
_FOR_RULES = ("_draw_rules", "_rules_log_prior", "_describe_move", "_make_move")


def fill_externs(checker: Checker, model: ModelCode) -> None:
    likelihood, prior, carrying = model.likelihood, model.prior, model.carrying

    def fill(makers: dict[str, Maker]) -> None:
        for name, maker in makers.items():
            if (extern := checker.links.externs.get(name)) is not None:
                extern.body, extern.external = maker(extern), False

    sites, library = checker.data.sites, Scope(checker, checker.library)
    processes = {site.process: site.span for site in sites if site.process}
    stops_early = _can_stop_early(sites)
    ceilings = [site.ceiling for site in sites if site.ceiling]
    names = data_declarations.column_names(checker)
    observed = sum(1 << names.index(name) for name in checker.data.observed)
    # These may check more code, so they come before any that must know the whole program.
    fill(
        {
            "_run_model": lambda _: t.Call(UNIT, likelihood),
            "_run_prior_terms": lambda _: t.Call(UNIT, prior) if prior else t.NOTHING,
            "_carry_on": lambda _: t.Call(UNIT, carrying) if carrying else t.NOTHING,
            "_given_rows": lambda _: t.Call(INT, model.given),
            "_log_marginals": lambda _: _log_marginals(processes, library),
            "_log_bounds": lambda _: _ask_each(processes if stops_early else [], "log_bound"),
            "_row_ceiling": lambda _: _total(ceilings),
            **dict.fromkeys(_FOR_CONSTANTS, lambda extern: _over_constants(extern, checker)),
            **dict.fromkeys(_FOR_RULES, lambda extern: _over_rules(extern, checker)),
        }
    )
    for code, has_effects in checker.data.query_code:
        has_effects.body = t.Constant(BOOL, int(affects_later_code(code)))
    resets_processes = lower("_absorbs", library, checker.library.declarations[0].span)
    graph = Graph(checker.globals)
    priors = [*filter(None, [prior]), *(c.distribution for c in checker.grammar.constants.values())]
    drawing = filter(None, map(checker.links.externs.get, _FOR_CONSTANTS))
    reached = graph.functions([likelihood, *checker.globals, *priors, *drawing])
    roles = set(map(role_of, reached))
    scoring = graph.reach(
        [likelihood], avoiding=lambda g: isinstance(g, t.Global) and g.kind == "let"
    )
    setters = set(checker.globals.values())
    keeps_lists = any(
        isinstance(node, t.Assign)
        and isinstance(t.root(node.place), t.Global)
        and holds_lists(node.place.type)
        for function in reached
        if function not in setters
        for node in graph.nodes(function)
    )
    facts = {
        "_stops_early": stops_early,
        "_scores_masses": Role.MULTIPLIES_MASS in roles,
        "_has_residuals": any(site.has_residual for site in sites),
        "_takes_rows": Effect.TAKES_ROW in effects_of(reached),
        "_spends_fuel": Role.SPENDS_FUEL in roles or bool(recursive_calls(reached, graph)),
        "_reads_cells": Role.READS_CELL in map(role_of, scoring),
        "_keeps_lists": keeps_lists,
        "_has_carries": carrying is not None,
    }
    fill({name: _constant(BOOL, truth) for name, truth in facts.items()})
    fill(
        {
            "_row_size": _constant(INT, layout_of(data_declarations.row_type(checker)).size),
            "_observed_columns": _constant(INT, observed),
            "_set_lets": lambda _: _set_globals("let", checker, resets_processes),
            "_set_states": lambda _: _set_globals("state", checker, resets_processes),
            "_production_name": lambda extern: _production_name(
                extern.parameters[0], checker.grammar
            ),
        }
    )


def _constant(kind: Type, value: int) -> Maker:
    return lambda _: t.Constant(kind, int(value))


def _can_stop_early(sites: Sequence[Site]) -> bool:
    """Whether every term that is still to come has a known bound.

    A mass is at most 1. Any other bound is multiplied by the rows that remain, which is right
    only if its statement or process is the one scorer of one column.
    """
    scorers = {(site.column, site.process or id(site)) for site in sites}
    per_column = Counter(column for column, _ in scorers)
    per_scorer = Counter(scorer for _, scorer in scorers)
    for site in sites:
        if site.process is not None:
            is_bounded = site.process.declaration.method("log_bound") is not None
            is_bounded &= site.column is not None and per_scorer[site.process] == 1
        else:
            is_bounded = site.ceiling is not None
        if not site.is_mass and not (is_bounded and per_column[site.column] == 1):
            return False
    return True


def _total(terms: Iterable[t.Expression]) -> t.Expression:
    total: t.Expression = t.Constant(REAL, -0.0)  # adding minus zero is free
    for term in terms:
        total = t.operate(Op.ADD, total, term)
    return total


def _log_marginals(processes: Mapping[ProcessInstance, Span], library: Scope) -> t.Expression:
    """A marginal of zero is laid at an `observe` of its process."""
    return _total(
        lower("_possible", library, span, _ask_each([process], "log_marginal"))
        for process, span in processes.items()
    )


def _ask_each(processes: Iterable[ProcessInstance], method: str) -> t.Expression:
    return _total(
        convert(call_process(p, method, [], p.declaration.name.span), REAL, p.declaration.name.span)
        for p in processes
    )


def _over_constants(extern: t.Function, checker: Checker) -> t.Expression:
    """A switch on the nonterminal. The second parameter, if any, is a constant's stored bits."""
    scope = Scope(checker, checker.library)
    helper, (subject, *rest) = _FOR_CONSTANTS[extern.name], extern.parameters
    cases: dict[int, t.Expression] = {-1: t.Constant(extern.result, None)}
    for constant in list(checker.grammar.constants.values()):
        distribution = t.Call(constant.distribution.result, constant.distribution)
        values = [t.reinterpret(bits, constant.type) for bits in rest]
        cases[constant.nonterminal] = lower(helper, scope, constant.span, distribution, *values)
    return t.Switch(extern.result, subject, tuple(cases), tuple(cases.values()))


def _over_rules(extern: t.Function, checker: Checker) -> t.Expression:
    """A switch on the production, to the library function named as the extern is, plus `_in`."""
    subject, *rest = extern.parameters
    cases: dict[int, t.Expression] = {-1: t.Constant(extern.result, None)}
    for production, (space, library) in checker.grammar.rule_spaces.items():
        span = checker.grammar.production_spans[production]
        cases[production] = call_library(f"{extern.name}_in", (space, *rest), library, span)
    return t.Switch(extern.result, subject, tuple(cases), tuple(cases.values()))


def _set_globals(kind: str, checker: Checker, resets_processes: t.Expression) -> t.Expression:
    return t.sequence(
        *(
            t.when(resets_processes, t.Call(UNIT, setter))
            if variable in checker.data.process_variables
            else t.Call(UNIT, setter)
            for variable, setter in checker.globals.items()
            if setter and variable.kind == kind
        )
    )


def _production_name(production: t.Local, grammar: GrammarSoFar) -> t.Expression:
    """The number that `uses` has for a production's name; -1 for a constant."""
    known = grammar.production_names
    numbers = (
        -1 if grammar.nonterminals[p.nonterminal].constant else known.get(p.name, len(known))
        for p in grammar.productions.values()
    )
    table = t.ConstantList(ListType(INT), tuple(t.Constant(INT, number) for number in numbers))
    return t.element(table, production)
