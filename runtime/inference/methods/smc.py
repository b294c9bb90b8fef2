"""Sequential Monte Carlo: reweight by each trial, resample, and move."""

import math
import random
from typing import ClassVar

import numpy as np

from gramc.runtime.execution.phases import State, freeze, thaw
from gramc.runtime.inference.importance_weights import (
    Reals,
    effective_size,
    gentle_increase,
    log_sum_exp,
    normalised,
    retained_share,
    systematic_sources,
)
from gramc.runtime.inference.methods.recovery import recover
from gramc.runtime.inference.methods.workspace import (
    Estimate,
    Workspace,
    any_possible,
    hypotheses_of,
)
from gramc.runtime.inference.stops import informs

_RESAMPLE_BELOW = 0.5  # of the particles, in effective size
_BRIDGE_BELOW = 0.25  # of the effective size, retained by taking a trial whole
_BRIDGE_RETAINS = 0.5
_MOST_BRIDGES = 10
_BRIDGE_SHARE = 0.2 / _MOST_BRIDGES  # of a trial's steps
_PRIOR_SHARE = 0.1  # of a trial's steps, to fill the pool before any data


class SequentialMonteCarlo:
    """Between trials, `_log_weights` sum to 1 and `_log_likelihood` is each particle's log L_t."""

    gradual: ClassVar[bool] = True
    scouted: ClassVar[bool] = True

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        count = workspace.settings.particles
        self._particles = workspace.model.population(count)
        self._trials: int | None = None
        self._log_weights = np.full(count, -math.log(count))
        self._log_likelihood = np.zeros(count)
        self._log_evidence = 0.0
        self._smallest_size = float(count)

    def learn(self, trials: int) -> Estimate:
        workspace, particles, before = self._workspace, self._particles, self._trials
        generator = workspace.streams.within(trials).generator()
        workspace.reseed(particles, trials)
        self._smallest_size = len(particles)
        if before is None:
            workspace.threads.draw(particles)
            self._reweight(particles.log_prior_terms)
            self._log_evidence = 0.0  # the mean of these weights normalises the prior
        workspace.threads.score(particles, trials)
        particles.log_likelihood_before[:] = self._log_likelihood

        recovered = not any_possible(particles)
        if recovered:
            self._recover(trials, generator)
        is_whole = recovered or workspace.must_use_time
        share = 1.0 if is_whole else self._share_of_moves(before, trials)
        bridges = 0 if recovered else self._bring_in(before, trials, generator, bool(share))
        particles.power[:] = 1
        if share:
            workspace.spend(share, lambda n: workspace.threads.advance(particles, n, trials), self)

        self._trials, self._log_likelihood = trials, particles.log_likelihood.copy()
        diagnostics = {
            "effective_size": self._smallest_size,
            "bridges": bridges,
            "recovered": recovered,
        }
        weights, scores = normalised(self._log_weights), workspace.scores_in(particles)
        workspace.remember(scores, trials)
        return Estimate(
            [each.hypothesis for each in scores], weights, self._log_evidence, diagnostics
        )

    def save(self) -> State:
        return {
            "trials": self._trials,
            "particles": hypotheses_of(self._particles),
            "log_weights": self._log_weights.tolist(),
            "log_likelihood": self._log_likelihood.tolist(),
            "log_evidence": self._log_evidence,
        }

    def restore(self, state: State) -> None:
        self._trials = state["trials"]
        self._particles = self._workspace.population_of(state["particles"])
        self._log_weights = np.array(state["log_weights"])
        self._log_likelihood = np.array(state["log_likelihood"])
        self._log_evidence = state["log_evidence"]

    def pause(self) -> State:
        return freeze(self._particles)

    def unpause(self, state: State) -> None:
        thaw(self._particles, state)

    def _share_of_moves(self, before: int | None, trials: int) -> float:
        description = self._workspace.model.description
        if before is not None:
            return float(informs(self._workspace.task, description.schema, range(before, trials)))
        if description.observes_task:
            return 1.0
        return _PRIOR_SHARE if description.has_prior_terms or not description.has_reals else 0.0

    def _bring_in(
        self, before: int | None, trials: int, generator: random.Random, may_move: bool
    ) -> int:
        """Go from L_before to L_trials through L_before^(1 - power) * L_trials^power."""
        workspace, particles = self._workspace, self._particles
        # No power spares an impossible particle, so those go first, and all ratios are finite.
        possible = particles.log_prior + particles.log_likelihood > -math.inf
        if not possible.all():
            self._reweight(np.where(possible, 0.0, -math.inf))
            self._resample(generator)
        power, bridges = 0.0, 0
        while True:
            log_ratios = particles.log_likelihood - particles.log_likelihood_before
            bridges_left = _MOST_BRIDGES - bridges if may_move else 0
            next_power = self._next_power(power, log_ratios, bridges_left)
            # w *= (L_trials / L_before)^(next_power - power)
            size = self._reweight((next_power - power) * log_ratios)
            power = next_power
            if power < 1 or size < _RESAMPLE_BELOW * len(particles):
                self._resample(generator)
            if power == 1:
                return bridges
            bridges += 1
            particles.power[:] = power
            workspace.spend(
                _BRIDGE_SHARE,
                lambda steps: workspace.threads.advance(particles, steps, trials, before),
                self,
            )

    def _next_power(self, power: float, log_ratios: Reals, bridges_left: int) -> float:
        weights = normalised(self._log_weights)
        rest = 1 - power
        if (
            not bridges_left
            or retained_share(weights, log_ratios, np.array([rest])) >= _BRIDGE_BELOW
        ):
            return 1.0
        gentle = power + gentle_increase(weights, log_ratios, rest, _BRIDGE_RETAINS)
        # With few bridges left, equal ratios between the powers beat one great leap at the end.
        return max(gentle, float(power ** (bridges_left / (bridges_left + 1))))

    def _reweight(self, log_factors: Reals) -> float:
        """Z *= sum(w * factor). Returns the new effective size."""
        log_weights = self._log_weights + log_factors
        log_total = log_sum_exp(log_weights)
        if log_total == -math.inf:
            return 0.0  # only of first draws, which `_recover` then replaces
        self._log_evidence += log_total
        self._log_weights = log_weights - log_total
        size = effective_size(np.exp(self._log_weights))
        self._smallest_size = min(self._smallest_size, size)
        return size

    def _resample(self, generator: random.Random) -> None:
        weights = normalised(self._log_weights)
        self._particles.rearrange(systematic_sources(weights, len(weights), generator.random()))
        self._log_weights = np.full(len(weights), -math.log(len(weights)))

    def _recover(self, trials: int, generator: random.Random) -> None:
        """Start again from what a search finds. Its weights, and so the evidence, are a guess."""
        particles = self._particles
        recover(self._workspace, particles, trials)
        possible = particles.log_prior + particles.log_likelihood > -math.inf
        self._log_weights = np.full(len(particles), -math.log(len(particles)))
        log_before = float(np.median(self._log_likelihood))
        self._reweight(np.where(possible, particles.log_likelihood - log_before, -math.inf))
        self._resample(generator)
