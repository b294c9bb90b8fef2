"""The standard distributions against scipy, and the integrated noise against integration."""

import itertools
import math
from collections import Counter

import numpy as np
import pytest
from language.harness import Bound
from pytest import approx
from scipy import integrate, stats

from gramc.runtime.task import BLANK

# Each is called with the columns `a` and `b`, so that one compile serves every case.
CONTINUOUS = {
    "normal(a, b)": (stats.norm, [(1, 2)]),
    "student_t(a, 1, b)": (lambda a, b: stats.t(a, 1, b), [(5, 2), (0.7, 1)]),
    "cauchy(a, b)": (stats.cauchy, [(-1, 3)]),
    "uniform(a, b)": (lambda a, b: stats.uniform(a, b - a), [(-1, 4)]),
    "log_uniform(a, b)": (stats.loguniform, [(0.1, 30)]),
    "log_normal(a, b)": (lambda a, b: stats.lognorm(b, scale=math.exp(a)), [(0.5, 0.8)]),
    "exponential(a)": (lambda a, b: stats.expon(scale=a), [(3, 0)]),
    "gamma(a, b)": (lambda a, b: stats.gamma(a, scale=b), [(0.3, 2), (1, 1), (40, 0.5)]),
    "beta(a, b)": (stats.beta, [(0.5, 0.7), (8, 3)]),
}
DISCRETE = {
    "uniform_int(int(a), int(b))": (lambda a, b: stats.randint(a, b + 1), [(-2, 6)]),
    "geometric(a)": (lambda a, b: stats.geom(a, loc=-1), [(0.2, 0)]),
    "poisson(a)": (lambda a, b: stats.poisson(a), [(0.6, 0), (7, 0), (900, 0)]),
    "binomial(int(a), b)": (stats.binom, [(6, 0.3), (1000, 0.9)]),
    "weighted(0..<int(a), |k| k + 1)": (lambda a, b: stats.betabinom(a - 1, 2, 1), [(5, 0)]),
}
DRAWS = 4000


def cases(table):
    return [(call, numbers) for call, (_, settings) in table.items() for numbers in settings]


def bound_to(table, kind, call, numbers, values):
    arms = "\n".join(f"{n} => observe row.value ~ {each}" for n, each in enumerate(table))
    text = f"""data {{ which: Int, a: Real, b: Real, value: {kind} }}
    model {{ for row in data {{ let (a, b) = (row.a, row.b); match row.which {{ {arms} }} }} }}"""
    return Bound(text, [(list(table).index(call), *numbers, value) for value in values])


def draws(*case):
    return np.array(
        [row[-1] for row in bound_to(*case, [BLANK] * DRAWS).machine.predictor.simulate(b"", 7)]
    )


@pytest.mark.parametrize(("call", "numbers"), cases(CONTINUOUS))
def test_continuous(call, numbers):
    exact = CONTINUOUS[call][0](*numbers)
    values = [*exact.ppf([0.001, 0.3, 0.9]), -7.0, 55.0]
    found = list(bound_to(CONTINUOUS, "Real", call, numbers, values).predict().values())
    assert [each.log_density for each in found] == approx(list(exact.logpdf(values)))
    if not call.startswith(("student_t", "cauchy")):
        assert found[0].components[0] == approx((1, exact.mean(), exact.std()))
    assert stats.kstest(draws(CONTINUOUS, "Real", call, numbers), exact.cdf).pvalue > 1e-3


@pytest.mark.parametrize(("call", "numbers"), cases(DISCRETE))
def test_discrete(call, numbers):
    exact = DISCRETE[call][0](*numbers)
    values = [*map(int, exact.ppf([0.001, 0.3, 0.9])), -7, 1001]
    found = list(bound_to(DISCRETE, "Int", call, numbers, values).predict().values())
    assert [each.log_density for each in found] == approx(list(exact.logpmf(values)))
    chances, listed, _ = zip(*found[0].components, strict=True)
    assert chances == approx(list(exact.pmf(listed)))
    assert sum(chances) == approx(1)
    # Spreading each draw evenly over its step of the distribution function makes it uniform.
    drawn = draws(DISCRETE, "Int", call, numbers)
    spread = exact.cdf(drawn) - np.random.default_rng(0).random(DRAWS) * exact.pmf(drawn)
    assert stats.kstest(spread, "uniform").pvalue > 1e-3


