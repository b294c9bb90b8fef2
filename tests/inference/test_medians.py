"""The value that stands for a row's predicted lines."""

import pytest

from gramc.runtime.results.intervals import median_of


@pytest.mark.parametrize("error", [-1e-15, 0, 1e-15])
def test_rounding_does_not_choose_between_the_middle_two(error):
    assert median_of([(0.25, 7.0), (0.25 + error, 1.0), (0.25, 2.0), (0.25, 9.0)]) == 2.0


def test_a_real_difference_does():
    assert median_of([(0.501, 7.0), (0.499, 2.0)]) == 7.0
