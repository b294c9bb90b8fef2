"""`gramc check` passes what is right, and names what is wrong."""

import numpy as np
import pytest
import small_model
from click.testing import CliRunner
from scipy import stats

import gramc
from gramc.cli import main
from gramc.runtime.checks.checked_model import least_likely
from moves.chains import plant, sabotage

BUNDLED = [row["name"] for row in gramc.list_grammars()]
ROWS = [{"x": x, "y": x + 1.0} for x in (0.5, 1.5, -1.0, 2.0)]


def failed(result):
    return {(row["check"], row["of"]) for row in result.findings if row["result"] == "FAILED"}


def check_text(folder, declarations, unknown, statement):
    text = f"""{declarations}
data {{ x: Real, y: Real }}
model {{
  {unknown}
  for row in data {{
    {statement}
  }}
}}"""
    return gramc.check(small_model.write_grammar(folder, text), ROWS, effort=0.3)


@pytest.mark.parametrize("name", BUNDLED)
def test_every_bundled_grammar_passes(name):
    result = gramc.check(name, effort=0.25)
    assert result.failures == []
    assert sum(row["result"] == "ok" for row in result.findings) > 0.7 * len(result.findings)


@pytest.mark.parametrize("name", ["boolean", "lot"])
def test_a_ratio_wrong_by_a_third_is_caught_in_every_move(name, monkeypatch):
    sabotage(monkeypatch, lambda machine, _: plant(machine, 0.3))
    result = gramc.check(name)
    moves = [" and ".join(moves) for moves in gramc.compile(name).model.move_sets()]
    assert failed(result) >= {("moves keep the prior", move) for move in moves}
    assert failed(result) >= {
        ("moves keep the posterior", "regenerate"),
        ("moves keep the posterior", "all, between two amounts of data"),
    }


def test_the_move_at_fault_is_named_and_the_command_fails(monkeypatch):
    def change(machine, moves):
        machine.sampler.planted_error = -0.5 * (list(moves) == ["swap"])

    sabotage(monkeypatch, change)
    outcome = CliRunner().invoke(main, ["check", "boolean", "--effort", "0.5"])
    assert outcome.exit_code == 1
    failures = [line for line in outcome.stdout.splitlines() if line.startswith("FAILED")]
    assert all("(swap)" in line for line in failures)
    assert "there and back sum to -0.5" in failures[0]
    assert "moves keep the prior" in failures[1]


def test_the_command_prints_a_table():
    outcome = CliRunner().invoke(main, ["check", "boolean", "--effort", "0.1"])
    assert outcome.exit_code == 0
    assert "wrap and unwrap" in outcome.stdout
    assert "checks passed" in outcome.stdout


def test_a_skipped_field_is_placed(tmp_path):
    statement = "if row.x > 0 || m < 0 { observe row.y ~ normal(m, 1) }"
    (failure,) = check_text(tmp_path, "", "m ~ normal(0, 1)", statement).failures
    assert "without observing `y` in row 2" in failure
    assert "rule.gram:6:" in failure


def test_a_field_observed_twice_is_placed(tmp_path):
    statement = "for _ in 0..int(m > 1) { observe row.y ~ normal(m, 1) }"
    (failure,) = check_text(tmp_path, "", "m ~ normal(0, 1)", statement).failures
    assert "`row.y` is observed twice" in failure


def test_a_sampler_that_disagrees_with_its_mass_is_caught(tmp_path):
    coin = "distribution coin() -> Int { fn mass(x) = int(x == 0 || x == 1) / 2\n"
    coin += "fn sample() = int(random() < 0.6) }"
    result = check_text(tmp_path, coin, "m ~ coin()", "observe row.y ~ normal(m, 1)")
    assert ("draws follow the log prior", "the sampler") in failed(result)


def test_a_wrong_density_and_a_wrong_bound_are_caught(tmp_path):
    bell = """distribution bell(mean: Real) -> Real {
      fn log_density(x) = normal(mean, 1).log_density(x)
      fn sample() = normal(mean, 1.3).sample()
    }"""
    result = check_text(tmp_path, bell, "m ~ bell(0)", "observe row.y ~ bell(m + row.x)")
    assert ("moves keep the prior", "walk") in failed(result)
    bounded = """process bells() -> Real {
      var total = 0.0
      fn predictive(mean) = normal(mean, 1)
      fn absorb(x, mean) { total += normal(mean, 1).log_density(x) }
      fn log_marginal() = total
      fn log_bound() = total - 3.0
    }"""
    result = check_text(
        tmp_path, bounded, "m ~ normal(0, 1); b ~ bells()", "observe row.y ~ b(m + row.x)"
    )
    assert ("shortcuts change no chain", "early rejection") in failed(result)


def test_priors_whose_draws_underflow_or_fail_are_sampled_rightly(tmp_path):
    unknowns = "m ~ gamma(0.001, 1000); k ~ categorical([(0, 0.3), (1, 0.3)]); t ~ Tail"
    tail = "grammar Tail -> Int { 1: end(v ~ categorical([(0, 0.2), (2, 0.3)])) = v; 1: zero = 0 }"
    result = check_text(tmp_path, tail, unknowns, "observe row.y ~ normal(m + k + t(), 1)")
    assert result.failures == []


@pytest.mark.parametrize(
    ("part", "change"), [("inspector", "score_carefully"), ("notation", "parse")]
)
def test_wrong_scores_and_texts_are_caught(part, change, monkeypatch):
    sabotage(
        monkeypatch, lambda machine, _: setattr(getattr(machine, part), change, lambda *_: -1.0)
    )
    check = {"parse": "printed hypotheses parse back"}.get(change, "fast and careful scores agree")
    assert [name for name, _ in failed(gramc.check("boolean", effort=0.05))] == [check]


@pytest.mark.parametrize(("trials", "chance"), [(5, 0.5), (40, 0.03), (3_000, 0.5)])
def test_p_values_are_bounds(trials, chance):
    counts = np.arange(trials + 1)
    bounds = np.array(
        [least_likely(np.array([k]), np.array([trials]), np.array([chance]))[1] for k in counts]
    )
    for level in (0.1, 1e-3, 1e-6):
        assert stats.binom.pmf(counts[bounds < level], trials, chance).sum() <= level
    assert bounds[-1] < 0.1
