"""`robust_series` in a user's own model, against dense linear algebra."""

import math

import numpy as np
import pytest
from gaussian_processes import robust_reference
from gaussian_processes.early_stops import assert_same_chains
from language.harness import Bound
from scipy import stats

WALK = """
import robust_series
data { t: Real, y: Real }
param on_logs = false
param is_steady = true
param freedom = 3.0
grammar Kernel(p: Real, q: Real) -> Real {
  1: Walk(size ~ uniform(0, 1)) = 2 + size * min(p, q) + 0.01 * p * q + 0.3 * exp(-abs(p - q))
}
model {
  kernel ~ Kernel; noise ~ uniform(0, 1)
  f ~ robust_series(kernel, noise, freedom, 0.7, scale = 0.1, on_logs = on_logs,
                    is_steady = is_steady)
  for row in data { observe row.y ~ f(row.t, mean = 5) }
}
"""
HYPOTHESIS = "kernel = Walk(0.2); noise = 0.05"


def kernel(p, q):
    return 2 + 0.2 * np.minimum(p, q) + 0.01 * p * q + 0.3 * np.exp(-abs(p - q))


MODEL = (kernel, 0.05, 3.0, 0.7)


@pytest.fixture(scope="module")
def walk():
    return Bound(WALK)


def series(count, spacing="calendar"):
    """Shuffled, with outliers and a shift. A calendar's times have gaps and repeats."""
    random = np.random.default_rng(count)
    steps = random.choice([0.0, 1, 1, 1, 2], count)
    times = 3 + (steps if spacing == "calendar" else random.exponential(1, count)).cumsum()
    values = random.normal(0, 0.5, count).cumsum() / 2 + 6 * (np.arange(count) > count // 2)
    values[2::11] += 8
    order = random.permutation(count)
    return times[order], values[order]


def bound(walk, times, values, **params):
    cells = 5 * np.exp(0.1 * values) if params.get("on_logs") else 5 + 0.1 * values
    rows = list(zip(times.tolist(), cells.tolist(), strict=True))
    return walk.bind(rows, params=params), cells


@pytest.mark.parametrize("count", [1, 2, 7, 8, 9, 15, 16, 17, 24, 29, 64, 150])
@pytest.mark.parametrize("spacing", ["calendar", "irregular"])
def test_the_marginal_is_the_product_of_the_predictions(walk, count, spacing):
    times, values = series(count, spacing)
    expected = robust_reference.log_density(*MODEL, times, values) - count * math.log(0.1)
    for is_steady in (False, True):
        model, _ = bound(walk, times, values, is_steady=is_steady)
        assert model.score(HYPOTHESIS)[1] == pytest.approx(expected, rel=1e-9, abs=1e-9)
    model, cells = bound(walk, times, values, on_logs=True)
    assert model.score(HYPOTHESIS)[1] == pytest.approx(expected - np.log(cells).sum(), rel=1e-9)


def test_the_table_of_lags_follows_the_amount_of_data(walk):
    times, values = series(60)
    model, _ = bound(walk, times, values)
    for count in (60, 33, 60, 59):
        expected = robust_reference.log_density(*MODEL, times[:count], values[:count])
        found = model.score(HYPOTHESIS, trials=count)[1]
        assert found == pytest.approx(expected - count * math.log(0.1), rel=1e-9)


def test_with_infinite_freedom_it_is_a_gaussian_process(walk):
    times, values = series(40)
    model, cells = bound(walk, times, values, freedom=math.inf)
    covariance = 0.01 * (kernel(times[:, None], times) + 0.05 * np.eye(40))
    expected = stats.multivariate_normal(np.full(40, 5), covariance).logpdf(cells)
    assert model.score(HYPOTHESIS)[1] == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("known", [1, 7, 8, 16, 37])
@pytest.mark.parametrize("on_logs", [False, True])
def test_a_row_at_any_time_is_predicted_from_the_known_rows(walk, known, on_logs):
    times, values = series(known + 12)
    model, cells = bound(walk, times, values, on_logs=on_logs)
    found = list(model.predict(HYPOTHESIS, known).values())
    for each, time, value, cell in zip(
        found, times[known:], values[known:], cells[known:], strict=True
    ):
        expected = robust_reference.predictive(*MODEL, times[:known], values[:known], time)
        middle, jacobian = 0.1 * expected.median(), 0.1 * (cell if on_logs else 1)
        median = 5 * math.exp(middle) if on_logs else 5 + middle
        assert each.components[0][1] == pytest.approx(median, rel=1e-9)
        assert each.log_density == pytest.approx(expected.logpdf(value) - math.log(jacobian))


def test_simulated_values_follow_the_predictions(walk):
    times = np.arange(1.0, 11)
    machine = bound(walk, times, 0 * times, on_logs=True)[0].machine
    hypothesis, ranks = machine.notation.parse(HYPOTHESIS), []
    for seed in range(200):
        cells = [y for _, y in machine.predictor.simulate(hypothesis, seed << 32)]
        values = np.log(np.divide(cells, 5)) / 0.1
        last = robust_reference.predictive(*MODEL, times[:-1], values[:-1], times[-1])
        ranks.append(last.cdf(values[-1]))
    assert stats.kstest(ranks, "uniform").pvalue > 0.001


@pytest.mark.parametrize("on_logs", [False, True])
def test_stopping_part_way_changes_no_chain(walk, on_logs):
    assert_same_chains(lambda: bound(walk, *series(60), on_logs=on_logs)[0], 60)


@pytest.mark.parametrize("cell", [0.0, -1.0])
def test_a_value_without_a_logarithm_is_impossible_on_logs(walk, cell):
    walk.bind([(1.0, 4.0), (2.0, cell)], params={"on_logs": True})
    assert walk.score(HYPOTHESIS)[1] == -math.inf
    assert [each.log_density for each in walk.predict(HYPOTHESIS, 1).values()] == [-math.inf]
