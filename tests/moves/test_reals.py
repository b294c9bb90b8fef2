"""Each move against exact draws, where constants are real and one's prior reads another."""

import functools

import numpy as np
import pytest
from scipy import stats

from moves import reals
from moves.chains import Target, advance, all_moves, plant, started

CHAINS = 20_000  # few of them have the two scales that `lower` and `lift` need
ALARM = 1e-5
TARGETS = {
    "prior": Target(0),
    "posterior": Target(2),
    "tempered": Target(3, 0.4),
    "bridged": Target(3, 0.3, before=1),
}


@functools.cache
def starts(target):
    return reals.as_hypotheses(reals.exact_draws(CHAINS, target, seed=1))


@functools.cache
def reference(target):
    return reals.exact_draws(3 * CHAINS, target, seed=2)


def fit(chains, target):
    """The least p-value of the shapes, of each real, and of some combinations of reals."""
    sides = reals.as_columns(chains.hypotheses()), dict(reference(target))
    shapes = [np.bincount(side.pop("shape").astype(int)) for side in sides]
    for side in sides:
        side["spread"] = abs(side["shift"]) / side["width"]
        side["gap"] = side["u"] - side["v"]
        side["ratio"] = side["a"] / side["b"]
    columns = ([side[name][~np.isnan(side[name])] for side in sides] for name in sides[0])
    p_values = [stats.ks_2samp(*pair, method="asymp").pvalue for pair in columns]
    return min(*p_values, stats.chi2_contingency(shapes).pvalue)


def fit_after(moves, target, error=0.0, redraws=True):
    machine = reals.model().machine(reals.TASK, {}, moves=moves)
    machine.inspector.tune(redraws=redraws)
    plant(machine, error)
    chains = started(reals.model(), machine, starts(target), np.arange(CHAINS), target)
    advance(machine, chains, target, 60)
    assert machine.take_counters().accepted.keys() >= moves.keys()
    return fit(chains, target)


def test_draws_match_the_prior():
    machine = reals.model().machine(reals.TASK, {})
    chains = started(reals.model(), machine, starts(Target(0)), np.zeros(CHAINS, int), Target(0))
    machine.draw(chains, range(CHAINS))
    assert fit(chains, TARGETS["prior"]) > ALARM
    assert fit(chains, TARGETS["tempered"]) < ALARM


@pytest.mark.parametrize(("target", "redraws"), [("prior", False), ("posterior", True)])
def test_each_move_alone_keeps_the_target(target, redraws):
    for moves in reals.model().move_sets():
        assert fit_after(moves, TARGETS[target], redraws=redraws) > ALARM, moves


@pytest.mark.parametrize("target", TARGETS)
def test_all_moves_together_keep_the_target(target):
    assert fit_after(all_moves(reals.model()), TARGETS[target]) > ALARM


def test_a_wrong_ratio_in_any_move_is_seen():
    for moves in reals.model().move_sets():
        assert fit_after(moves, TARGETS["posterior"], error=0.7, redraws=False) < ALARM, moves
