"""The one shape that every inference method has, and what all of them work with."""

import functools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Protocol

from gramc.runtime.execution.budget import Advance, Budget
from gramc.runtime.execution.phases import Mover, Phases, State
from gramc.runtime.execution.task_threads import TaskThreads
from gramc.runtime.inference.importance_weights import Reals
from gramc.runtime.inference.streams import Streams
from gramc.runtime.interface import Hypothesis, Model, Population, Scored
from gramc.runtime.settings import Settings
from gramc.runtime.task import Task

Json = dict[str, Any]


@dataclass
class Workspace:
    """One repeat of one task. `given` holds the texts of a saved pool, if the run has one."""

    model: Model
    task: Task
    settings: Settings
    streams: Streams
    threads: TaskThreads
    budget: Budget
    phases: Phases
    given: Sequence[str] = ()

    def __post_init__(self) -> None:
        self.text = functools.lru_cache(maxsize=4096)(self.threads.machine.notation.format)
        self._shape = functools.lru_cache(maxsize=4096)(self.threads.machine.shape)
        self._scores: dict[Hypothesis, Scored] = {}
        self._scored_trials = -1
        self.must_use_time = False  # at the last visit of a timed run, even if it tells nothing

    def spend(self, share: float, advance: Advance, mover: Mover | None = None) -> int:
        """One phase of the visit. With `mover`, checkpoints can fall inside it."""
        return self.phases.spend(share, advance, mover)

    def population_of(self, hypotheses: Sequence[Hypothesis]) -> Population:
        population = self.model.population(len(hypotheses))
        for index, hypothesis in enumerate(hypotheses):
            population[index] = hypothesis
        return population

    def scored(self, hypotheses: Sequence[Hypothesis], trials: int) -> list[Scored]:
        """Only those whose scores on these trials are not yet known are evaluated."""
        self.remember((), trials)
        if unknown := [each for each in hypotheses if each not in self._scores]:
            population = self.population_of(unknown)
            self.threads.score(population, trials)
            self.remember(self.scores_in(population), trials)
        return [self._scores[hypothesis] for hypothesis in hypotheses]

    def scores_in(self, population: Population) -> list[Scored]:
        hypotheses = hypotheses_of(population)
        shapes = map(self._shape, hypotheses)
        log_priors, log_likelihoods = population.log_prior, population.log_likelihood
        return list(map(Scored, hypotheses, shapes, log_priors.tolist(), log_likelihoods.tolist()))

    def remember(self, found: Iterable[Scored], trials: int) -> None:
        if trials != self._scored_trials:
            self._scores, self._scored_trials = {}, trials
        self._scores |= {scored.hypothesis: scored for scored in found}

    def take_visited(self, trials: int) -> list[Hypothesis]:
        """The best that the chains have visited since the last call."""
        visited = self.threads.take_best()
        self.remember(visited, trials)
        return [scored.hypothesis for scored in visited]

    def parse(self, texts: Sequence[str]) -> list[Hypothesis]:
        return [self.threads.machine.notation.parse(text) for text in texts]

    def reseed(self, population: Population, trials: int) -> None:
        population.random[:] = self.streams.within(trials, "particles").seeds(len(population))


@dataclass(frozen=True)
class Estimate:
    """Possible hypotheses with weights that sum to 1: a sample of the posterior.

    `diagnostics` are plain JSON, and go into the record of the stop.
    """

    hypotheses: Sequence[Hypothesis]
    weights: Reals
    log_evidence: float | None = None
    diagnostics: Json = field(default_factory=dict)


class Method(Protocol):
    gradual: ClassVar[bool]
    """Whether it should also visit amounts of data between stops that lie far apart."""

    scouted: ClassVar[bool]
    """Whether scouts should search ahead of each `learn`, and set the guide."""

    def __init__(self, workspace: Workspace) -> None: ...

    def learn(self, trials: int) -> Estimate:
        """Take in the first `trials` trials. The first call has 0, and later ones ever more."""

    def save(self) -> State:
        """All that the next `learn` depends on."""

    def restore(self, state: State) -> None: ...


def hypotheses_of(population: Population) -> list[Hypothesis]:
    return [population[index] for index in range(len(population))]


def any_possible(population: Population) -> bool:
    return bool((population.log_prior + population.log_likelihood).max() > -math.inf)
