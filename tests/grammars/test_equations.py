"""`equations` finds laws of several inputs, and scouts solve for coefficients."""

import math
import random

import pytest

import gramc

ANY_SIZE = """
distribution any_size() -> Real {
  fn log_density(c) = if abs(log(abs(c))) < 200 { -log(abs(c)) - log(800) } else { -infinity() }
  fn sample() = one_of([-1, 1]).sample() * exp(uniform(-200, 200).sample())
  fn relative_spread() = 1.0
}
data { x: Real, y: Real }
grammar Power(x: Real) -> Real { 3: x = x; 1: higher(a: Power) = x * a }
"""


@pytest.fixture(scope="module")
def equations():
    return gramc.compile("equations")


def measured(law, units, count=40):
    generator = random.Random(1)
    points = [[generator.uniform(1, 5) for _ in range(3)] for _ in range(count)]
    names = ("mass", "top speed", "sqrt", "y")
    rows = ([*point, law(*point) * generator.gauss(1, 0.002)] for point in points)
    return [{n: x * unit for n, x, unit in zip(names, row, units, strict=True)} for row in rows]


def test_the_example_is_a_pendulum(equations):
    result = gramc.run(equations, at="last")
    assert "mass" not in result.best()
    for line in result.forecasts:
        period = 2 * math.pi * math.sqrt(line["length"] / line["gravity"])
        assert line["y"] == pytest.approx(period, rel=0.005)
    assert not result.summaries["data"]["warnings"]


@pytest.mark.parametrize("units", [(1, 1, 1, 1), (1e40, 1e-40, 1e20, 1e-40)])
def test_a_law_is_found_in_any_units_around_a_blank(equations, units):
    def law(mass, speed, other):
        return 0.3 * mass * speed**2 / other

    rows = measured(law, units)
    rows[2] |= {"y": None, "mass": 50 * units[0]}
    (line,) = gramc.run(equations, rows, at="last", steps=1000).forecasts
    inputs = (line[name] / unit for name, unit in zip(rows[2], units[:3], strict=False))
    assert line["y"] / units[3] == pytest.approx(law(*inputs), rel=0.003)


def test_every_law_prints_as_a_formula_that_means_the_same(equations):
    rows = [{"a": 0.3, "b": 0.7, "y": 1.0}, {"a": 0.4, "b": 0.9, "y": None}]
    compared = 0
    for line in gramc.sample(equations, rows, n=60):
        score = gramc.score(equations, rows, hypothesis=line["hypothesis"])
        if math.isfinite(score.log_likelihood) and score.predictions[-1]["row"] == 1:
            value = eval(line["hypothesis"].replace("^", "**"), vars(math) | rows[1])
            assert score.predictions[-1]["y"] == pytest.approx(value, rel=1e-6, abs=0)
            compared += 1
    assert compared > 20


def sums(folder, productions, mean="f(row.x)"):
    text = f"{ANY_SIZE}grammar Sum(x: Real) -> Real {{\n{productions}\n}}\n"
    text += f"model {{ f ~ Sum\nfor row in data {{ observe row.y ~ normal({mean}, 0.001) }} }}"
    (folder / "sums.gram").write_text(text, encoding="utf-8")
    return gramc.compile(folder / "sums.gram")


@pytest.mark.parametrize(
    ("body", "linear"), [("b - a * c / 2", (0, 2)), ("c * c * a + b", ()), ("c * a + b + 1", ())]
)
def test_only_a_sum_of_terms_has_coefficients(tmp_path, body, linear):
    productions = "2: one(c ~ any_size(), a: Power) = c * a\n"
    productions += f"1: more(c ~ any_size(), a: Power, b: Sum) = {body}"
    description = sums(tmp_path, productions).description
    assert [p.linear for p in description.grammar.productions if p.name == "more"] == [linear]
    assert description.has_coefficients == bool(linear)


def test_coefficients_are_fitted_where_the_model_is_not_linear_in_them(tmp_path):
    grammar = sums(tmp_path, "1: one(c ~ any_size(), a: Power) = c * a", "tanh(f(row.x))")
    rows = [{"x": x / 10, "y": math.tanh(0.7 * (x / 10) ** 2)} for x in range(1, 20)]
    best = gramc.run(grammar, rows, at="last", particles=20, steps=300).best()
    coefficient, power = best.removeprefix("one(").split(", ")
    assert (float(coefficient), power) == (pytest.approx(0.7, abs=0.001), "higher(x))")
