"""Scouts: chains that search for good hypotheses before each method's own chains move.

They run hotter and colder than the posterior, restart from the best that is known, and fit
constants to the data, so they sample nothing. What they find fills the pool and becomes the guide,
which the method's chains reach by an exact move.
"""

import math
import random
from typing import NamedTuple

from gramc.runtime.execution.phases import State
from gramc.runtime.inference.importance_weights import log_sum_exp
from gramc.runtime.inference.known_part import sizes_like
from gramc.runtime.inference.workspace import Workspace
from gramc.runtime.interface import Hypothesis, Population
from gramc.runtime.populations import freeze, log_joints, thaw


class _Role(NamedTuple):
    """A power above 1 holds on to a partial gain that the prior would not yet pay for.

    One below 1 crosses the valleys of a steep likelihood. The next three are the chances, in each
    round, of going to the best hypothesis, to another good one, and to a draw from the prior.
    """

    power: float
    to_best: float = 0
    to_good: float = 0
    to_prior: float = 0
    boldness: float = 0


_ROLES = (
    _Role(2.0, to_best=1),
    _Role(1.6, to_best=1),
    _Role(1.6, to_good=1),
    _Role(1.0, to_good=1),
    _Role(2.0, to_good=0.1),
    _Role(1.6, to_prior=0.1),
    _Role(1.3, to_prior=0.2),
    _Role(0.5, to_best=0.1, to_prior=0.1),
    _Role(0.15, to_best=0.1, to_prior=0.1),
    _Role(0.04, to_best=0.1, to_prior=0.1),
)
# Without real constants to fit, a large draw is often right as it falls.
_DISCRETE_ROLES = (*_ROLES[:-2], *[_Role(1.0, to_best=0.1, to_prior=0.1, boldness=0.7)] * 2)
CUT_LENGTH = 1 + len(_ROLES)
_STEPS_IN_ROUND = 1_000
_GOOD, _TELLING = 20, 128
_MOST_FINDS = 60