@pytest.mark.parametrize(
    ("table", "call", "numbers"),
    [
        (CONTINUOUS, "normal(a, b)", (0, -1)),
        (CONTINUOUS, "uniform(a, b)", (2, 0)),
        (CONTINUOUS, "exponential(a)", (0, 0)),
        (CONTINUOUS, "gamma(a, b)", (-1, 1)),
        (CONTINUOUS, "student_t(a, 1, b)", (0, 1)),
        (DISCRETE, "geometric(a)", (1.5, 0)),
        (DISCRETE, "poisson(a)", (-1, 0)),
        (DISCRETE, "binomial(int(a), b)", (3, 2)),
    ],
)
def test_parameters_out_of_range_are_impossible(table, call, numbers):
    kind = "Real" if table is CONTINUOUS else "Int"
    assert bound_to(table, kind, call, numbers, [1]).score()[1] == -math.inf


NOISES = """
data { text: String, guess: Int, member: Int, mixed: Int, blended: Int }
model { for row in data {
  observe row.text ~ edit_noise("ab", 0.3, "ab")
  observe row.guess ~ noisy(2, 0.4, one_of([1, 2, 2, 3]))
  observe row.member ~ size_principle(interval(1, 2), interval(1, 4), 0.2)
  observe row.mixed ~ mix([(1, 0.25), (3, 0.75)], |top| uniform_int(1, top))
  observe row.blended ~ blend(exactly(1), 0.3, uniform_int(1, 3))
} }
"""


def edit_chance(text):
    keeping = {"ab": 0.7, "a": 0.3 * 0.7, "": 0.3**2}
    return sum(
        p * 0.15 ** len(text[len(k) :]) * 0.7 for k, p in keeping.items() if text.startswith(k)
    )


def test_noise_models_score_and_draw_as_defined():
    texts = ["".join(t) for n in range(4) for t in itertools.product("ab", repeat=n)]
    exact = {
        "text": {text: edit_chance(text) for text in texts},
        "guess": {1: 0.1, 2: 0.8, 3: 0.1},
        "member": {1: 0.45, 2: 0.45, 3: 0.05, 4: 0.05},
        "mixed": {1: 0.5, 2: 0.25, 3: 0.25},
        "blended": {1: 0.8, 2: 0.1, 3: 0.1},
    }
    rows = list(zip(texts, *(itertools.cycle(c) for c in list(exact.values())[1:]), strict=False))
    bound = Bound(NOISES, rows)
    found = bound.predict()
    drawn = bound.bind([(BLANK,) * 5] * DRAWS).machine.predictor.simulate(b"", 3)
    for column, (field, chances) in enumerate(exact.items()):
        scored = {row[column]: math.exp(found[n, field].log_density) for n, row in enumerate(rows)}
        assert scored == approx(chances)
        counts = Counter(row[column] for row in drawn)
        for value, chance in chances.items():
            assert stats.binomtest(counts[value], DRAWS, chance).pvalue > 1e-4


INTEGRATED = """
param shape = 1.0
param rate = 1.0
data { y: Real }
model {
  mean ~ normal(0, 3)
  noise ~ normal_noise(shape, rate)
  for row in data { observe row.y ~ noise(mean) }
}
"""


def marginal(ys, mean, shape, rate):
    def joint(log_precision):
        precision = math.exp(log_precision)
        prior = (rate * precision) ** shape * math.exp(-rate * precision) / math.gamma(shape)
        squares = sum((y - mean) ** 2 for y in ys)
        return prior * (precision / math.tau) ** (len(ys) / 2) * math.exp(-precision * squares / 2)

    return math.log(integrate.quad(joint, -40, 15, points=range(-9, 9), epsabs=0)[0])


@pytest.mark.parametrize(("shape", "rate"), [(1.0, 1.0), (0.4, 0.01), (9.0, 30.0)])
def test_normal_noise_is_the_integral_over_precision(shape, rate):
    ys = [0.3, -1.2, 2.5, 0.4]
    bound = Bound(INTEGRATED).bind([(y,) for y in ys], params={"shape": shape, "rate": rate})
    exact = [0, *(marginal(ys[:count], 0.5, shape, rate) for count in range(1, 5))]
    assert [bound.score("0.5", count)[1] for count in range(5)] == approx(exact)
    assert bound.predict("0.5", start=3)[3, "y"].log_density == approx(exact[4] - exact[3])


def test_the_bound_of_normal_noise_is_never_passed():
    """With no residuals the likelihood is as high as it can be, and the bound is nearly met."""
    bound, random = Bound(INTEGRATED), np.random.default_rng(0)
    for _ in range(200):
        shape, rate = np.exp(random.uniform(-4, 4, 2))
        count = int(random.integers(1, 30))
        bound.bind([(0.5,)] * count, params={"shape": shape, "rate": rate})
        best = bound.score("0.5")[1]
        ceiling = bound.model.entries.log_likelihood_bound(bound.machine.context.address)
        assert best - 1e-9 <= ceiling <= best + 0.06 * (2 * shape + count)
