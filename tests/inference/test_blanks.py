"""A blank cell is an unknown: forecasts, gaps and scores against closed forms."""

import itertools
import math

import numpy as np
import pytest
from scipy import stats

import gramc

Z = stats.norm.ppf(0.975)

WALK = """data { t: Int, y: Real }
param pull = 1.0
param wide_at = -1
model {
  var last = 0.0
  for row in data {
    observe row.y ~ normal(pull * last, if row.t == wide_at { 60 } else { 1 })
    last = row.y
  }
}"""

CHAIN = """data { t: Int, y: Bool }
model {
  stay ~ one_of([0.6, 0.97])
  var (last, before) = (true, true)
  for row in data {
    observe row.y ~ label_noise(last, if last == before { 1 - stay } else { 0.3 })
    before = last
    last = row.y
  }
}"""

TAILS = """data { kind: Int, a: Real, b: Real, c: Real, d: Real }
model {
  noise ~ normal_noise(1, 2)
  for row in data {
    observe row.a ~ cauchy(3, 2)
    observe row.b ~ exponential(2)
    observe row.c ~ log_normal(0, 1)
    observe row.d ~ noise(5.0)
  }
}"""

PAIRS = """data { t: Int, x: Real, y: Real }
model { for row in data { observe row.x ~ normal(0, 2); observe row.y ~ normal(row.x, 1) } }"""

LEVEL = """data { t: Int, y: Real }
model {
  noise ~ normal_noise(2, 1)
  var last = 0.0
  for row in data { observe row.y ~ noise(last); last = row.y }
}"""


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    folder, known = tmp_path_factory.mktemp("blanks"), {}

    def compiled(text):
        if text not in known:
            (folder / f"{len(known)}.gram").write_text(text, encoding="utf-8")
            known[text] = gramc.compile(folder / f"{len(known)}.gram")
        return known[text]

    return compiled


def series(values):
    return [{"t": t, "y": y} for t, y in enumerate(values)]


def interval(row, name="y"):
    return row[f"{name}_low"], row[name], row[f"{name}_high"]


def walk_covariance(count, pull, sds):
    steps = np.tril(pull ** np.abs(np.subtract.outer(range(count), range(count)))) * sds
    return steps @ steps.T


@pytest.mark.parametrize("pull", [1.0, 0.6])
def test_forecasts_widen(compiled, pull):
    result = gramc.run(compiled(WALK), series([0.5, 2.0, 1.0]), ahead=8, params={"pull": pull})
    for steps, row in enumerate(result.forecasts, 1):
        sd = math.sqrt(sum(pull ** (2 * k) for k in range(steps)))
        expected = (pull**steps - Z * sd, pull**steps, pull**steps + Z * sd)
        assert interval(row) == pytest.approx(expected, abs=0.06 * sd)


@pytest.mark.parametrize(
    ("values", "wide_at", "tolerance"),
    [
        ([0.5, None, 3.0, 2.5], -1, 1e-3),
        ([0.5, None, None, 2.0, 2.5], -1, 0.05),
        ([None, 1.0, None, 2.0, 2.5, None, 0.0, None, None, None, 1.0], -1, 0.1),
        ([0.5, None, 41.0, 42.0], 1, 0.01),  # the next row pins the blank down sixtyfold
    ],
)
def test_gaps_are_summed_over_and_filled_in(compiled, values, wide_at, tolerance):
    sds = [60 if t == wide_at else 1 for t in range(len(values))]
    covariance = walk_covariance(len(values), 1.0, sds)
    known = [t for t, y in enumerate(values) if y is not None]
    seen, among = np.array([values[t] for t in known]), covariance[np.ix_(known, known)]
    exact = stats.multivariate_normal(cov=among).logpdf(seen)
    options = {"params": {"wide_at": wide_at}}
    score = gramc.score(compiled(WALK), series(values), hypothesis="", **options)
    assert score.log_likelihood == pytest.approx(exact, abs=tolerance)

    result = gramc.run(compiled(WALK), series(values), at="last", **options)
    assert result.log_evidence == pytest.approx(exact, abs=tolerance)
    assert [row["row"] for row in result.forecasts] == sorted({*range(len(values))} - {*known})
    for row in result.forecasts:
        gain = np.linalg.solve(among, covariance[known, row["row"]])
        mean = gain @ seen
        sd = math.sqrt(covariance[row["row"], row["row"]] - gain @ covariance[known, row["row"]])
        expected = (mean - Z * sd, mean, mean + Z * sd)
        assert interval(row) == pytest.approx(expected, abs=max(0.1, 1.5 * tolerance) * sd)


