"""A short seeded run of `tests/long_fuzz.py`."""

import random

import pytest
from language.fuzzing import try_cell, try_hypothesis, try_source


@pytest.mark.parametrize(
    ("attempt", "count"), [(try_source, 120), (try_hypothesis, 400), (try_cell, 3000)]
)
def test_damaged_input_is_taken_or_refused(attempt, count):
    assert {attempt(random.Random(seed)) for seed in range(count)} == {True, False}
