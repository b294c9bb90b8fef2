"""`gramc check` sees errors in each part of the method, and says what it could not test."""

import dataclasses
import math
import shutil

import numpy as np
import pytest
import small_model

import gramc
from gramc.compiler.resolve.modules import STDLIB
from gramc.runtime import checks
from gramc.runtime.binding import linked_model
from gramc.runtime.checks import calibration
from gramc.runtime.inference.learner import Learner
from gramc.runtime.inference.methods.mcmc import ParallelTempering
from gramc.runtime.inference.methods.smc import SequentialMonteCarlo
from gramc.runtime.sampler import SAMPLER
from moves import reals
from moves.chains import sabotage
from moves.test_check import failed

METHODS, RUNS = "methods weigh and swap rightly", "whole runs are calibrated"
DENSITIES, PRIOR = "draws have their densities", "moves keep the prior"
ROWS = [{"y": y} for y in reals.OBSERVED]

each_grammar = pytest.mark.parametrize("name", ["boolean", "number_game", "lot", "timeseries"])


def only(monkeypatch, *names):
    monkeypatch.setattr(checks, "_CHECKS", {name: checks._CHECKS[name] for name in names})


@each_grammar
def test_squared_weights_are_caught(name, monkeypatch):
    only(monkeypatch, METHODS)
    reweight = SequentialMonteCarlo._reweight
    monkeypatch.setattr(SequentialMonteCarlo, "_reweight", lambda self, w: reweight(self, 2 * w))
    assert failed(gramc.check(name)) == {(METHODS, "smc")}


@each_grammar
def test_a_swap_with_the_wrong_sign_is_caught(name, monkeypatch):
    only(monkeypatch, METHODS)
    swap = ParallelTempering._swap

    def flipped(self, *arguments):
        self._chains.log_likelihood[:] *= -1
        swap(self, *arguments)
        self._chains.log_likelihood[:] *= -1

    monkeypatch.setattr(ParallelTempering, "_swap", flipped)
    assert failed(gramc.check(name)) == {(METHODS, "mcmc")}


_NARROW = "if peak.size > 0 && _basis(peak, 0, 0)[0] < 0.001 { total += log(5.0) }\n  "
_EDITS = {
    "moves.gram": ("if spread < 0 { 0 } else { edit.step }", "0"),
    "peaks.gram": ("if total < infinity()", _NARROW + "if total < infinity()"),
}


def test_a_dropped_jacobian_and_a_density_too_high_in_narrow_modes_are_caught(
    tmp_path, monkeypatch
):
    """One copy of the sampler has both, since it takes seconds to compile."""
    only(monkeypatch, DENSITIES, PRIOR)
    sampler = shutil.copytree(SAMPLER.parent, tmp_path / "runtime" / "sampler")
    shutil.copytree(STDLIB / "internal", tmp_path / "stdlib" / "internal")
    for file, (old, new) in _EDITS.items():
        text = (sampler / file).read_text(encoding="utf-8")
        assert text.count(old) == 1
        (sampler / file).write_text(text.replace(old, new), encoding="utf-8")
    monkeypatch.setattr(linked_model, "SAMPLER", sampler / SAMPLER.name)
    found = failed(gramc.check(small_model.write_grammar(tmp_path, reals.TEXT), ROWS))
    assert found >= {(PRIOR, "walk, in long chains"), (DENSITIES, "draws from a mode")}
    assert not found & {(PRIOR, "regenerate"), (DENSITIES, "blind draws")}


@pytest.mark.parametrize("kind", ["guided", "blind"])
def test_a_wrong_density_of_draws_is_caught(kind, monkeypatch):
    def change(machine, _):
        locate = machine.locate

        def wrongly(population):
            found = locate(population)
            return found._replace(**{kind: getattr(found, kind) + math.log(1.5)})

        machine.locate = wrongly

    only(monkeypatch, DENSITIES)
    sabotage(monkeypatch, change)
    assert failed(gramc.check("boolean")) == {(DENSITIES, f"{kind} draws")}


def test_a_posterior_that_favours_large_hypotheses_is_caught_without_an_exact_answer(monkeypatch):
    only(monkeypatch, RUNS)
    monkeypatch.setattr(calibration, "_STEPS", (50, 100))
    visit = Learner.visit

    def tilted(self, trials, **options):
        belief = visit(self, trials, **options)
        weights = belief.estimate.weights * np.exp(-belief.estimate.sample.log_prior * 3)
        estimate = dataclasses.replace(belief.estimate, weights=weights / weights.sum())
        return belief._replace(estimate=estimate)

    monkeypatch.setattr(Learner, "visit", tilted)
    assert failed(gramc.check("boolean")) == {(RUNS, "smc"), (RUNS, "mcmc")}


def test_runs_with_real_constants_are_calibrated(tmp_path, monkeypatch):
    only(monkeypatch, RUNS)
    text = "# Unchanged.\n" + reals.TEXT
    result = gramc.check(small_model.write_grammar(tmp_path, text), ROWS)
    assert [(row["result"], row["cases"]) for row in result.findings] == [("ok", 24)] * 2


@pytest.mark.parametrize(
    ("first", "ending", "reason"),
    [
        ("", "(m, 1 + len(seen))", "reads `seen`"),
        ("", "(m, 1) weight 3", "rows have weights"),
        ("observe 1.0 ~ normal(m, 1)", "(m, 1)", "besides the rows"),
        ("", '(m, 1); if row.y < 0 { error("too low") }', "with simulated data, "),
    ],
)
def test_runs_are_untested_where_data_cannot_be_simulated(
    first, ending, reason, tmp_path, monkeypatch
):
    only(monkeypatch, RUNS)
    text = f"""data {{ y: Real }}
model {{
  m ~ normal(0, 1)
  {first}
  for row in data {{ observe row.y ~ normal{ending} }}
}}"""
    result = gramc.check(small_model.write_grammar(tmp_path, text), ROWS)
    assert [row["result"] for row in result.findings] == ["untested"] * 2
    assert result.passed and reason in " ".join(str(result).split())


def test_a_move_is_untested_where_few_chains_moved(monkeypatch):
    only(monkeypatch, PRIOR)
    rows = list(gramc.check("boolean", effort=0.0003).findings)
    assert any(0 < row["cases"] <= 10 for row in rows)
    assert {row["result"] for row in rows} == {"untested"}


def test_particles_that_cannot_follow_a_sudden_change_raise_no_alarm(tmp_path, monkeypatch):
    only(monkeypatch, METHODS)
    text = """data { y: Real }
model {
  m ~ one_of([0.0, 1.0])
  for row in data { observe row.y ~ normal(m, 0.01) }
}"""
    rows = [{"y": y} for y in (0.0, 0.0, 1.0, 1.0, 1.0)]
    assert gramc.check(small_model.write_grammar(tmp_path, text), rows).passed