class Scouts:
    """One team. It restarts from the best that the workspace's machines remember."""

    def __init__(self, workspace: Workspace, name: str) -> None:
        self._workspace, self._name = workspace, name
        description = workspace.model.description
        has_expressions = any(each.is_grammar for each in description.grammar.nonterminals)
        self._roles = _DISCRETE_ROLES if has_expressions and not description.has_reals else _ROLES
        self._chains = workspace.model.population(len(_ROLES))
        self._chains.power[:] = [role.power for role in self._roles]
        self._chains.boldness[:] = [role.boldness for role in self._roles]
        self._fresh = workspace.model.population(len(_ROLES))
        self._has_started = False
        self._generator, self._sizes = random.Random(), range(0)
        self._clear()

    def _clear(self) -> None:
        self._steps = self._budgeted = 0
        self._records: list[float] = []  # `_log_mass` as each round began
        self.finds: list[Hypothesis] = []  # where they stood as the latest rounds ended
        self.cut: list[int] = []

    def begin(self, trials: int) -> None:
        streams = self._workspace.streams.within(trials, self._name)
        self._generator = streams.generator()
        self._chains.random[:] = streams.within("chains").seeds(len(_ROLES))
        self._fresh.random[:] = streams.within("fresh").seeds(len(_ROLES))
        if not self._has_started:
            self._workspace.threads.draw(self._chains)
            self._has_started = True
        self._clear()

    def start_over(self) -> None:
        self._has_started = False

    def search(self, trials: int, share: float, cut: list[int]) -> None:
        """Go on for one phase.

        A find may cost thousands of times what was timed before it. If that cuts a timed search
        short, `cut` gets the steps that all had made and then those of each, to replay.
        """
        workspace = self._workspace

        def advance(steps: int) -> None:
            # A step of the budget is one for every particle, and the scouts share that many.
            self._budgeted += steps
            end = self._budgeted * workspace.settings.particles // len(_ROLES)
            self._advance_to(min(end, cut[0]) if cut else end, trials)

        workspace.spend(share, advance, self)
        if cut:
            self.cut = cut
            if self._steps % _STEPS_IN_ROUND == 0:
                self._begin_round(trials)
            everyone = range(len(_ROLES))
            workspace.threads.machine.advance(
                self._chains, everyone, steps=cut[1:], trials=trials, scouting=True
            )
        self._note_finds()

    def late_gain(self) -> float:
        """By how many nats the best hypotheses have grown in the later half of this search."""
        now = self.log_mass()
        if not self._records or now == -math.inf:
            return 0.0
        return now - self._records[self._steps // 2 // _STEPS_IN_ROUND]

    def log_mass(self) -> float:
        """Of the best hypotheses that the machines remember."""
        return self._log_mass(self._best())

    def save(self) -> State:
        return {"chains": self._chains.hypotheses() if self._has_started else []}

    def restore(self, state: State) -> None:
        self._has_started = bool(state["chains"])
        for index, hypothesis in enumerate(state["chains"]):
            self._chains[index] = hypothesis

    def pause(self) -> State:
        return {
            "chains": freeze(self._chains),
            "fresh": self._fresh.random.tolist(),
            "records": list(self._records),
            "finds": self.finds,
            "cut": self.cut,
            "sizes": [self._sizes.start, self._sizes.stop],
            "counts": [self._steps, self._budgeted],
            "generator": self._generator.getstate(),
        }

    def unpause(self, state: State) -> None:
        thaw(self._chains, state["chains"])
        self._fresh.random[:] = state["fresh"]
        self._records, self.finds = list(state["records"]), state["finds"]
        self.cut = state["cut"]
        self._steps, self._budgeted = state["counts"]
        self._sizes = range(*state["sizes"])
        self._workspace.threads.aim(self._sizes)
        version, words, spare = state["generator"]
        self._generator.setstate((version, tuple(words), spare))

    def _advance_to(self, end: int, trials: int) -> None:
        """Rounds begin at fixed counts of steps, however the steps are split into calls."""
        while self._steps < end and not self.cut:
            if self._steps % _STEPS_IN_ROUND == 0:
                self._begin_round(trials)
            batch = min(end - self._steps, _STEPS_IN_ROUND - self._steps % _STEPS_IN_ROUND)
            threads, seconds = self._workspace.threads, self._workspace.budget.seconds_left()
            if made := threads.advance(self._chains, batch, trials, scouting=True, seconds=seconds):
                self.cut = [self._steps, *made]
                self._workspace.budget.end_phase()
            self._steps += batch

    def _best(self) -> Population:
        threads = self._workspace.threads
        return threads.best(min(_TELLING, threads.keep))

    def _log_mass(self, best: Population) -> float:
        """With real constants a score is a density, and only the greatest says anything."""
        count = 1 if self._workspace.model.description.has_reals else len(best)
        return log_sum_exp(log_joints(best)[:count]) if len(best) else -math.inf

    def _note_finds(self) -> None:
        """The pool has one member of a shape, and a scout may have met another of its modes."""
        if self._steps and self._workspace.model.description.has_reals:
            self.finds = [*self.finds, *self._chains.hypotheses()][-_MOST_FINDS:]

    def _begin_round(self, trials: int) -> None:
        self._note_finds()
        threads, best, generator = self._workspace.threads, self._best(), self._generator
        self._records.append(self._log_mass(best))
        if self._roles is _DISCRETE_ROLES:
            self._sizes = sizes_like(threads.machine, best)
            threads.aim(self._sizes)
        for index, (_, to_best, to_good, to_prior, _) in enumerate(self._roles):
            roll = generator.random() - to_prior
            if roll < 0:
                threads.machine.draw(self._fresh, range(index, index + 1))
                self._chains[index] = self._fresh[index]
            elif len(best) and roll < to_best + to_good:
                place = 0 if roll < to_best else generator.randrange(min(len(best), _GOOD))
                self._chains[index] = best[place]
        threads.score(self._chains, trials)
