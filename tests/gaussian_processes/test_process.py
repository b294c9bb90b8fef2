"""`gaussian_process` in users' own models, against dense linear algebra."""

import math

import numpy as np
import pytest
from gaussian_processes.early_stops import assert_same_chains
from language.harness import Bound
from scipy.stats import multivariate_normal

from gramc import GramcError
from gramc.runtime.task import BLANK

# The kernel reads an unknown of the model, which is no part of its expression.
CURVE = """
import gaussian_process
data { t: Real, y: Real }
grammar Kernel(p: Real, q: Real) -> Real {
  4: RBF(length ~ uniform(0, 2)) = height * exp(-0.5 * ((p - q) / length)^2)
  1: Negative                    = -height
  1: Sum(a: Kernel, b: Kernel)   = a + b
}
param scale = 1.0
param offset = 0.0
model {
  kernel ~ Kernel; height ~ uniform(0, 3); noise ~ uniform(0, 1)
  f ~ gaussian_process(kernel, noise, scale)
  for row in data { observe row.y ~ f(row.t, mean = offset) }
}
"""
HYPOTHESIS = "kernel = RBF(0.7); height = 2.0; noise = 0.05"


@pytest.fixture(scope="module")
def curve():
    return Bound(CURVE)


def covariance(times, height=2.0, noise=0.05):
    gaps = np.subtract.outer(times, times)
    return height * np.exp(-0.5 * (gaps / 0.7) ** 2) + noise * np.eye(len(times))


def wave(count):
    random = np.random.default_rng(count)
    times = random.uniform(0, 10, count)
    return times, np.sin(times) + random.normal(0, 0.2, count)


def rows_of(*columns):
    return list(zip(*(np.asarray(column).tolist() for column in columns), strict=True))


@pytest.mark.parametrize("count", [*range(1, 19), 31, 32, 33, 70, 150])
def test_the_marginal_is_a_multivariate_normal(curve, count):
    times, values = wave(count)
    curve.bind(rows_of(times, values), params={"scale": 3.0, "offset": 0.5})
    expected = multivariate_normal(np.full(count, 0.5), 9 * covariance(times)).logpdf(values)
    assert curve.score(HYPOTHESIS)[1] == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize("known", [0, 1, 7, 8, 9, 16, 37])
def test_every_step_ahead_is_conditioned_on_the_known_rows_alone(curve, known):
    times, values = wave(known + 10)
    curve.bind(rows_of(times, values), params={"scale": 3.0, "offset": 0.5})
    whole = 9 * covariance(times)
    weights = np.linalg.solve(whole[:known, :known], whole[:known, known:]).T
    means = 0.5 + weights @ (values[:known] - 0.5)
    sds = np.sqrt(np.diag(whole[known:, known:] - weights @ whole[:known, known:]))
    found = [each.components[0][1:] for each in curve.predict(HYPOTHESIS, known).values()]
    np.testing.assert_allclose(found, np.transpose([means, sds]), rtol=1e-9)


def test_blank_cells_are_integrated_out(curve):
    times, values = wave(30)
    blank = [0, 7, 9, 10, 18, 29]
    rows = [(t, BLANK if at in blank else y) for at, (t, y) in enumerate(rows_of(times, values))]
    times, values = np.delete(times, blank), np.delete(values, blank)
    expected = multivariate_normal(cov=covariance(times)).logpdf(values)
    assert curve.bind(rows).score(HYPOTHESIS)[1] == pytest.approx(expected, rel=1e-10)


def test_simulated_values_have_the_kernels_covariance(curve):
    times, draws = np.linspace(0, 3, 11), 3000
    machine = curve.bind(rows_of(times, 0 * times)).machine
    hypothesis = machine.notation.parse(HYPOTHESIS)
    values = [
        [y for _, y in machine.predictor.simulate(hypothesis, seed << 32)] for seed in range(draws)
    ]
    white = np.linalg.solve(np.linalg.cholesky(covariance(times)), np.transpose(values))
    assert abs(white @ white.T / draws - np.eye(len(times))).max() < 5 * math.sqrt(2 / draws)


def test_a_remembered_marginal_is_not_used_once_any_unknown_changes(curve):
    times, values = wave(12)
    curve.bind(rows_of(times, values))
    for height, noise in [(2.0, 0.05), (1.0, 0.05), (1.0, 0.3), (2.0, 0.05)]:
        expected = multivariate_normal(cov=covariance(times, height, noise)).logpdf(values)
        found = curve.score(f"kernel = RBF(0.7); height = {height}; noise = {noise}")[1]
        assert found == pytest.approx(expected, rel=1e-10)


def test_stopping_part_way_through_the_factor_changes_no_chain(curve):
    assert_same_chains(lambda: curve.bind(rows_of(*wave(60))), 60)


@pytest.mark.parametrize(
    "hypothesis",
    ["kernel = Negative; height = 0.01; noise = 0.5", "kernel = RBF(0.0); height = 1; noise = 0.5"],
)
def test_what_is_no_covariance_is_impossible(curve, hypothesis):
    assert curve.bind(rows_of(*wave(3))).score(hypothesis)[1] == -math.inf


def test_too_many_rows_are_refused_before_any_is_scored(curve):
    with pytest.raises(GramcError, match="at most 2,000 observations"):
        curve.bind(rows_of(*wave(2001))).score(HYPOTHESIS, trials=1)


def test_a_closure_over_strings_with_many_observations_in_a_row():
    text = """
    import gaussian_process
    data { words: List<String>, ratings: List<Real> }
    fn shared_letters(p: String, q: String) = sum(p, |letter| count(q, letter))
    model {
      f ~ gaussian_process(|p: String, q| 0.5 * shared_letters(p, q), noise = 0.2)
      for row in data {
        for (word, rating) in zip(row.words, row.ratings) { observe rating ~ f(word ++ "!") }
      }
    }
    """
    random = np.random.default_rng(0)
    words = ["".join(random.choice(list("abcd"), 3)) for _ in range(21)]
    ratings = random.normal(size=21).tolist()
    rows = [(tuple(words[at : at + 7]), tuple(ratings[at : at + 7])) for at in (0, 7, 14)]
    counts = np.array([[1, *map(word.count, "abcd")] for word in words])
    expected = multivariate_normal(cov=0.5 * counts @ counts.T + 0.2 * np.eye(21)).logpdf(ratings)
    assert Bound(text, rows).score()[1] == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize(
    ("kernel", "complaint"),
    [("|p, q| p * q * level", "reads `level`, which changes"), ("2.0", "expected a function")],
)
def test_a_kernel_is_one_fixed_function(kernel, complaint):
    text = f"""
    import gaussian_process
    data {{ t: Real, y: Real }}
    state level = 1.0
    model {{
      f ~ gaussian_process({kernel}, 0.1)
      for row in data {{ observe row.y ~ f(row.t); level += 1 }}
    }}
    """
    with pytest.raises(GramcError, match=complaint) as caught:
        Bound(text)
    assert "test.gram" in str(caught.value)
