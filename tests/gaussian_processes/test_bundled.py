"""`gp_structure`, `gp_single`, `ridge` and `timeseries`."""

import functools
import itertools
import math
import re
from statistics import NormalDist

import numpy as np
import pytest
from scipy.stats import multivariate_normal

import gramc

NAMES = ("gp_structure", "gp_single", "ridge", "timeseries")
QUICK = {"particles": 6, "steps": 30, "threads": 1}
WAVE = [math.sin(i) + 0.3 * i for i in range(10)]

compiled = functools.cache(gramc.compile)


def changepoint(axis, location, before, after):
    def kernel(a, b):
        p, q = ((1 + math.tanh((location - point[axis]) / 0.001)) / 2 for point in (a, b))
        return p * q * before(a, b) + (1 - p) * (1 - q) * after(a, b)

    return kernel


# A printed kernel is a Python expression in these names, whose value is a function of two inputs.
KERNELS = {
    "t": 0,
    "x": 1,
    "y": 2,
    "Constant": lambda value: lambda a, b: value,
    "Linear": lambda i, zero: lambda a, b: (a[i] - zero) * (b[i] - zero),
    "RBF": lambda i, scale: lambda a, b: math.exp(-((a[i] - b[i]) ** 2) / 2 / scale),
    "Periodic": lambda i, period, scale: (
        lambda a, b: math.exp(-(math.sin(math.tau * (a[i] - b[i]) / period) ** 2) / scale)
    ),
    "Sum": lambda f, g: lambda a, b: f(a, b) + g(a, b),
    "Product": lambda f, g: lambda a, b: f(a, b) * g(a, b),
    "Changepoint": changepoint,
}


def inputs_of(points):
    """The time and the previous point, for each point after the first."""
    return np.column_stack([np.arange(len(points) - 1) / 19, points[:-1]])


def data_for(name, values, months=None):
    if name != "timeseries":
        return [{"x": value, "y": -value} for value in values]
    dates = (f"{2000 + month // 12}-{month % 12 + 1:02}-01" for month in months or range(99))
    return [{"date": date, "value": value} for date, value in zip(dates, values, strict=False)]


def means(name, values, **settings):
    """The predictive mean of the first field, by row."""
    result = gramc.run(compiled(name), data_for(name, values), **QUICK | settings)
    field = "predicted_value" if name == "timeseries" else "predicted_x"
    return {row["row"]: row[field] for row in result.scores if row[field] is not None}


@pytest.mark.parametrize("name", ["gp_structure", "gp_single"])
def test_draws_from_the_prior_score_as_they_do_in_scipy(name):
    points = np.random.default_rng(0).random((20, 2))
    rows = [{"x": x, "y": y} for x, y in points.tolist()]
    for draw in gramc.sample(compiled(name), n=25, seed=1):
        text = draw["hypothesis"]
        found = gramc.score(compiled(name), rows, hypothesis=text, params={"rescale": False})
        parts = (part.split(" = ") for part in text.split("; "))
        unknowns = {name: eval(value, dict(KERNELS)) for name, value in parts}
        inputs, expected = inputs_of(points), 0
        for axis, values in zip("xy", points[1:].T, strict=True):
            kernel, noise = unknowns[f"kernel_{axis}"], unknowns[f"noise_{axis}"]
            covariance = np.array([[kernel(a, b) for b in inputs] for a in inputs])
            expected += multivariate_normal(cov=covariance + noise * np.eye(19)).logpdf(values)
        assert found.log_likelihood == pytest.approx(expected, rel=1e-8)


@pytest.mark.parametrize(
    ("kernel", "chance"),
    [
        ("RBF(t, 0.5)", 0.175 / 3),
        ("Sum(Constant(0.5), Constant(0.5))", 0.1 * 0.2**2),
        ("Changepoint(x, 0.5, Constant(0.5), Constant(0.5))", 0.1 / 3 * 0.2**2),
    ],
)
def test_the_root_has_the_papers_weights(kernel, chance):
    text = f"kernel_x = {kernel}; kernel_y = Constant(0.5); noise_x = 0.01; noise_y = 0.01"
    found = gramc.score(compiled("gp_structure"), data_for("", WAVE), hypothesis=text)
    noise_density = 1 / (0.01 * math.log(1e4))
    assert found.log_prior == pytest.approx(math.log(chance * 0.175 * noise_density**2))


@pytest.mark.parametrize(("from_first", "mean", "sd"), [(False, 20, 0.5), (True, 1, 2)])
def test_a_process_predicts_the_way_from_the_previous_point_or_the_first(from_first, mean, sd):
    text = "kernel_x = Constant(0.0); kernel_y = Constant(0.0); noise_x = 0.01; noise_y = 0.01"
    rows = [{"x": x, "y": y} for x, y in [(1, 1), (4, 5), (20, 0), (0, 0)]]
    params = {"from_first": from_first}
    last = gramc.score(compiled("gp_single"), rows, hypothesis=text, params=params).predictions[-1]
    assert (last["x"], last["x_sd"]) == pytest.approx((mean, sd))


RIDGE = "lambda_x = 0.5; precision_x = 20; lambda_y = 2; precision_y = 5"


@pytest.mark.parametrize("degree", [1, 2, 3])
def test_ridge_is_a_regression_on_every_product_of_the_inputs(degree):
    points = np.random.default_rng(degree).random((15, 2))
    factors = [np.ones(14), *inputs_of(points).T]
    products = itertools.combinations_with_replacement(factors, degree)
    features = np.array([np.prod(each, axis=0) for each in products])
    expected = sum(
        multivariate_normal(cov=features.T @ features / penalty + np.eye(14) / precision).logpdf(y)
        for y, penalty, precision in zip(points[1:].T, (0.5, 2), (20, 5), strict=True)
    )
    rows, params = [{"x": x, "y": y} for x, y in points], {"rescale": False, "degree": degree}
    found = gramc.score(compiled("ridge"), rows, hypothesis=RIDGE, params=params)
    assert found.log_likelihood == pytest.approx(expected, rel=1e-9)


