"""Rules that keep a model's meaning sound: what each part of it may depend on."""

from collections.abc import Iterable

from gramc.compiler import syntax as s
from gramc.compiler import typed as t
from gramc.compiler.check import data, unknowns
from gramc.compiler.check.scope import Checker
from gramc.compiler.diagnostics import GramcError, Span
from gramc.compiler.effects import Graph, Reachable

DATA_READERS = ("_complete_rows", "_trials")

# What reaching a function of the library says about the code that reaches it.
_RANDOM, _DATA, _UNKNOWN = "draws a random number", "reads the data", "reads an unknown"
_STATE, _ROWS = "reads `state`", "counts the rows to score"
_SIGNS = {
    "_random_bits": _RANDOM,
    **dict.fromkeys(DATA_READERS, _DATA),
    "rows_to_score": _ROWS,
    "next_row": "takes a row",
    "_count_observation": "observes",
    "_score": "observes",
    "_constant": _UNKNOWN,
    "_latent": _UNKNOWN,
}


def enforce(
    checker: Checker,
    graph: Graph,
    *,
    likelihood: t.Function,
    prior: t.Function | None,
    given: t.Function,
) -> None:
    def allow(
        roots: Iterable[Reachable], allowed: set[str], subject: str, span: Span | None, hint: str
    ) -> None:
        for deed in _deeds(graph.reach(roots)):
            if deed not in allowed:
                raise GramcError(f"{subject} {deed}", span, hint)

    scoring = graph.reach([likelihood, *checker.globals], avoiding=lambda f: f.name == "_fill")
    if _RANDOM in _deeds(scoring):
        hint = "declare an unknown with `~`, or sum over coins with `flip` and `outcomes`"
        raise GramcError(f"the model {_RANDOM} as it scores", likelihood.span, hint)
    for variable, setter in checker.globals.items():
        if setter is not None and variable.kind == "let":
            hint = "it is computed once for all hypotheses; use `state` or `fn`"
            allow([setter], {_DATA}, f"`{variable.name}`", setter.span, hint)
        elif setter is not None:
            hint = "do that in the model"
            allow([setter], {_DATA, _ROWS, _UNKNOWN, _STATE}, "a starting value", setter.span, hint)
    allow([given], {_DATA}, "`given`", given.span, "it is the same for all hypotheses")
    if prior is not None:
        hint = "a prior cannot depend on the rows; to score them, use `observe`"
        allow([prior], {_UNKNOWN, _STATE}, "a `prior` or `require` of the model", prior.span, hint)
    earlier: set[Reachable] = set()
    for key, constant in sorted(
        checker.constants.items(), key=lambda item: _order(item[0], checker)
    ):
        hint = "it may use params, task fields, and constants that the model drew above it"
        reached = graph.reach([constant.distribution], avoiding=earlier.__contains__)
        for deed in _deeds(reached):
            raise GramcError(f"this prior {deed}", constant.span, hint)
        read = checker.values.get(key)
        earlier.update([read.function] if isinstance(read, t.Call) else [])
    _require_sites(checker)


def _order(key: object, checker: Checker) -> int:
    """The constants of grammars first, since they may read no unknown at all."""
    return unknowns.draws(checker).index(key) if isinstance(key, s.Draw) else -1


def _deeds(reached: Iterable[Reachable]) -> list[str]:
    deeds = []
    for item in reached:
        if isinstance(item, t.Global):
            deeds += [_STATE] * (item.kind == "state" and item.mutable)
        elif item.name in _SIGNS and item.span and item.span.source.trusted:
            deeds.append(_SIGNS[item.name])
    return deeds


def _require_sites(checker: Checker) -> None:
    scored = {site.column for site in checker.sites}
    for column, field in enumerate(data.declared_fields("data", checker)):
        if field.name.text in checker.observed and column not in scored:
            hint = "call the function that observes it"
            raise GramcError(
                f"the model never reaches the `observe` of `{field.name.text}`", field.span, hint
            )
