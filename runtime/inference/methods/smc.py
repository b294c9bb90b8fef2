"""Sequential Monte Carlo: reweight by each trial, bring in the known part, resample, and move."""

import math
import random
from typing import ClassVar

import numpy as np

from gramc.runtime.execution.phases import State
from gramc.runtime.inference.evidence import UNKNOWN_ERROR, Evidence
from gramc.runtime.inference.importance_weights import (
    effective_size,
    gentle_increase,
    log_sum_exp,
    normalised,
    retained_share,
    systematic_sources,
)
from gramc.runtime.inference.known_part import KnownPart
from gramc.runtime.inference.methods.recovery import recover
from gramc.runtime.inference.stops import informs
from gramc.runtime.inference.weighing import TRAIL_STATES, Estimate, paused, unpause, weighed
from gramc.runtime.inference.workspace import Workspace
from gramc.runtime.interface import Reals
from gramc.runtime.populations import any_possible, freeze, log_joints, population_of, thaw

_BRIDGE_BELOW = 0.25  # of the effective size, retained by taking a trial whole
_BRIDGE_RETAINS = 0.5
_MOST_BRIDGES = 10
_BRIDGE_SHARE = 0.2 / _MOST_BRIDGES  # of a trial's steps
_PRIOR_SHARE = 0.1  # of a trial's steps, to fill the pool before any data


class SequentialMonteCarlo:
    """Between visits the particles have equal weights, and `_mass` is that of prior * L_t."""

    gradual: ClassVar[bool] = True
    guided: ClassVar[bool] = True

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        count = workspace.settings.particles
        self._particles = workspace.model.population(count)
        self._trail = workspace.model.trail(count, TRAIL_STATES)
        self._trials: int | None = None
        self._log_weights = np.full(count, -math.log(count))
        self._log_likelihood = np.zeros(count)
        self._mass = Evidence(0, 0)
        self._smallest_size = float(count)

    def learn(self, trials: int, known: KnownPart | None) -> Estimate:
        workspace, particles, before = self._workspace, self._particles, self._trials
        generator = workspace.streams_at(trials).generator()
        workspace.reseed(particles, trials)
        self._trials, self._smallest_size = trials, len(particles)
        self._trail.clear()
        if before is None:
            workspace.threads.draw(particles)
            self._reweight(particles.log_prior_terms)
            self._mass = workspace.normaliser.mass
        workspace.threads.score(particles, trials)
        particles.log_likelihood_before[:] = self._log_likelihood

        is_lost = not any_possible(particles)
        recovered = is_lost and not known
        is_whole = is_lost or known or workspace.must_use_time or trials == before
        share = 1.0 if is_whole else self._share_of_moves(before, trials)
        bridges = 0
        if recovered:
            self._recover(trials)
        elif not is_lost:
            bridges = self._bring_in(before, trials, generator, bool(share))
        if known and (trials != before or known.is_sought):
            self._merge(known, generator)
        else:
            self._resample(generator)
        particles.power[:] = 1
        if share:
            advance = workspace.threads.advance
            workspace.spend(share, lambda n: advance(particles, n, trials, trail=self._trail), self)

        diagnostics = {
            "effective_size": self._smallest_size,
            "bridges": bridges,
            "recovered": recovered,
        }
        estimate = weighed(workspace, known, particles, self._trail, self._mass, diagnostics)
        self._mass = estimate.mass or self._mass
        self._log_likelihood = particles.log_likelihood.copy()
        return estimate

    def save(self) -> State:
        return {
            "trials": self._trials,
            "particles": self._particles.hypotheses(),
            "log_weights": self._log_weights.tolist(),
            "mass": list(self._mass),
        }

    def restore(self, state: State) -> None:
        workspace, trials = self._workspace, state["trials"]
        self._trials, self._log_weights = trials, np.array(state["log_weights"])
        self._particles = population_of(workspace.model, state["particles"])
        workspace.threads.score(self._particles, trials)
        self._log_likelihood = self._particles.log_likelihood.copy()
        if "mass" in state:
            self._mass = Evidence(*state["mass"])
        else:  # the first release kept the normalised evidence, with no error
            self._mass = Evidence(state["log_evidence"], 1).times(workspace.normaliser.mass)

    def pause(self) -> State:
        return {"particles": freeze(self._particles), "trail": paused(self._trail)}

    def unpause(self, state: State) -> None:
        thaw(self._particles, state["particles"])
        unpause(self._workspace, self._trail, state["trail"], self._trials or 0)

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
        possible = log_joints(particles) > -math.inf
        if not possible.all():
            self._reweight(np.where(possible, 0.0, -math.inf))
            self._resample(generator)
        power, bridges = 0.0, 0
        while True:
            log_ratios = particles.log_likelihood - particles.log_likelihood_before
            bridges_left = _MOST_BRIDGES - bridges if may_move else 0
            next_power = self._next_power(power, log_ratios, bridges_left)
            # w *= (L_trials / L_before)^(next_power - power)
            self._reweight((next_power - power) * log_ratios)
            if (power := next_power) == 1:
                return bridges
            self._resample(generator)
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

    def _reweight(self, log_factors: Reals) -> None:
        """Z *= sum(w * factor)"""
        log_weights = self._log_weights + log_factors
        log_total = log_sum_exp(log_weights)
        if log_total == -math.inf:
            return  # only of first draws, which are then replaced
        earlier, self._log_weights = np.exp(self._log_weights), log_weights - log_total
        weights = np.exp(self._log_weights)
        # A particle that takes all the weight may stand for any amount more.
        size = effective_size(weights)
        variance = float(((weights - earlier) ** 2).sum()) / max(1 - 1 / size, 0.1) ** 2
        self._mass = self._mass.times(Evidence(log_total, math.sqrt(variance)))
        self._smallest_size = min(self._smallest_size, size)

    def _merge(self, known: KnownPart, generator: random.Random) -> None:
        """Resample from the particles where the guide is thin, and from its draws elsewhere.

        The carried mass stays the particles' own. The guide may have been built around them, and
        then the merged weights would sum to too little.
        """
        particles, count = self._particles, len(self._particles)
        log_shares, log_drawn = known.split(
            particles, self._workspace.threads.machine.locate(particles)
        )
        log_own = self._mass.log + self._log_weights + log_shares
        is_possible = log_joints(particles) > -math.inf
        log_weights = np.concatenate((np.where(is_possible, log_own, -math.inf), log_drawn))
        if not is_possible.any():
            self._mass = Evidence(log_sum_exp(log_weights), UNKNOWN_ERROR)
        sources = systematic_sources(normalised(log_weights), count, generator.random())
        particles.copy_from(particles.take(np.arange(count)).joined(known.draws), sources)
        self._log_weights = np.full(count, -math.log(count))

    def _resample(self, generator: random.Random) -> None:
        weights = normalised(self._log_weights)
        self._particles.rearrange(systematic_sources(weights, len(weights), generator.random()))
        self._log_weights = np.full(len(weights), -math.log(len(weights)))

    def _recover(self, trials: int) -> None:
        """Start again from what a search finds. Its weights, and so the evidence, are a guess."""
        particles = self._particles
        recover(self._workspace, particles, trials)
        possible = log_joints(particles) > -math.inf
        self._log_weights = np.full(len(particles), -math.log(len(particles)))
        log_before = float(np.median(self._log_likelihood))
        self._reweight(np.where(possible, particles.log_likelihood - log_before, -math.inf))
        self._mass = Evidence(self._mass.log, UNKNOWN_ERROR)
