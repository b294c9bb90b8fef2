"""Rules that keep a model's meaning sound: what each part of it may depend on."""

from collections.abc import Collection, Iterator

from gramc.compiler import typed as t
from gramc.compiler.contract.diagnostics import GramcError
from gramc.compiler.library import Effect, Role
from gramc.compiler.passes.effects import Graph, Reachable, effects_of, role_of, variables_changed
from gramc.compiler.program import ModelCode, Observation

_OF_STARTING_VALUES = {
    Effect.READS_DATA,
    Effect.COUNTS_ROWS,
    Effect.READS_UNKNOWN,
    Effect.READS_STATE,
}


def breaches(model: ModelCode) -> Iterator[GramcError]:
    graph = Graph(model.globals)

    def allow(
        root: t.Function, allowed: Collection[Effect], subject: str, hint: str
    ) -> Iterator[GramcError]:
        for effect in effects_of(graph.reach([root])):
            if effect not in allowed:
                yield GramcError(f"{subject} {effect.value}", root.span, hint)

    # Values for open cells are drawn from streams of their own, which every score shares.
    roots: list[Reachable] = [model.likelihood, *model.globals]
    scoring = graph.reach(roots, avoiding=lambda item: role_of(item) is Role.FILLS_CELL)
    if Effect.DRAWS in effects_of(scoring):
        hint = "declare an unknown with `~`, or sum over coins with `flip` and `outcomes`"
        yield GramcError(
            f"the model {Effect.DRAWS.value} as it scores", model.likelihood.span, hint
        )
    for variable, setter in model.globals.items():
        if setter is not None and variable.kind == "let":
            hint = "it is computed once for all hypotheses; use `state` or `fn`"
            yield from allow(setter, {Effect.READS_DATA}, f"`{variable.name}`", hint)
        elif setter is not None:
            yield from allow(
                setter, _OF_STARTING_VALUES, "a starting value", "do that in the model"
            )
    yield from allow(
        model.given, {Effect.READS_DATA}, "`given`", "it is the same for all hypotheses"
    )
    if model.prior is not None:
        hint = "a prior cannot depend on the rows; to score them, use `observe`"
        allowed = {Effect.READS_UNKNOWN, Effect.READS_STATE}
        yield from allow(model.prior, allowed, "a `prior` or `require` of the model", hint)
    earlier: set[Reachable | None] = set()
    for distribution, reader in model.constants:
        hint = "it may use params, task fields, and constants that the model drew above it"
        for effect in effects_of(graph.reach([distribution], avoiding=earlier.__contains__)):
            yield GramcError(f"this prior {effect.value}", distribution.span, hint)
        earlier.add(reader)
    for observation in model.observations:
        yield from _unsteady_changes(observation)


def _unsteady_changes(observation: Observation) -> Iterator[GramcError]:
    """Code that runs only for some cells may change only what scoring a cell changes too."""
    always = variables_changed(observation.scoring)
    for changed in (variables_changed(part) - always for part in observation.occasional):
        for name in sorted(v.name for v in changed if isinstance(v, t.Local | t.Global)):
            title = f"this `observe` changes `{name.split()[-1]}` on only some of its runs"
            hint = (
                "a weight, and any function of a distribution or process but the one that scores "
                "or absorbs, is not always called; make the change outside it"
            )
            yield GramcError(title, observation.span, hint)
