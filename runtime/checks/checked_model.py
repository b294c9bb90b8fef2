"""What every check works with, and what it gives back."""

import dataclasses
import functools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gramc.compiler.contract.types import Value
from gramc.runtime.inference.streams import Streams
from gramc.runtime.interface import Guide, Machine, Model, Population, Reals, Scored
from gramc.runtime.settings import Settings
from gramc.runtime.task import Task

_PILOT = 64
_GUIDE_MEMBERS = 16
_MOST_FEW_TRIALS = 8
_LEAST_SHARE = 0.02


@dataclass(frozen=True)
class Finding:
    """`problem` is empty if all is well. With a `p_value`, it counts only if that is small."""

    subject: str
    cases: int  # that could have shown a fault
    unit: str
    problem: str = ""
    p_value: float | None = None
    is_warning: bool = False  # the problem may be meant, and leaves inference right

    def judged(self, level: float) -> "Finding":
        is_chance = self.p_value is not None and self.p_value >= level
        return dataclasses.replace(self, problem="") if is_chance else self


@dataclass(frozen=True)
class Target:
    """prior * L_before^(1 - power) * L_trials^power. The chains take the powers in turn."""

    trials: int
    powers: tuple[float, ...] = (1.0,)
    before: int | None = None

    def score(self, machine: Machine, chains: Population) -> None:
        everyone = range(len(chains))
        chains.power[:] = np.resize(self.powers, len(chains))
        if self.before is not None:
            machine.score(chains, everyone, self.before)
            chains.log_likelihood_before[:] = chains.log_likelihood
        machine.score(chains, everyone, self.trials)

    def advance(self, machine: Machine, chains: Population, steps: int) -> None:
        everyone = range(len(chains))
        machine.advance(chains, everyone, steps=steps, trials=self.trials, before=self.before)

    def log_likelihoods(self, chains: Population) -> Reals:
        tempered, left = chains.power * chains.log_likelihood, 1 - chains.power
        if self.before is not None:
            tempered[left > 0] += left[left > 0] * chains.log_likelihood_before[left > 0]
        return tempered


@dataclass(frozen=True)
class CheckedModel:
    """A model and its data. Checks that need only one task take the first."""

    model: Model
    tasks: Sequence[Task]
    params: Mapping[str, Value]
    streams: Streams
    effort: float = 1.0

    def machine(self, moves: Mapping[str, float] | None = None) -> Machine:
        """Its guide is some draws from the prior, the same for all."""
        moves = moves or self.all_moves
        machine = self.model.machine(self.tasks[0], self.params, keep=1, moves=moves)
        machine.guide(
            guide_around(machine, self.drawn(machine, _GUIDE_MEMBERS, "guide"), self.model)
        )
        return machine

    @functools.cached_property
    def all_moves(self) -> dict[str, float]:
        return {name: weight for moves in self.model.move_sets() for name, weight in moves.items()}

    def scaled(self, usual: int) -> int:
        return math.ceil(usual * self.effort)

    def affordable(self, usual: int) -> int:
        """`scaled`, and less for a costly model: one whose file asks for few steps by default."""
        defaults, general = dict(self.model.description.defaults), Settings()
        steps = int(defaults.get("steps", general.steps))
        particles = int(defaults.get("particles", general.particles))
        share = steps * particles / (general.steps * general.particles)
        return math.ceil(self.scaled(usual) * min(max(share, _LEAST_SHARE), 1))

    def reseed(self, chains: Population, *purpose: int | str) -> None:
        chains.random[:] = self.streams.within(*purpose).seeds(len(chains))

    def random(self, *purpose: int | str) -> np.random.Generator:
        return np.random.default_rng(self.streams.within(*purpose, "numpy").seeds(2))

    def drawn(self, machine: Machine, count: int, *purpose: int | str) -> Population:
        chains = self.model.population(count)
        self.reseed(chains, *purpose)
        machine.draw(chains, range(count))
        return chains

    @functools.cached_property
    def few_trials(self) -> int:
        """One more than it takes to tell hypotheses apart. Chains then move freely and cheaply."""
        machine, most = self.machine(), min(self.tasks[0].trials, _MOST_FEW_TRIALS)
        pilot = self.drawn(machine, _PILOT, "few trials")
        for trials in range(1, most):
            machine.score(pilot, range(_PILOT), trials)
            if len(np.unique(pilot.log_likelihood)) > 1:
                return trials + 1
        return most


def guide_around(machine: Machine, members: Population, model: Model) -> Guide:
    """With falling chances. Real constants get modes, which are fitted to the prior."""
    machine.score(members, range(len(members)), 0)
    members = members.take(np.sort(np.unique(members.shape, return_index=True)[1]))
    log_masses, stored = -np.log(np.arange(1, len(members) + 1)), []
    for index in range(len(members) * model.description.has_reals):
        mode = machine.start_mode(Scored(members[index], int(members.shape[index]), 0, 0))
        assert mode
        stored.append(machine.climb(mode, 0, is_thorough=True).mode.stored)
    return Guide(members, log_masses, stored)


def least_likely(
    successes: NDArray[np.int64], trials: NDArray[np.int64], chances: Reals
) -> tuple[int, float]:
    """Of several binomial counts, the one furthest from its mean, and a p-value for them all.

    Chernoff's bound on either tail is exp(-trials * KL(share || chance)), at any sample size.
    """
    surprise = np.zeros(len(successes))
    with np.errstate(divide="ignore", invalid="ignore"):
        for count, chance in ((successes, chances), (trials - successes, 1 - chances)):
            surprise += np.where(count > 0, count * np.log(count / (trials * chance)), 0)
    worst = int(surprise.argmax())
    return worst, min(2 * max(int(np.count_nonzero(trials)), 1) * math.exp(-surprise[worst]), 1.0)