def test_the_row_after_a_gap_is_predicted_across_it(compiled):
    scores = gramc.score(compiled(WALK), series([0.5, None, 3.0, 2.5]), hypothesis="").scores
    expected = [stats.norm(0.5, 2**0.5).logpdf(3.0), stats.norm(3.0).logpdf(2.5)]
    assert [row["log_density"] for row in scores[2:]] == pytest.approx(expected, abs=1e-3)


def chain_joint(values):
    """By the value of `stay` and a way to fill the blanks, the probability of all the cells."""
    options = [(True, False) if y is None else (y,) for y in values]
    joint = {}
    for stay, filled in itertools.product((0.6, 0.97), itertools.product(*options)):
        chance, history = 0.5, (True, True, *filled)
        for before, last, y in zip(history, history[1:], filled, strict=False):
            flip = 1 - stay if last == before else 0.3
            chance *= 1 - flip if y == last else flip
        joint[stay, filled] = chance
    return joint


def test_discrete_blanks_are_summed_exactly(compiled):
    values = [True, None, False, None, None, False, True, None, True, None, None]
    joint = chain_joint(values)
    evidence = sum(joint.values())
    for stay in (0.6, 0.97):
        exact = 2 * sum(chance for (each, _), chance in joint.items() if each == stay)
        score = gramc.score(compiled(CHAIN), series(values), hypothesis=str(stay))
        assert score.log_likelihood == pytest.approx(math.log(exact))
    result = gramc.run(compiled(CHAIN), series(values), pool=["0.6", "0.97"])
    assert len(result.forecasts) == values.count(None)
    for row in result.forecasts:
        exact = (
            sum(p for (_, cells), p in joint.items() if cells[row["row"]] == row["y"]) / evidence
        )
        assert row["y_probability"] == pytest.approx(exact, abs=0.01)
        assert exact >= 0.5


def test_heavy_and_skewed_tails_get_their_own_intervals(compiled):
    rows = [
        {"kind": 0, "a": 1.0, "b": 1.0, "c": 1.0, "d": 6.0},
        {"kind": 0} | dict.fromkeys("abcd"),
    ]
    [row] = gramc.run(compiled(TAILS), rows).forecasts
    exact = {
        "a": stats.cauchy(3, 2),
        "b": stats.expon(scale=2),
        "c": stats.lognorm(1),
        "d": stats.t(3, 5, math.sqrt(2.5 / 1.5)),
    }
    for name, distribution in exact.items():
        assert interval(row, name) == pytest.approx(
            distribution.ppf([0.025, 0.5, 0.975]), rel=0.03, abs=0.01
        )


def test_a_cell_informs_the_rest_of_its_row(compiled):
    rows = [
        {"t": 0, "x": 1.0, "y": 3.0},
        {"t": 1, "x": None, "y": 2.0},
        {"t": 2, "x": None, "y": None},
    ]
    result = gramc.run(compiled(PAIRS), rows)
    whole = stats.norm(0, 2).logpdf(1.0) + stats.norm(1.0).logpdf(3.0)
    densities = [whole, stats.norm(0, 5**0.5).logpdf(2.0)]
    assert [row["log_density"] for row in result.scores[:2]] == pytest.approx(densities, abs=1e-3)
    assert result.log_evidence == pytest.approx(sum(densities), abs=1e-3)
    filled, ahead = result.forecasts
    assert interval(filled, "x") == pytest.approx(
        stats.norm(1.6, 0.8**0.5).ppf([0.025, 0.5, 0.975]), abs=0.02
    )
    assert interval(filled) == (2.0, 2.0, 2.0)
    assert interval(ahead) == pytest.approx((-Z * 5**0.5, 0, Z * 5**0.5), abs=0.05)


