"""Each method against exact sums. A pool of 3 leaves most of the work to the sampler."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
from small_model import GRAMMAR, ROWS, chance_of_true, exact, hypotheses, write_grammar

import gramc
from gramc.runtime.inference import rounds
from gramc.runtime.inference.methods import mcmc, smc

PARTICLES = 4000
# The sd of the log evidence is near 0.03 at this size, and that of a probability near 0.01.
LOG_TOLERANCE = 0.13
TOLERANCE = 0.04


@pytest.fixture(scope="module")
def grammar(tmp_path_factory):
    return gramc.compile(write_grammar(tmp_path_factory.mktemp("small")))


@pytest.fixture
def bare(monkeypatch):
    """The known part would hide a fault in the method itself."""
    monkeypatch.setattr(rounds, "known_part", lambda *_, **__: None)


def sample(grammar, **options):
    defaults = {"particles": PARTICLES, "steps": 30, "keep": 3, "top": 3, "threads": 1}
    return gramc.run(grammar, ROWS, scouting=0, **defaults | options)


def worst_posterior_error(result, **params):
    return max(
        abs(row["posterior"] - exact(ROWS[: row["trials"]], **params)[1][row["hypothesis"]])
        for row in result.hypotheses
    )


def worst_prediction_error(result):
    lines = [line for line in result.predictions if line["label"]]
    assert [line["row"] for line in lines] == list(range(len(ROWS)))
    return max(
        abs(line["weight"] - chance_of_true(ROWS[: line["row"]], ROWS[line["row"]]["x"]))
        for line in lines
    )


@pytest.mark.parametrize(
    ("params", "at"),
    [({}, None), ({"cost": 2.0}, None), ({"noise": 0.0}, None), ({"noise": 0.001}, "last")],
)
@pytest.mark.parametrize("is_bare", [False, True])
def test_smc_matches_the_exact_evidence_and_posterior(grammar, params, at, is_bare, request):
    if is_bare:
        request.getfixturevalue("bare")
    result = sample(grammar, params=params, at=at)
    tolerance = LOG_TOLERANCE * (1 if params.get("noise", 1) > 0.01 else 2)
    assert result.log_evidence == pytest.approx(exact(ROWS, **params)[0], abs=tolerance)
    assert worst_posterior_error(result, **params) < TOLERANCE


def test_bridges_keep_the_evidence(grammar, bare, monkeypatch):
    monkeypatch.setattr(smc, "_BRIDGE_BELOW", 0.95)
    monkeypatch.setattr(smc, "_BRIDGE_RETAINS", 0.97)
    result = sample(grammar, steps=100, particles=2000)
    visits = result.folder.record("data", 0).visits.values()
    assert sum(visit.diagnostics["bridges"] for visit in visits) > 10
    assert result.log_evidence == pytest.approx(exact(ROWS)[0], abs=LOG_TOLERANCE)
    assert worst_posterior_error(result) < TOLERANCE


def test_a_planted_wrong_weight_is_caught(grammar, bare, monkeypatch):
    reweight = smc.SequentialMonteCarlo._reweight
    monkeypatch.setattr(smc.SequentialMonteCarlo, "_reweight", lambda s, w: reweight(s, 0.9 * w))
    assert abs(sample(grammar).log_evidence - exact(ROWS)[0]) > 2 * LOG_TOLERANCE


@pytest.mark.parametrize("method", ["smc", "mcmc"])
def test_predictions_match_the_exact_ones(grammar, method, bare):
    result = sample(grammar, method=method, particles=2400, steps=200)
    assert worst_prediction_error(result) < TOLERANCE
    assert worst_posterior_error(result) < TOLERANCE
    densities = sum(row["log_density"] for row in result.scores)
    assert densities == pytest.approx(exact(ROWS)[0], abs=LOG_TOLERANCE)


def test_a_planted_wrong_swap_is_caught(grammar, bare, monkeypatch):
    swap = mcmc.ParallelTempering._swap

    def always(self, adapting):
        self._generator = SimpleNamespace(random=np.zeros)
        swap(self, adapting)

    monkeypatch.setattr(mcmc.ParallelTempering, "_swap", always)
    result = sample(grammar, method="mcmc", particles=2400, steps=200, at="last")
    assert worst_posterior_error(result) > 2 * TOLERANCE


def test_a_pool_of_everything_is_exact(grammar):
    result = gramc.run(grammar, ROWS, pool=list(hypotheses()), params={"noise": 0.3})
    assert worst_posterior_error(result, noise=0.3) < 1e-9
    assert result.summaries["data"]["proposals"] == 0


def test_a_saved_pool_is_rescored_on_other_data(grammar, tmp_path):
    gramc.run(grammar, ROWS[:3], steps=300, out=tmp_path)
    assert worst_posterior_error(gramc.run(grammar, ROWS, pool=tmp_path)) < 1e-9


def test_samples_follow_the_prior_with_its_terms(grammar):
    drawn = gramc.sample(grammar, n=4000, params={"cost": 1.0})
    share = sum(row["hypothesis"].startswith("just") for row in drawn) / len(drawn)
    assert share == pytest.approx(1 / (1 + math.e), abs=0.03)


def test_an_observation_of_the_task_enters_the_evidence(tmp_path):
    text = GRAMMAR.replace("param noise", "task { first: Bool }\nparam noise").replace(
        "  for row",
        "  observe first ~ bernoulli(if rule(1) { 1 - noise } else { noise })\n  for row",
    )
    rows = [row | {"first": True} for row in ROWS]
    result = gramc.run(write_grammar(tmp_path, text), rows, particles=PARTICLES, steps=30)
    expected, _ = exact([{"x": 1, "label": True}, *ROWS])
    assert result.log_evidence == pytest.approx(expected, abs=LOG_TOLERANCE)


def test_a_real_constant_matches_its_conjugate_answer(tmp_path):
    text = """
    data { y: Real }
    model {
      mu ~ normal(0, 10)
      for row in data { observe row.y ~ normal(mu, 0.1) }
    }
    """
    ys = np.array([3.1, 2.9, 3.05, 3.2])
    rows = [{"y": y} for y in ys]
    result = gramc.run(write_grammar(tmp_path, text), rows, particles=1000, steps=200, ahead=1)
    covariance = 100 + 0.01 * np.eye(len(ys))
    quadratic = ys @ np.linalg.solve(covariance, ys)
    expected = -(quadratic + np.linalg.slogdet(2 * np.pi * covariance)[1]) / 2
    assert result.log_evidence == pytest.approx(expected, abs=0.3)
    lines = [line for line in result.predictions if line["row"] == len(ys)]
    mean = sum(line["weight"] * line["y"] for line in lines)
    spread = math.sqrt(sum(line["weight"] * (line["y"] - mean) ** 2 for line in lines))
    assert (mean, spread) == pytest.approx((ys.mean(), 0.05), abs=0.008)
    assert {line["y_sd"] for line in lines} == {0.1}
    assert result.hypotheses[-1]["posterior"] == pytest.approx(1)