def test_ridge_refuses_another_degree():
    with pytest.raises(gramc.GramcError, match="1, 2 or 3"):
        gramc.score(compiled("ridge"), data_for("", WAVE), hypothesis=RIDGE, params={"degree": 4})


@pytest.mark.parametrize("name", NAMES)
def test_the_seed_settles_the_result_on_any_threads(name):
    assert means(name, WAVE) == means(name, WAVE, threads=2) != means(name, WAVE, seed=1)


@pytest.mark.parametrize("name", NAMES)
def test_later_points_change_no_prediction(name):
    before, after = means(name, WAVE), means(name, [*WAVE[:6], 50.0, -70.0, 3.0, 4.0])
    assert [before[row] for row in range(1, 7)] == [after[row] for row in range(1, 7)]
    assert before[7] != after[7]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(("factor", "shift"), [(250, -40), (1e12, 3e12), (1e-12, 0)])
def test_rescaling_the_data_rescales_the_predictions(name, factor, shift):
    # On logs, zero is a fixed point.
    params = {"growth": 0} if name == "timeseries" and shift else {}

    def is_rescaled(**settings):
        settings["params"] = params
        moved = means(name, [factor * value + shift for value in WAVE], **settings)
        restored = {row: (mean - shift) / factor for row, mean in moved.items()}
        return restored == pytest.approx(means(name, WAVE, **settings), abs=1e-5)

    draws = gramc.sample(compiled(name), n=30, params=params)
    assert is_rescaled(pool=[row["hypothesis"] for row in draws])
    # A whole run may meet two hypotheses that tie, and then rounding picks between them.
    assert any(is_rescaled(seed=seed) for seed in range(4))


@pytest.mark.parametrize("factor", [250, 1e12, 1e-12])
def test_on_logs_the_predictions_follow_a_change_of_unit(factor):
    draws = gramc.sample(compiled("timeseries"), n=60, seed=1)
    pool = [row["hypothesis"] for row in draws if row["hypothesis"].endswith("on logs")]
    moved = means("timeseries", [factor * (1 + value) for value in WAVE], pool=pool)
    restored = {row: mean / factor for row, mean in moved.items()}
    assert restored == pytest.approx(means("timeseries", [1 + y for y in WAVE], pool=pool))


@pytest.mark.parametrize("name", NAMES)
def test_a_constant_series_is_predicted_to_go_on(name):
    assert means(name, [0.1] * 6, ahead=2) == pytest.approx(dict.fromkeys(range(1, 8), 0.1))


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    "values",
    [[3.0, 4.0], [3.0, 3.0, 3.0, 4.0, 4.0], [3.0, 4.0] * 5, [1e12 + value for value in WAVE]],
    ids=["two rows", "a late start", "repeated points", "far from zero"],
)
def test_awkward_data_gives_finite_forecasts_nearby(name, values):
    result = gramc.run(compiled(name), data_for(name, values), ahead=1, **QUICK)
    [forecast], field = result.forecasts, "value" if name == "timeseries" else "x"
    assert -math.inf < forecast[f"{field}_low"] < forecast[f"{field}_high"] < math.inf
    assert abs(forecast[field] - values[-1]) < 5
    assert math.isfinite(result.log_evidence)


def test_repeated_dates_are_averaged():
    rows = data_for("timeseries", [9.0, 11.0] * 6 + [None], months=[0] * 13)
    [forecast] = gramc.run(compiled("timeseries"), rows, **QUICK).forecasts
    assert forecast["value"] == pytest.approx(10, abs=0.1)  # on logs, the mean is geometric
    assert 6 < forecast["value_low"] < 9 < 11 < forecast["value_high"] < 14
    pool = ["kernel = Smooth(1.0 sd, over 3.0 months); noise = 0.9"]
    [forecast] = gramc.run(compiled("timeseries"), rows, pool=pool).forecasts
    assert forecast["value"] == pytest.approx(10)


def test_timeseries_finds_the_year_and_forecasts_by_the_calendar():
    truth = [100 + month + 20 * math.sin(2 * math.pi * month / 12) for month in range(54)]
    values = (truth[:48] + np.random.default_rng(0).normal(0, 1, 48)).tolist()
    result = gramc.run(compiled("timeseries"), data_for("timeseries", values), ahead=6, steps=300)
    periods = re.findall(r"period ([\d.]+) months", result.best())
    assert any(abs(float(period) - 12) < 0.2 for period in periods)
    assert [str(row["date"])[:10] for row in result.forecasts] == [
        f"2004-{month:02}-01" for month in range(1, 7)
    ]
    assert "95% intervals" in str(result)
    for row, value in zip(result.forecasts, truth[48:], strict=True):
        assert value - 10 < row["value_low"] < value < row["value_high"] < value + 10


def test_an_interval_is_that_of_the_whole_mixture():
    pool = [f"kernel = Rough(1.0 sd, over {n}.0 months); noise = 0.{n}" for n in (2, 3, 6)]
    result = gramc.run(compiled("timeseries"), data_for("timeseries", WAVE), ahead=6, pool=pool)
    for row in result.forecasts:
        lines = [line for line in result.predictions if line["row"] == row["row"]]
        parts = [(line["weight"], NormalDist(line["value"], line["value_sd"])) for line in lines]
        for end, share in (("value_low", 0.025), ("value_high", 0.975)):
            below = sum(w * part.cdf(row[end]) for w, part in parts)
            assert below == pytest.approx(share, abs=1e-4)
