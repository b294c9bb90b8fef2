"""Scouts: chains that search for good hypotheses before each method's own chains move.

They run hotter and colder than the posterior, restart from the best that is known, and fit
constants to the data, so they sample nothing. What they find fills the pool and becomes the guide,
which the method's chains reach by an exact move.
"""

import itertools
import random

from gramc.runtime.execution.phases import State, freeze, thaw
from gramc.runtime.execution.task_threads import best_of_each_shape
from gramc.runtime.inference.methods.workspace import Workspace, hypotheses_of
from gramc.runtime.inference.posterior import Pool
from gramc.runtime.interface import Scored

# Each scout's power, and its chances in each round of going to the best hypothesis, to another
# good one, and to a draw from the prior. A power above 1 holds on to a partial gain that the
# prior would not yet pay for; one below 1 crosses the valleys of a steep likelihood.
_ROLES = (
    (2.0, 1.0, 0.0, 0.0),
    (1.6, 1.0, 0.0, 0.0),
    (1.6, 0.0, 1.0, 0.0),
    (1.0, 0.0, 1.0, 0.0),
    (2.0, 0.0, 0.1, 0.0),
    (1.6, 0.0, 0.0, 0.1),
    (1.3, 0.0, 0.0, 0.2),
    (0.5, 0.1, 0.0, 0.1),
    (0.15, 0.1, 0.0, 0.1),
    (0.04, 0.1, 0.0, 0.1),
)
_STEPS_IN_ROUND = 1_000
_GOOD = 20
_NEW_MEMBERS = 10  # of the guide


class Scouts:
    def __init__(self, workspace: Workspace, pool: Pool) -> None:
        self._workspace, self._pool = workspace, pool
        self._chains = workspace.model.population(len(_ROLES))
        self._chains.power[:] = [role[0] for role in _ROLES]
        self._fresh = workspace.model.population(len(_ROLES))
        self._has_started = False
        self._known: list[Scored] = []
        self._steps = self._budgeted = 0
        self._cut: list[int] = []
        self._generator = random.Random()

    def search(self, trials: int, cut: list[int] | None = None) -> list[int]:
        """Use the scouts' share of the steps, and then set the guide.

        A find may cost thousands of times what was timed before it. If that cuts a timed search
        short, this gives the steps that all had made and then those of each, to replay as `cut`.
        """
        workspace = self._workspace
        streams = workspace.streams.within(trials, "scouts")
        self._generator = streams.generator()
        self._chains.random[:] = streams.within("chains").seeds(len(_ROLES))
        self._fresh.random[:] = streams.within("fresh").seeds(len(_ROLES))
        if not self._has_started:
            workspace.threads.draw(self._chains)
            self._has_started = True
        self._known = workspace.scored(self._pool.members, trials)
        self._steps = self._budgeted = 0
        self._cut = []
        # A step of the budget is one for every particle, and the scouts share that many.
        particles = workspace.settings.particles

        def advance(steps: int) -> None:
            self._budgeted += steps
            end = self._budgeted * particles // len(_ROLES)
            self._advance_to(min(end, cut[0]) if cut else end, trials)

        workspace.spend(workspace.settings.scouting, advance, self)
        if cut:
            self._cut = cut
            if self._steps % _STEPS_IN_ROUND == 0:
                self._begin_round(trials)
            everyone = range(len(_ROLES))
            workspace.threads.machine.advance(
                self._chains, everyone, steps=cut[1:], trials=trials, scouting=True
            )
        workspace.budget.reopen()
        self._take_stock()
        workspace.remember(self._known, trials)
        self._pool.members = [scored.hypothesis for scored in self._known]
        # A chain leaves more readily from a member, so the old favourites stay in the guide.
        pairs = itertools.zip_longest(self._pool.members[:_NEW_MEMBERS], self._pool.favourites)
        workspace.threads.guide([member for pair in pairs for member in pair if member is not None])
        return self._cut

    def save(self) -> State:
        chains = hypotheses_of(self._chains) if self._has_started else []
        return {"chains": chains, "favourites": self._pool.favourites}

    def restore(self, state: State) -> None:
        self._has_started = bool(state["chains"])
        self._pool.favourites = state["favourites"]
        for index, hypothesis in enumerate(state["chains"]):
            self._chains[index] = hypothesis

    def pause(self) -> State:
        return {
            "chains": freeze(self._chains),
            "fresh": self._fresh.random.tolist(),
            "known": self._known,
            "cut": self._cut,
            "counts": [self._steps, self._budgeted],
            "generator": self._generator.getstate(),
        }

    def unpause(self, state: State) -> None:
        thaw(self._chains, state["chains"])
        self._fresh.random[:] = state["fresh"]
        self._known = [Scored(*known) for known in state["known"]]
        self._steps, self._budgeted = state["counts"]
        self._cut = state.get("cut", [])
        version, words, spare = state["generator"]
        self._generator.setstate((version, tuple(words), spare))

    def _advance_to(self, end: int, trials: int) -> None:
        """Rounds begin at fixed counts of steps, however the steps are split into calls."""
        while self._steps < end and not self._cut:
            if self._steps % _STEPS_IN_ROUND == 0:
                self._begin_round(trials)
            batch = min(end - self._steps, _STEPS_IN_ROUND - self._steps % _STEPS_IN_ROUND)
            threads, seconds = self._workspace.threads, self._workspace.budget.seconds_left()
            if made := threads.advance(self._chains, batch, trials, scouting=True, seconds=seconds):
                self._cut = [self._steps, *made]
                self._workspace.budget.end_phase()
            self._steps += batch

    def _take_stock(self) -> None:
        found = self._known + self._workspace.threads.take_best()
        self._known = best_of_each_shape(found)[: self._workspace.settings.keep]

    def _begin_round(self, trials: int) -> None:
        self._take_stock()
        threads, good = self._workspace.threads, self._known[:_GOOD]
        for index, (_, to_best, to_good, to_prior) in enumerate(_ROLES):
            roll = self._generator.random()
            if roll < to_prior:
                threads.machine.draw(self._fresh, range(index, index + 1))
                self._chains[index] = self._fresh[index]
            elif good and roll < to_prior + to_best + to_good:
                chosen = good[0] if roll < to_prior + to_best else self._generator.choice(good)
                self._chains[index] = chosen.hypothesis
        threads.score(self._chains, trials)
