"""The pool of best hypotheses, and the posterior that it makes with a method's sample."""

from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np

from gramc.runtime.execution.task_threads import best_of_each_shape
from gramc.runtime.inference.importance_weights import normalised, systematic_sources
from gramc.runtime.inference.methods.workspace import Estimate, Workspace
from gramc.runtime.interface import Hypothesis, Scored

_FAVOURITES = 6


@dataclass(frozen=True)
class Posterior:
    """`ranked` is the pool, each member with its probability. `mixture` is what predicts."""

    ranked: list[tuple[Scored, float]]
    mixture: dict[Hypothesis, float]

    def thinned(self, count: int, uniform: float) -> dict[Hypothesis, float]:
        """An unbiased stand-in for the mixture, of at most `count` hypotheses."""
        if len(self.mixture) <= count:
            return self.mixture
        hypotheses, weights = list(self.mixture), np.array(list(self.mixture.values()))
        drawn = Counter(systematic_sources(weights, count, uniform).tolist())
        return {hypotheses[index]: times / count for index, times in drawn.items()}


class Pool:
    """The best distinct hypotheses met so far, as judged by the data so far."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.members: list[Hypothesis] = []
        self.favourites: list[Hypothesis] = []  # the most probable at the latest update

    def update(self, estimate: Estimate, trials: int) -> Posterior:
        posterior = self._posterior(estimate, trials)
        self.favourites = [scored.hypothesis for scored, _ in posterior.ranked[:_FAVOURITES]]
        return posterior

    def _posterior(self, estimate: Estimate, trials: int) -> Posterior:
        workspace = self._workspace
        sample: dict[Hypothesis, float] = defaultdict(float)
        for hypothesis, weight in zip(estimate.hypotheses, estimate.weights.tolist(), strict=True):
            sample[hypothesis] += weight
        visited = workspace.take_visited(trials)
        candidates = workspace.scored(
            list(dict.fromkeys([*sample, *self.members, *visited])), trials
        )
        best = best_of_each_shape(candidates)
        pool = best[: workspace.settings.keep]
        self.members = [scored.hypothesis for scored in pool]
        if not workspace.model.description.has_reals:
            return _share_exactly(pool, sample)
        masses: dict[int, float] = defaultdict(float)
        for scored in candidates[: len(sample)]:
            masses[scored.shape] += sample[scored.hypothesis]
        # Rounding makes equal weights tie, so that the better hypothesis comes first.
        best.sort(key=lambda scored: -round(masses[scored.shape], 12))
        ranked = [(scored, masses[scored.shape]) for scored in best[: workspace.settings.keep]]
        return Posterior(ranked, sample)


def _share_exactly(pool: list[Scored], sample: dict[Hypothesis, float]) -> Posterior:
    """p(h) = p(pool) * prior(h) L(h) / sum over the pool, with p(pool) from the sample."""
    mass = sum(sample.get(scored.hypothesis, 0.0) for scored in pool)
    shares = normalised(np.array([scored.log_prior + scored.log_likelihood for scored in pool]))
    ranked = list(zip(pool, (mass * shares).tolist(), strict=True))
    return Posterior(ranked, sample | {scored.hypothesis: weight for scored, weight in ranked})
