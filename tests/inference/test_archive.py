"""Which hypotheses the archive keeps, and how often it hands them out."""

import numpy as np
import pytest
from small_model import GRAMMAR

from gramc.runtime.binding import load_model
from gramc.runtime.inference.archive import Archive
from gramc.runtime.inference.tactics import tactics_for

NODE = bytes(16)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return load_model(GRAMMAR, "rule.gram", tmp_path_factory.mktemp("archive"))


def archive_of(model, finds, layers):
    """Each find is a length, a log likelihood and a log prior."""
    archive = Archive(model, tactics_for(model.description)._replace(layers=layers, prior_share=1))
    add(model, archive, finds)
    return archive


def add(model, archive, finds):
    population = model.packed([NODE * length for length, _, _ in finds])
    _, population.log_likelihood[:], population.log_prior[:] = zip(*finds, strict=True)
    archive.add(population)


def members(archive):
    return list(zip(archive.members.length, archive.members.log_likelihood, strict=True))


def test_a_short_hypothesis_stays_beside_better_long_ones(model):
    finds = [(9, -1, 0), (9, -2, 0), (10, -3, 0), (2, -50, 0), (3, -60, 0), (1, -np.inf, 0)]
    assert members(archive_of(model, finds, layers=1)) == [(9, -1), (2, -50)]
    assert members(archive_of(model, finds, layers=2)) == [(9, -1), (9, -2), (2, -50), (3, -60)]


def test_of_hypotheses_that_score_alike_the_likeliest_stays(model):
    archive = archive_of(model, [(7, -4, -9), (3, -4, -2), (5, -4, -6)], layers=3)
    assert members(archive) == [(3, -4)]


def test_a_find_enters_exactly_if_it_passes_the_floor_for_its_length(model):
    finds = [(2, -50, 0), (4, -30, 0), (4, -35, 0), (7, -10, 0)]
    floors = archive_of(model, finds, layers=2).floors
    for length in range(1, 10):
        for merit in (-60, -40, -32, -20, -5):
            kept = members(archive_of(model, [*finds, (length, merit, 0)], layers=2))
            assert ((length, merit) in kept) == (merit > floors[min(length, len(floors) - 1)])


def test_a_new_member_is_tried_before_a_worn_better_one(model):
    archive = archive_of(model, [(5, -1, 0)], layers=2)
    archive.share_out(100_000)
    add(model, archive, [(3, -9, 0)])
    archive.share_out(100)
    assert archive.chances[1] > 0.9
