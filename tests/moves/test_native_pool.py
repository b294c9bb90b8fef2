"""The best hypotheses that a machine keeps, against a plain sort of all that it was offered."""

import math

import numpy as np
import pytest

from gramc.runtime.binding import load_model
from gramc.runtime.populations import log_joints
from moves import reals
from moves.spaces import SPACES, TASK
from moves.test_identities import drawn

MODELS = {
    "many ties": lambda: (SPACES["binders"].model, TASK),
    "prior terms": lambda: (SPACES["lexicon"].model, TASK),
    "reals": lambda: (reals.model(), reals.TASK),
}


def plainly_sorted(offers):
    """The best member of each shape, by score and then by shape."""
    best = {}
    rows = zip(log_joints(offers).tolist(), offers.shape.tolist(), offers.hypotheses(), strict=True)
    for score, shape, hypothesis in sorted(rows, key=lambda row: (-row[0], row[1])):
        if score > -math.inf:
            best.setdefault(shape, (hypothesis, score))
    return list(best.values())


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("keep", [1, 2, 3, 4, 17, 64, 5_000])
def test_the_pool_is_the_top_of_a_sort_in_any_order_of_offers(name, keep):
    model, task = MODELS[name]()
    machine = model.machine(task, {}, keep=keep)
    offers = drawn(model, machine, 3_000)
    machine.score(offers, range(len(offers)), task.trials)
    offers.log_likelihood[offers.shape % 11 == 0] = -math.inf
    rising = log_joints(offers).argsort()
    for order in (np.arange(len(offers)), rising, rising[::-1], rising[:40]):
        machine.forget()
        for end in (len(order) // 3, len(order)):  # the first third is offered twice
            machine.remember(offers.take(order[:end]))
            expected = plainly_sorted(offers.take(order[:end]))[:keep]
            for count in (keep, keep // 2 + 1):
                best = machine.best(count)
                found = list(zip(best.hypotheses(), log_joints(best), strict=True))
                assert found == expected[:count]


@pytest.mark.parametrize("keep", [3, 20])
def test_shapes_that_improve_while_in_the_pool_keep_their_rank(keep):
    """Where there are real constants, the heap's entry for a shape falls behind its score."""
    text = reals.TEXT.replace("size = 3", "size = 7")
    model = load_model(text, "reals.gram", None)
    machine = model.machine(reals.TASK, {}, keep=keep)
    offers = drawn(model, machine, 5_000)
    machine.score(offers, range(len(offers)), reals.TASK.trials)
    for order in (np.arange(len(offers)), log_joints(offers).argsort()):
        machine.forget()
        machine.remember(offers.take(order))
        assert machine.best(keep).hypotheses() == [h for h, _ in plainly_sorted(offers)[:keep]]
