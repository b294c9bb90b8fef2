"""Eleven kinds of fault that users have reported against other tools of this kind.

Tests that lie elsewhere are named here, without their `test_`.

 1. Sampling overflows the stack, and no message says which weight to change. Below, and
    language/diagnostics/grammars.txt: infinite expected size.
 2. Detailed balance breaks with bound variables or a lexicon, and nothing says so.
    moves/test_discrete.py: each_move_alone_keeps_the_target.
    moves/test_check.py: every_bundled_grammar_passes,
    a_ratio_wrong_by_a_third_is_caught_in_every_move.
 3. A cache or a fast path disagrees with the plain computation.
    moves/test_identities.py: shortcuts_and_batches_change_nothing.
    language/test_vectorising.py: blocks_of_rows_score_as_single_rows_do.
 4. Resampling leaves improper weights, or the evidence omits the last ones.
    inference/test_exact.py: smc_matches_the_exact_evidence_and_posterior,
    bridges_keep_the_evidence.
 5. All weights are zero, or the search for a possible start never ends. Below, and
    inference/test_runs.py: a_run_recovers_when_every_particle_is_ruled_out.
 6. A flat series or repeated inputs break the Cholesky factorisation.
    gaussian_processes/test_bundled.py: a_constant_series_is_predicted_to_go_on,
    repeated_dates_are_averaged.
 7. A saved run cannot go on with new data.
    inference/test_resume.py: appended_rows_and_tasks_carry_on.
 8. A seed does not reproduce a run on threads, or BLAS deadlocks inside them. Below, and
    inference/test_runs.py: threads_and_call_lengths_change_no_file.
 9. Output is in internal units, or cannot be read. Below, and
    inference/test_runs.py: shifting_and_rescaling_points_does_the_same_to_predictions.
10. A model with no choice, or with one hypothesis, crashes the sampler.
    inference/test_runs.py: a_model_with_nothing_to_choose_runs.
11. The install or the first example fails, or a worker's error arrives as something else.
    Below, test_installing.py, inference/test_cluster.py, and
    commands/test_api.py: the_error_of_a_python_function_reaches_the_user.
"""

import math

import numpy as np
import pytest
from click.testing import CliRunner
from small_model import GRAMMAR, ROWS, write_grammar

import gramc
from gramc.cli import main

QUICK = {"particles": 12, "steps": 50}


def test_the_deepest_hypotheses_are_drawn_printed_and_read_back(tmp_path):
    text = """
    limits { size = 2000 }
    grammar Count -> Int { 1: zero = 0; 1500: next(n: Count) = n + 1 }
    data { n: Int }
    model { count ~ Count; for row in data { observe row.n ~ exactly(count()) } }
    """
    grammar = gramc.compile(write_grammar(tmp_path, text))
    deepest = max((row["hypothesis"] for row in gramc.sample(grammar, n=20)), key=len)
    depth = deepest.count("next")
    assert 1500 < depth < 2000
    result = gramc.run(grammar, [{"n": depth}], pool=[deepest])
    assert result.best() == deepest


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    text = GRAMMAR.replace("prior -cost", "require cost >= 0\n  prior -cost")
    return gramc.compile(write_grammar(tmp_path_factory.mktemp("guarded"), text))


@pytest.mark.parametrize("method", ["smc", "mcmc", "search", "enumerate"])
def test_a_prior_that_allows_nothing_ends_in_a_message(guarded, method):
    with pytest.raises(gramc.GramcError, match=r"no hypothesis|prior"):
        gramc.run(guarded, ROWS, method=method, params={"cost": -1}, **QUICK)


def test_drawing_from_a_prior_that_allows_nothing_ends_in_a_message(guarded):
    with pytest.raises(gramc.GramcError, match="prior"):
        gramc.sample(guarded, params={"cost": -1})


@pytest.mark.parametrize("method", ["smc", "mcmc"])
def test_weights_that_underflow_do_not_become_nan(guarded, method):
    rows = [{"x": 1, "label": bool(number % 2)} for number in range(40)]
    result = gramc.run(guarded, rows, method=method, at="last", params={"noise": 1e-300}, **QUICK)
    assert result.hypotheses[-1]["log_likelihood"] == pytest.approx(20 * math.log(1e-300))
    assert 0 < sum(row["posterior"] for row in result.hypotheses) <= 1 + 1e-9


def test_linear_algebra_inside_worker_threads_ends_with_the_same_result(tmp_path):
    def large(x):
        return bool(np.linalg.solve(np.eye(128), np.full(128, x))[0] > 5)

    text = GRAMMAR.replace("x > 5", "large(x)") + "extern fn large(x: Int) -> Bool\n"
    grammar = gramc.compile(write_grammar(tmp_path, text), functions={"large": large})
    rows = [row | {"who": who} for who in "ab" for row in ROWS[:1]]
    one, two = (gramc.run(grammar, rows, by="who", threads=n, particles=3, steps=2) for n in (1, 2))
    assert one.predictions == two.predictions


def test_the_first_example_prints_hypotheses_and_points_in_the_datas_units(tmp_path):
    done = CliRunner().invoke(main, ["run", "lot", "--steps", "50", "--out", str(tmp_path)])
    assert done.exit_code == 0
    result = gramc.load(tmp_path)
    assert all(task.name in done.stdout for task in result.tasks)
    observed = np.array([row["observed_x"] for row in result.scores])
    predicted = np.array([row["predicted_x"] for row in result.scores])
    assert np.median(abs(predicted - observed)) < observed.std() * 2
