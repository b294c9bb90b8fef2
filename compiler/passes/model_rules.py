"""Rules that keep a model's meaning sound: what each part of it may depend on."""

from collections.abc import Iterable

from gramc.compiler import typed as t
from gramc.compiler.check import data_declarations, unknowns
from gramc.compiler.check.scope import Checker, Site
from gramc.compiler.contract.diagnostics import GramcError, Span
from gramc.compiler.passes.effects import Deed, Graph, Reachable, deeds_of, variables_changed
from gramc.compiler.syntax import nodes as s


def enforce(
    checker: Checker,
    graph: Graph,
    *,
    likelihood: t.Function,
    prior: t.Function | None,
    given: t.Function,
) -> None:
    def allow(
        roots: Iterable[Reachable], allowed: set[Deed], subject: str, span: Span | None, hint: str
    ) -> None:
        for deed in deeds_of(graph.reach(roots)):
            if deed not in allowed:
                raise GramcError(f"{subject} {deed.value}", span, hint)

    scoring = graph.reach([likelihood, *checker.globals], avoiding=_is_filling)
    if Deed.DRAWS in deeds_of(scoring):
        hint = "declare an unknown with `~`, or sum over coins with `flip` and `outcomes`"
        raise GramcError(f"the model {Deed.DRAWS.value} as it scores", likelihood.span, hint)
    for variable, setter in checker.globals.items():
        if setter is not None and variable.kind == "let":
            hint = "it is computed once for all hypotheses; use `state` or `fn`"
            allow([setter], {Deed.READS_DATA}, f"`{variable.name}`", setter.span, hint)
        elif setter is not None:
            hint = "do that in the model"
            allow(
                [setter],
                {Deed.READS_DATA, Deed.COUNTS_ROWS, Deed.READS_UNKNOWN, Deed.READS_STATE},
                "a starting value",
                setter.span,
                hint,
            )
    allow([given], {Deed.READS_DATA}, "`given`", given.span, "it is the same for all hypotheses")
    if prior is not None:
        hint = "a prior cannot depend on the rows; to score them, use `observe`"
        allow(
            [prior],
            {Deed.READS_UNKNOWN, Deed.READS_STATE},
            "a `prior` or `require` of the model",
            prior.span,
            hint,
        )
    earlier: set[Reachable] = set()
    for key, constant in sorted(
        checker.constants.items(), key=lambda item: _order(item[0], checker)
    ):
        hint = "it may use params, task fields, and constants that the model drew above it"
        reached = graph.reach([constant.distribution], avoiding=earlier.__contains__)
        for deed in deeds_of(reached):
            raise GramcError(f"this prior {deed.value}", constant.span, hint)
        read = checker.values.get(key)
        earlier.update([read.function] if isinstance(read, t.Call) else [])
    _require_sites(checker)
    for site in checker.sites:
        _require_steady_effects(site)


def _order(key: object, checker: Checker) -> int:
    """The constants of grammars first, since they may read no unknown at all."""
    return unknowns.draws(checker).index(key) if isinstance(key, s.Draw) else -1


def _is_filling(item: Reachable) -> bool:
    """Values for open cells are drawn from streams of their own, which every score shares."""
    return isinstance(item, t.Function) and item.library_name == "_fill"


def _require_steady_effects(site: Site) -> None:
    """Code that runs only for some cells may change only what scoring a cell changes too."""
    always = variables_changed(site.scoring)
    for changed in (variables_changed(part) - always for part in site.occasional):
        for name in sorted(v.name for v in changed if isinstance(v, t.Local | t.Global)):
            title = f"this `observe` changes `{name.split()[-1]}` on only some of its runs"
            hint = (
                "a weight, and any function of a distribution or process but the one that scores "
                "or absorbs, is not always called; make the change outside it"
            )
            raise GramcError(title, site.span, hint)


def _require_sites(checker: Checker) -> None:
    scored = {site.column for site in checker.sites}
    for column, field in enumerate(data_declarations.declared_fields("data", checker)):
        if field.name.text in checker.observed and column not in scored:
            hint = "call the function that observes it"
            raise GramcError(
                f"the model never reaches the `observe` of `{field.name.text}`", field.span, hint
            )
