"""`carry` and `stage`, in a grammar that has nothing to do with rewriting."""

from pathlib import Path

import pytest

import gramc

LIBRARY = Path(__file__).with_name("library.gram")
QUICK = {"by": "who", "stage": "part", "particles": 20, "steps": 200, "top": 1}


def part(who, name, factor, inputs=(1, 2, 3)):
    return [{"who": who, "part": name, "x": x, "y": factor * x} for x in inputs]


def best(result):
    return {row["task"]: row["hypothesis"] for row in result.hypotheses}


@pytest.mark.parametrize("method", ["smc", "search"])
def test_each_learner_builds_on_its_own_earlier_stages(method):
    data = part("a", "1/2", 8) + part("b", "z", 4) + part("a", "2/2", 64) + part("b", "y", 16)
    assert best(gramc.run(LIBRARY, data, method=method, **QUICK)) == {
        "a/1/2": "double(double(double(input)))",
        "b/z": "double(double(input))",
        "a/2/2": "earlier(earlier(input))",
        "b/y": "earlier(earlier(input))",
    }


@pytest.mark.parametrize("method", ["smc", "search"])
def test_resuming_learns_a_stage_again_if_the_one_before_it_has_changed(tmp_path, method):
    first, second = part("a", "first", 4, [0]), part("a", "second", 16)
    options = QUICK | {"method": method}
    before = best(gramc.run(LIBRARY, first + second, out=tmp_path, **options))
    longer = first + part("a", "first", 4) + second
    resumed = gramc.run(LIBRARY, longer, out=tmp_path, resume=True)
    assert list(resumed.hypotheses) == list(gramc.run(LIBRARY, longer, **options).hypotheses)
    assert before["a/second"] != best(resumed)["a/second"] == "earlier(earlier(input))"


def test_stages_need_a_carry():
    with pytest.raises(gramc.GramcError, match="carries nothing"):
        gramc.run("boolean", stage="color")