def test_a_process_takes_in_the_blank_that_it_is_read_through(compiled):
    """The steps are jointly Student's t, and the two across the gap count as their sum."""
    score = gramc.score(compiled(LEVEL), series([0.5, None, 2.0, 1.5]), hypothesis="")
    exact = stats.multivariate_t(shape=np.diag([1, 2, 1]) / 2, df=4).logpdf([0.5, 1.5, -0.5])
    assert score.log_likelihood == pytest.approx(exact, abs=0.01)


def test_a_gaussian_process_fills_a_gap_from_both_sides(compiled):
    text = """import gaussian_process
    data { t: Int, y: Real }
    model {
      f ~ gaussian_process(|p, q| exp(-(p - q)^2 / 8), 0.01)
      for row in data { observe row.y ~ f(real(row.t)) }
    }"""
    values, known = [0.1, 0.7, None, 1.4, 1.1], [0, 1, 3, 4]
    covariance = np.exp(-(np.subtract.outer(range(5), range(5)) ** 2) / 8) + 0.01 * np.eye(5)
    gain = np.linalg.solve(covariance[np.ix_(known, known)], covariance[known, 2])
    mean, sd = gain @ [values[t] for t in known], math.sqrt(1.01 - gain @ covariance[known, 2])
    [row] = gramc.run(compiled(text), series(values), at="last").forecasts
    assert interval(row) == pytest.approx((mean - Z * sd, mean, mean + Z * sd))


def test_repeats_mix_their_forecasts(compiled):
    result = gramc.run(compiled(WALK), series([0.5, 2.0]), ahead=2, repeat=3)
    assert interval(result.forecasts[1]) == pytest.approx(
        (2 - Z * 2**0.5, 2, 2 + Z * 2**0.5), abs=0.03
    )


def test_the_prior_alone_makes_no_forecast(compiled):
    result = gramc.run(compiled(WALK), series([None, None]))
    assert not result.forecasts
    assert "prior alone" in str(result)


def test_dots_ahead_grow_less_certain():
    points = [{"x": i + 0.1 * math.sin(5 * i), "y": 0.1 * math.cos(7 * i)} for i in range(10)]
    forecasts = gramc.run("lot", points, ahead=5, steps=2000).forecasts
    widths = [row["y_high"] - row["y_low"] for row in forecasts]
    assert widths == sorted(widths)
    assert widths[-1] > 1.8 * widths[0]


def walk(step, kind="Real", first="0.0"):
    """`step` is the distribution of a value, given `last`."""
    loop = f"for row in data {{ observe row.y ~ {step}; last = row.y }}"
    return f"data {{ t: Int, y: {kind} }}\nmodel {{\n  var last = {first}\n  {loop}\n}}"


def log_likelihood(grammar, values):
    return gramc.score(grammar, series(values), hypothesis="").log_likelihood


def filled(grammar, values, **options):
    return gramc.run(grammar, series(values), steps=2, particles=2, **options)


@pytest.mark.parametrize(("blanks", "end"), [(1, 20), (2, 10), (5, 10), (30, -25)])
def test_a_gap_before_a_surprise_is_a_brownian_bridge(compiled, blanks, end):
    values, steps = [0, *[None] * blanks, end], blanks + 1
    expected = stats.norm.logpdf(0) + stats.norm.logpdf(end, 0, steps**0.5)
    assert log_likelihood(compiled(WALK), values) == pytest.approx(expected, abs=0.1)
    for step, row in enumerate(filled(compiled(WALK), values).forecasts, 1):
        mean, sd = end * step / steps, (step * (steps - step) / steps) ** 0.5
        assert interval(row) == pytest.approx((mean - Z * sd, mean, mean + Z * sd), abs=0.25 * sd)


def test_a_heavy_tailed_jump_may_come_before_the_blank_or_after_it(compiled):
    grammar = compiled(walk("cauchy(last, 1)"))
    expected = stats.cauchy.logpdf(0) + stats.cauchy.logpdf(300, 0, 2)
    assert log_likelihood(grammar, [0, None, 300]) == pytest.approx(expected, abs=0.05)
    low, _, high = interval(filled(grammar, [0, None, 300]).forecasts[0])
    assert low + high == pytest.approx(300, abs=1)


