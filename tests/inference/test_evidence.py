"""Default runs against exact evidences and posteriors, and their errors against their misses."""

import math

import numpy as np
import pytest
from small_model import write_grammar
from summed_models import ARITHMETIC, INSIGHT, ROOT_ROWS, ROOTS, arithmetic, roots

import gramc
from gramc.runtime.inference import bridge_sampling, known_part
from gramc.runtime.inference.bridge_sampling import Draws


@pytest.fixture(scope="module")
def terms(tmp_path_factory):
    return gramc.compile(write_grammar(tmp_path_factory.mktemp("terms"), ARITHMETIC))


@pytest.fixture(scope="module")
def laws(tmp_path_factory):
    return gramc.compile(write_grammar(tmp_path_factory.mktemp("laws"), ROOTS))


def shifted_share(result):
    last = [row for row in result.hypotheses if row["trials"] == len(ROOT_ROWS)]
    return sum(row["posterior"] for row in last if "shifted" in row["hypothesis"])


@pytest.mark.parametrize("options", [{}, {"at": "last"}, {"method": "mcmc"}])
def test_the_evidence_is_right_after_a_sudden_insight(terms, options):
    log_evidence, log_total = arithmetic(INSIGHT)
    result = gramc.run(terms, INSIGHT, **options)
    assert result.settled
    assert result.log_evidence == pytest.approx(log_evidence, abs=3 * result.log_evidence_error)
    assert result.log_evidence_error < 0.15
    for row in result.hypotheses[-10:]:
        log_joint = row["log_prior"] + row["log_likelihood"] - log_total
        assert row["posterior"] == pytest.approx(math.exp(log_joint - log_evidence), rel=0.2)


@pytest.mark.parametrize("options", [{}, {"at": "last"}, {"method": "mcmc"}, {"scouting": 0}])
def test_narrow_modes_are_all_weighed(laws, options):
    log_evidence, shifted = roots(ROOT_ROWS)
    result = gramc.run(laws, ROOT_ROWS, **options)
    assert result.settled
    assert result.log_evidence == pytest.approx(log_evidence, abs=0.1)
    assert shifted_share(result) == pytest.approx(shifted, abs=0.04)


def test_a_planted_wrong_density_is_caught(laws, monkeypatch):
    log_ratios = known_part._log_ratios
    monkeypatch.setattr(known_part, "_log_ratios", lambda *given: log_ratios(*given) + 0.3)
    assert gramc.run(laws, ROOT_ROWS).log_evidence > roots(ROOT_ROWS)[0] + 0.1


@pytest.mark.parametrize("model", ["terms", "laws"])
def test_a_saved_pool_gives_the_whole_posterior_on_other_data(model, request):
    grammar = request.getfixturevalue(model)
    rows, exact = (INSIGHT, arithmetic) if model == "terms" else (ROOT_ROWS, roots)
    first = gramc.run(grammar, rows[:-1], keep=5, steps=500)
    result = gramc.run(grammar, rows, pool=first)
    assert result.log_evidence == pytest.approx(exact(rows)[0], abs=0.2)
    last = result.scores[-1]["log_density"]
    assert last == pytest.approx(exact(rows)[0] - exact(rows[:-1])[0], abs=0.25)


def test_the_evidence_is_never_below_the_listed_hypotheses(terms):
    log_total = arithmetic(INSIGHT)[1]
    for seed in range(6):
        result = gramc.run(terms, INSIGHT, steps=seed, particles=5, seed=seed, at="last", top=50)
        joints = [row["log_prior"] + row["log_likelihood"] for row in result.hypotheses]
        assert result.log_evidence >= np.logaddexp.reduce(joints) - log_total - 0.05


def test_the_evidence_is_of_the_prior_with_its_statements(tmp_path):
    text = """data { n: Int }
    model {
      most ~ uniform_int(1, 200)
      require most <= 20
      prior -0.2 * most
      for row in data { observe row.n ~ uniform_int(1, most) }
    }"""
    result = gramc.run(write_grammar(tmp_path, text), [{"n": 3}, {"n": 16}])
    priors = {most: math.exp(-0.2 * most) for most in range(1, 21)}
    exact = sum(priors[most] / most**2 for most in range(16, 21)) / sum(priors.values())
    assert result.log_evidence == pytest.approx(math.log(exact), abs=0.08)


@pytest.mark.parametrize("statement", ["6 * t", "if abs(t - 5.5) < 0.1 { 25.0 } else { 0.0 }"])
def test_a_prior_whose_mass_lies_where_the_grammar_seldom_goes_is_normalised(statement, tmp_path):
    text = f"""data {{ y: Real }}
    model {{
      t ~ normal(0, 1)
      prior {statement}
      for row in data {{ observe row.y ~ normal(t, 0.2) }}
    }}"""
    t = np.linspace(-8, 14, 220_001)
    prior = np.exp(-(t**2) / 2 + (6 * t if statement == "6 * t" else 25 * (abs(t - 5.5) < 0.1)))
    likelihood = np.exp(-((t - 5.6) ** 2) / 0.08) / (0.2 * math.tau**0.5)
    result = gramc.run(write_grammar(tmp_path, text), [{"y": 5.6}])
    assert result.log_evidence == pytest.approx(
        math.log(prior @ likelihood / prior.sum()), abs=0.15
    )


@pytest.mark.parametrize("stickiness", [0.0, 0.9])
def test_two_errors_cover_the_truth_for_chains_of_known_law(stickiness):
    """The posterior is normal(0, 1) with a mass of e^3, and the draws are normal(1, 1/2)."""
    generator, covered, errors = np.random.default_rng(0), 0, []

    def log_ratios(x):
        return 3 - x**2 / 2 + 2 * (x - 1) ** 2 - math.log(2 * 200)

    for _ in range(200):
        states = generator.normal(size=(20, 30))
        for step in range(1, 30):
            fresh = math.sqrt(1 - stickiness**2) * states[:, step]
            states[:, step] = stickiness * states[:, step - 1] + fresh
        draws = Draws(log_ratios(generator.normal(1, 0.5, 200)), np.ones(200), 0, 200)
        worth = bridge_sampling.independent_states(states)
        (log, error), *_ = bridge_sampling.bridge(draws, log_ratios(states), worth)
        covered += abs(log - 3) < 2 * error
        errors.append((log - 3) / error)
    assert covered >= 180
    assert np.std(errors) > 0.6  # and they are not merely wide
