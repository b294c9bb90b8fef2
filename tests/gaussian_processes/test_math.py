"""The library's own exp, log, sin, cos and tanh, against numpy in extended precision."""

import math

import numpy as np
import pytest
from language.harness import Bound

NAMES = ("exp", "log", "sin", "cos", "tanh")
TEXT = """
data { x: Real, y: Real }
grammar F(x: Real) -> Real {
  1: exp = exp(x);  1: log = log(x);  1: sin = sin(x);  1: cos = cos(x);  1: tanh = tanh(x)
}
fn same(a: Real, b: Real) = ordinal(a) == ordinal(b) || (a != a && b != b)
model {
  f ~ F
  for row in data {
    let value = f(row.x)
    predict row.bits = ordinal(value)
    require same(value, row.y) || !compares
  }
}
param compares = false
"""
SPECIAL = [0.0, math.inf, math.nan, 5e-324, 1e-300, 1.0, 709.78, 709.79, 745.1, 746.1, 1e12, 1e22]


@pytest.fixture(scope="module")
def bound():
    return Bound(TEXT)


@pytest.fixture(scope="module")
def arguments():
    random = np.random.default_rng(0)
    sizes = np.concatenate(
        [
            SPECIAL,
            random.uniform(0, 4, 1000),
            random.uniform(0, 750, 500),
            10 ** random.uniform(-323, 308, 500),
            10 ** random.uniform(-3, 13, 500),
            np.round(10 ** random.uniform(0, 11, 500)) * np.pi / 2,
        ]
    )
    return random.permutation(np.concatenate([sizes, -sizes]))


def one_at_a_time(bound, name, arguments):
    answers = bound.bind([(x, 0.0) for x in arguments.tolist()]).answers(name)
    return np.array([answers[row, "bits"] for row in range(len(arguments))]).view(np.float64)


@pytest.mark.parametrize("name", NAMES)
def test_within_three_units_in_the_last_place(bound, arguments, name):
    found = one_at_a_time(bound, name, arguments)
    with np.errstate(all="ignore"):
        exact = getattr(np, name)(arguments.astype(np.longdouble))
        rounded = exact.astype(np.float64)
    plain = np.isfinite(rounded) & (rounded != 0)
    assert np.max(abs(found[plain] - exact[plain]) / np.spacing(abs(rounded[plain]))) <= 3
    np.testing.assert_array_equal(found[~plain], rounded[~plain])
    assert (np.signbit(found) == np.signbit(rounded))[rounded == 0].all()


@pytest.mark.parametrize("name", NAMES)
def test_vector_instructions_give_the_same_bits(bound, arguments, name):
    """Scoring evaluates blocks of rows at once, and predicting evaluates one row at a time."""
    values = one_at_a_time(bound, name, arguments).tolist()
    rows = list(zip(arguments.tolist(), values, strict=True))
    assert bound.bind(rows, params={"compares": True}).score(name)[1] == 0
    rows[100] = (0.5, 0.5)
    assert bound.bind(rows, params={"compares": True}).score(name)[1] == -math.inf
