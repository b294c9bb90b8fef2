"""The posterior over a fixed set of hypotheses, with no search."""

from typing import ClassVar

from gramc.compiler.contract.diagnostics import GramcError
from gramc.runtime.inference.importance_weights import normalised
from gramc.runtime.inference.methods.recovery import unexplained
from gramc.runtime.inference.methods.workspace import Estimate, Json, Workspace, any_possible


class Rescoring:
    gradual: ClassVar[bool] = False
    scouted: ClassVar[bool] = False

    def __init__(self, workspace: Workspace) -> None:
        if not workspace.given:
            raise GramcError(
                "there are no hypotheses to rescore", hint="name a finished run with `--pool`"
            )
        self._workspace = workspace
        self._hypotheses = list(dict.fromkeys(workspace.parse(workspace.given)))
        self._population = workspace.population_of(self._hypotheses)

    def learn(self, trials: int) -> Estimate:
        population = self._population
        self._workspace.threads.score(population, trials)
        if not any_possible(population):
            raise unexplained(self._workspace, self._hypotheses, trials, tried=len(population))
        weights = normalised(population.log_prior + population.log_likelihood)
        held = weights.nonzero()[0]
        return Estimate([self._hypotheses[index] for index in held], weights[held])

    def save(self) -> Json:
        return {}

    def restore(self, state: Json) -> None:
        """Nothing passes from one stop to the next."""
