"""The rule by which `equations.py` calls a formula exact."""

import runpy
from pathlib import Path

import numpy as np
import pytest

is_exact = runpy.run_path(str(Path(__file__).with_name("equations.py")))["is_exact"]


@pytest.mark.parametrize(
    ("found", "truth", "expected"),
    [
        ("0.4996 * (x1 / (1 + x2))", "a/(2*(1+b))", True),
        ("-1.0002 * (x2 - x1) + 3.1", "a-b", True),
        ("1.0 * (x1 * sqrt(1 - (0.9998 * (x2 / x1))))", "a*sqrt(1-b/a)", True),
        ("0.4996 * (x1 / (1.01 + x2))", "a/(2*(1+b))", False),
        ("0.502 * x1 + (0.497 * x2)", "(a+b)/2", False),
        ("1.0 * (x1 * tanh(20.0 * x2))", "a", False),
        ("1e-09 * x1", "a", False),
    ],
)
def test_a_formula_is_exact_up_to_a_factor_or_an_offset(found, truth, expected):
    generator = np.random.default_rng(0)
    inputs = generator.uniform(1, 5, (200, 2))
    assert is_exact(found, truth, ["a", "b"], inputs, generator) == expected