def test_the_only_way_through_a_gap_is_found(compiled):
    grammar = compiled(walk("uniform(last - 1, last + 1)"))
    expected = math.log(0.5 * 0.2**2 / 16)  # the tail of a sum of three uniforms
    assert log_likelihood(grammar, [0, None, None, 2.8]) == pytest.approx(expected, abs=0.15)


def test_a_gap_may_be_pinned_down_by_rows_after_the_next_gap(compiled):
    grammar = compiled("""data { t: Int, y: Real }
model {
  var earlier: List<Real> = []
  for row in data {
    observe row.y ~ if row.t < 4 { normal(0, 10) } else { normal(earlier[row.t - 4], 0.1) }
    earlier = append(earlier, row.y)
  }
}""")
    values, wide = [1, None, 3, None, 1, 15, 3, -8], math.hypot(10, 0.1)
    expected = sum(stats.norm.logpdf([1, 3, 0, 0, 15, -8], 0, [10, 10, 0.1, 0.1, wide, wide]))
    assert log_likelihood(grammar, values) == pytest.approx(expected, abs=0.1)


def test_ways_that_differ_from_path_to_path_are_all_listed(compiled):
    grammar = compiled(walk("binomial(last, 0.9)", "Int", "5"))
    expected = 5 * math.log(0.9) + stats.binom.logpmf(2, 5, 0.9**3)
    assert log_likelihood(grammar, [5, None, None, 2]) == pytest.approx(expected, abs=1e-6)


def test_a_rare_switch_may_come_anywhere_in_a_gap(compiled):
    grammar = compiled(walk("noisy(last, 0.001, uniform_int(0, 2))", "Int", "0"))
    values = [0, *[None] * 6, 2]
    step = 0.999 * np.eye(3) + 0.001 / 3
    expected = math.log(step[0, 0] * np.linalg.matrix_power(step, 7)[0, 2])
    assert log_likelihood(grammar, values) == pytest.approx(expected, abs=0.2)
    rows = filled(grammar, values).forecasts
    assert [row["y"] for row in rows] == [0, 0, 0, 2, 2, 2]
    assert rows[0]["y_probability"] == pytest.approx(6 / 7, abs=0.01)


def test_a_gap_too_hard_to_sum_over_is_reported(compiled):
    grammar = compiled(walk("one_of([last - 1, last + 1])", "Int", "0"))
    score = gramc.score(grammar, series([1, *[None] * 39, 19]), hypothesis="")
    assert "paths" in score.reasons["data"]


def test_a_blank_that_its_own_row_pins_down(compiled):
    grammar = compiled(PAIRS.replace("normal(0, 2)", "normal(0, 1000)"))
    result = gramc.run(grammar, [{"t": 0, "x": None, "y": 300.0}], steps=2, particles=2)
    assert result.scores[0]["log_density"] == pytest.approx(
        stats.norm.logpdf(300, 0, 1000), abs=0.05
    )
    assert interval(result.forecasts[0], "x") == pytest.approx((300 - Z, 300, 300 + Z), abs=0.05)


def test_paths_on_which_a_distribution_is_undefined_spoil_no_others(compiled):
    grammar = compiled(walk("normal(last, 0.05 * last)", first="100.0"))
    rows = filled(grammar, [100, 101], ahead=3).forecasts
    assert interval(rows[0]) == pytest.approx((101 - 5.05 * Z, 101, 101 + 5.05 * Z), abs=0.3)
    scores = filled(grammar, [100, 101, 103, 102], at="1").scores
    assert all(-4 < row["log_density"] < -2 for row in scores)


def test_a_refuted_hypothesis_does_not_forecast_where_the_posterior_fails(compiled):
    grammar = compiled("""data { t: Int, y: Real }
grammar E(t: Int) -> Real { 1: flat = 2.0; 1: root = sqrt(9.0 - t) }
model { h ~ E; for row in data { observe row.y ~ normal(h(row.t), 0.1) } }""")
    result = gramc.run(grammar, series([(9 - t) ** 0.5 for t in range(9)]), ahead=2, steps=20)
    assert [row["y"] for row in result.forecasts] == [pytest.approx(0, abs=0.01), None]
    assert "unforecast" in result.summaries["data"]["warnings"]
