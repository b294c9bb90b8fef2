"""Fleet's models, restated, give Fleet's numbers."""

import math
import runpy
import sys
from pathlib import Path

import pytest

import gramc

FOLDER = Path(__file__).parent
COMPARISON = runpy.run_path(str(FOLDER / "compare.py"))


def score(name, hypothesis, rows=None):
    return gramc.score(FOLDER / f"{name}.gram", rows, hypothesis=hypothesis)


@pytest.mark.parametrize(
    ("name", "log_posterior"),
    [
        ("rational_rules", -2.886),
        ("number_game", -14.530),
        ("number_simple", -90.153),
        ("first_order_logic", -3.287),
    ],
)
def test_the_reference_log_posterior_comes_out(name, log_posterior):
    found = score(name, COMPARISON["KNOWN_BEST"][name])
    assert found.log_prior + found.log_likelihood == pytest.approx(log_posterior, abs=6e-4)


def test_numbers_past_100_count_towards_a_sets_size():
    found = score("number_game", "scale(numbers, 2)", [{"number": 2}])
    assert found.log_likelihood == pytest.approx(math.log(0.99 / 100 + 1e-4))


@pytest.mark.skipif(sys.platform == "win32", reason="needs an executable script")
def test_the_comparison_runs_a_program_by_its_protocol(tmp_path):
    program = tmp_path / "rational_rules"
    program.write_text(f"""#!{sys.executable}
import json, sys
seed, seconds, target = map(float, sys.argv[1:])
print(json.dumps({{"cpu_seconds": seed, "evaluations": 50 * seed, "best": -2.886 - (seed == 3)}}))
""")
    program.chmod(0o755)
    compare = COMPARISON["compare"]
    row, mean = compare(tmp_path, models=["rational_rules"], seeds=3, seconds=0.05)
    assert row["fleet_evaluations_per_second"] == 50
    assert (row["fleet_reached"], row["fleet_ms_to_best"]) == ("2/3", 2000)
    assert mean["ratio"] == pytest.approx(row["evaluations_per_second"] / 50)
    assert row["reached"] == "3/3" and 0 < row["remembered"] < 1
    (alone,) = compare(models=["rational_rules"], seeds=1, seconds=0.01)
    assert "ratio" not in alone
