"""How a team of scouts searches. That depends only on the kinds of unknown in a model."""

from typing import NamedTuple

from gramc.compiler.contract.description import Description
from gramc.runtime.interface import Habit

TEAM = 10


class Tactics(NamedTuple):
    """A power above 1 holds on to a partial gain that the prior would not yet pay for.

    One below 1 crosses the valleys of a steep likelihood. Steps are counted for each scout.
    """

    powers: tuple[float, ...]
    habits: tuple[Habit, ...]
    traits_in_nat: float  # how finely scores tell hypotheses apart; with 0, only shapes do
    prior_share: float  # a merit is the log likelihood, plus this share of the log prior
    layers: int  # a member of the archive is behind fewer than this many others
    greed: float  # a member's chance falls with this power of its rank
    wear: float  # and halves after this many steps from it
    shortest_round: int
    least_idle: int  # steps without a gain that end an epoch
    patience: float  # or this many times those that its climb took, if that is more
    step_cost: int = 1  # in proposals of the budget

    @property
    def draws_large(self) -> bool:
        return any(habit.enlarge for habit in self.habits)


def _habits(dwells: tuple[float, ...], graft: float, second: float) -> tuple[Habit, ...]:
    """`dwells` has the steps that each scout makes, on average, before it restarts."""
    return tuple(Habit(restart=1 / steps, graft=graft, second=second) for steps in dwells)


# A score shows at once what an edit is worth, so scouts try a few around each of many members.
_BROAD = Tactics(
    powers=(2, 2, 1.6, 1.6, 1.3, 1, 1, 0.5, 0.15, 0.04),
    habits=_habits((20, 20, 20, 20, 70, 70, 200, 200, 400, 400), graft=0.15, second=0.1),
    traits_in_nat=1e6,
    prior_share=0.6,
    layers=6,
    greed=1,
    wear=300,
    shortest_round=64,
    least_idle=6_000,
    patience=1,
)
# Without real constants to fit, a large draw is often right as it falls.
_DISCRETE = _BROAD._replace(
    powers=(*_BROAD.powers[:-2], 1, 1),
    habits=(*_BROAD.habits[:-2], *[Habit(restart=1 / 200, enlarge=0.7)] * 2),
)
# Every edit comes from `reshaping.gram`, and is fitted before it is scored, if only roughly.
_FITTED = _BROAD._replace(traits_in_nat=5, step_cost=5, shortest_round=32)
# An edit shows its worth only once the constants have moved too, so scouts stay long with a few.
_DEEP = Tactics(
    powers=(2, 2, 1.6, 1.6, 3, 2, 2, 1.3, 0.5, 0.15),
    habits=_habits((300, 300, 300, 300, 3e3, 1e9, 1e9, 3e3, 3e3, 3e3), graft=0.04, second=0),
    traits_in_nat=0,
    prior_share=1,
    layers=3,
    greed=2,
    wear=100_000,
    shortest_round=500,
    least_idle=2_000,
    patience=0.5,
)


def tactics_for(description: Description) -> Tactics:
    has_expressions = any(each.is_grammar for each in description.grammar.nonterminals)
    if description.has_reals:
        tactics = _FITTED if description.has_coefficients else _DEEP
    else:
        tactics = _DISCRETE if has_expressions else _BROAD
    if has_expressions:
        return tactics
    return tactics._replace(habits=tuple(Habit(each.restart) for each in tactics.habits))
