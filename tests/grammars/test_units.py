"""Units do not matter to `regression`, and what is printed of a result is true."""

import math
import random
import re

import pytest

import gramc


@pytest.fixture(scope="module")
def regression():
    return gramc.compile("regression")


def sampled(law, x_unit, y_unit, noise):
    generator = random.Random(1)
    xs = [1 + 0.4 * i for i in range(24)]
    return [{"x": x * x_unit, "y": (law(x) + generator.gauss(0, noise)) * y_unit} for x in xs]


def printed_best(result):
    return re.split(r" {2,}", str(result).splitlines()[2].strip())[-1]


@pytest.mark.parametrize(("x_unit", "y_unit"), [(1e40, 1e-40), (1e-40, 1e40), (1e-17, 1e-40)])
def test_the_same_formula_is_found_in_any_units(regression, x_unit, y_unit):
    data = sampled(lambda x: 3 * x * x + 20, x_unit, y_unit, 0.3)
    best = gramc.run(regression, data, at="last", steps=1500).best()
    slope, offset = re.fullmatch(r"(\S+) \* (?:square\(x\)|\(x \* x\)) \+ (\S+)", best).groups()
    assert float(slope) == pytest.approx(3 * y_unit / x_unit**2, rel=0.01, abs=0)
    assert float(offset) == pytest.approx(20 * y_unit, rel=0.03, abs=0)


def test_a_typed_formula_scores_alike_in_any_units(regression):
    plain, scaled = (
        gramc.score(
            regression,
            sampled(lambda x: 2 * x, x_unit, y_unit, 0.1),
            hypothesis=f"{2 * y_unit / x_unit} * x",
        )
        for x_unit, y_unit in ((1, 1), (1e-30, 1e25))
    )
    assert scaled.log_prior == pytest.approx(plain.log_prior)
    assert scaled.log_likelihood == pytest.approx(plain.log_likelihood - 24 * math.log(1e25))


def test_a_printed_hypothesis_scores_as_the_exact_one(regression):
    data = sampled(lambda x: 2 * x + 293_150.7, 1, 1, 0.05)
    result = gramc.run(regression, data, at="last", steps=1500)
    exact, printed = (
        gramc.score(regression, data, hypothesis=h) for h in (result.best(), printed_best(result))
    )
    assert len(printed.hypothesis) < len(exact.hypothesis)
    assert exact.log_likelihood > 20
    assert printed.log_likelihood == pytest.approx(exact.log_likelihood, abs=1)


@pytest.mark.parametrize("level", [3e11, 2e-9, 5.0])
def test_an_interval_shows_its_width(tmp_path, level):
    text = "data { t: Int, y: Real }\nparam level = 0.0\n"
    text += "model { for row in data { observe row.y ~ normal(level, level / 1e8) } }"
    (tmp_path / "level.gram").write_text(text, encoding="utf-8")
    rows = [{"t": 0, "y": level}, {"t": 1, "y": None}]
    shown = str(gramc.run(tmp_path / "level.gram", rows, params={"level": level}))
    low, high = map(float, shown.partition("intervals")[2].splitlines()[2].split()[-2:])
    assert high - low == pytest.approx(2 * 1.96 * level / 1e8, rel=0.02, abs=0)
