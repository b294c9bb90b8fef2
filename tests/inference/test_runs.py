"""What holds of every run: it reproduces, looks at no later row, and survives hard data."""

import math
from collections import Counter

import pytest
from small_model import GRAMMAR, ROWS, chance_of_true, outputs, write_grammar

import gramc
from gramc.api.running import TaskFailedWarning
from gramc.compiler.contract.description import Column, Schema
from gramc.compiler.contract.types import BOOL
from gramc.runtime.execution import stop_reports, task_threads
from gramc.runtime.inference import predictive, stops
from gramc.runtime.inference.stops import choose_stops
from gramc.runtime.task import BLANK, Task

POINTS = [{"x": 3.0 * i + 1, "y": 2.0 * (i % 2) + 0.3 * i} for i in range(7)]
QUICK = {"particles": 12, "steps": 150}


@pytest.fixture(scope="module")
def grammar(tmp_path_factory):
    return gramc.compile(write_grammar(tmp_path_factory.mktemp("small")))


@pytest.mark.parametrize("method", ["smc", "mcmc"])
@pytest.mark.parametrize("name", ["lot", "boolean"])
def test_threads_and_call_lengths_change_no_file(name, method, tmp_path, monkeypatch):
    data = POINTS if name == "lot" else None
    gramc.run(name, data, method=method, threads=1, out=tmp_path / "one", **QUICK)
    monkeypatch.setattr(task_threads, "_CALL_SECONDS", 5e-5)
    gramc.run(name, data, method=method, threads=2, out=tmp_path / "two", **QUICK)
    assert outputs(tmp_path / "one") == outputs(tmp_path / "two")


def test_a_task_does_not_depend_on_the_others_but_on_the_seed():
    both = [point | {"sequence": name} for name in "ab" for point in POINTS]
    together = gramc.run("lot", both, threads=2, **QUICK).predictions
    alone = gramc.run("lot", both[len(POINTS) :], **QUICK).predictions
    assert [line for line in together if line["task"] == "b"] == list(alone)
    assert gramc.run("lot", both[len(POINTS) :], seed=1, **QUICK).predictions != alone


@pytest.mark.parametrize("method", ["smc", "mcmc"])
def test_later_points_change_no_earlier_prediction(method):
    changed = [*POINTS[:4], {"x": 900.0, "y": -70.0}]
    first, second = (
        list(gramc.run("lot", rows, method=method, **QUICK).predictions)
        for rows in (POINTS, changed)
    )
    assert second[-1]["row"] == 4
    assert first[: len(second)] == second


def test_shifting_and_rescaling_points_does_the_same_to_predictions():
    moved = [{"x": 250 * p["x"] - 40, "y": 250 * p["y"] + 7} for p in POINTS]
    # Before two points are seen there is no unit to rescale.
    plain, scaled = (
        [row for row in gramc.run("lot", rows, **QUICK).scores if row["row"] >= 2]
        for rows in (POINTS, moved)
    )
    assert len(plain) == len(POINTS) - 2
    for before, after in zip(plain, scaled, strict=True):
        assert after["predicted_x"] == pytest.approx(250 * before["predicted_x"] - 40, rel=1e-6)
        assert after["predicted_y"] == pytest.approx(250 * before["predicted_y"] + 7, rel=1e-6)


@pytest.mark.parametrize("points", [POINTS[:1], [POINTS[0], *POINTS], [POINTS[0]] * 5])
def test_degenerate_sequences_give_finite_predictions(points):
    result = gramc.run("lot", points, ahead=1, **QUICK)
    assert result.predictions[-1]["row"] == len(points)
    assert all(math.isfinite(line["x"] + line["y"]) for line in result.predictions)
    assert math.isfinite(result.log_evidence)


@pytest.mark.parametrize("method", ["smc", "mcmc"])
def test_a_timed_run_replays_exactly(method, tmp_path):
    timed = gramc.run("lot", POINTS, method=method, seconds=0.15, out=tmp_path / "timed")
    gramc.run("lot", POINTS, replay=tmp_path / "timed", threads=1, out=tmp_path / "again")
    assert timed.summaries["data"]["proposals"] > 0
    assert outputs(tmp_path / "timed") == outputs(tmp_path / "again")


def test_repeats_mix_into_one_distribution(grammar):
    result = gramc.run(grammar, ROWS, repeat=3, **QUICK)
    mixed = Counter()
    for line in result.table("predictions_by_repeat"):
        mixed[line["row"], line["label"]] += line["weight"] / 3
    lines = {(line["row"], line["label"]): line["weight"] for line in result.predictions}
    assert lines == pytest.approx(dict(mixed))
    assert len(set(result.summaries["data"]["log_evidence_by_repeat"])) == 3


def test_only_unconverged_runs_are_warned_of(grammar):
    def warnings(**options):
        result = gramc.run(grammar, ROWS, repeat=6, params={"noise": 0.01}, **options)
        return set(result.summaries["data"]["warnings"])

    assert warnings(particles=500, steps=50) == set()
    assert warnings(particles=8, steps=0) == {"disagree"}


def test_a_collapse_is_warned_of_unless_the_known_part_makes_up_for_it(tmp_path):
    text = """data { y: Real }
    model { x ~ uniform(0, 100); for row in data { observe row.y ~ uniform(x - 5, x + 5) } }"""
    grammar = gramc.compile(write_grammar(tmp_path, text))

    def collapsed_runs(**options):
        runs = (gramc.run(grammar, [{"y": 30}], particles=8, seed=n, **options) for n in range(12))
        summaries = (run.summaries["data"] for run in runs)
        return [
            each
            for each in summaries
            if each["diagnostics"]["smallest_effective_size"] < 2
            and not each["diagnostics"]["recovered_at"]
        ]

    starved, mended = collapsed_runs(steps=0, scouting=0), collapsed_runs(steps=400)
    assert starved and mended
    assert all(each["warnings"].keys() == {"collapsed"} for each in starved)
    for each in mended:
        assert not each["warnings"]
        assert each["log_evidence"] == pytest.approx(math.log(1 / 100), abs=0.3)


def test_blank_rows_are_predicted_and_cost_no_moves(grammar):
    asked = [*ROWS[:4], {"x": 12, "label": None}, *ROWS[4:], {"x": 1, "label": None}]
    plain, result = (gramc.run(grammar, rows, **QUICK) for rows in (ROWS, asked))
    assert result.summaries["data"]["proposals"] == plain.summaries["data"]["proposals"]
    blanks = [row for row in result.scores if row["observed_label"] is None]
    assert [(row["row"], row["log_density"]) for row in blanks] == [(4, None), (9, None)]
    assert blanks[1]["predicted_label"] is False


def test_rows_between_stops_are_predicted_from_the_last_stop(grammar):
    result = gramc.run(grammar, [ROWS[0]] * 6, at=[2, 4], **QUICK)
    assert {row["trials"] for row in result.hypotheses} == {2, 4}
    chances = [line["weight"] for line in result.predictions if line["label"]]
    assert chances[0] == chances[1] < chances[2] == chances[3] < chances[4] == chances[5]


def test_default_stops_thin_out_without_regard_to_later_rows():
    schema = Schema((Column("label", BOOL, observed=True),))

    def chosen(rows):
        return choose_stops(Task("t", rows, tuple(range(len(rows) + 1))), schema, ())

    long = chosen(((True,),) * 100_000)
    assert long[:1001] == list(range(1001))
    assert len(long) < 1030
    assert long[-1] == 100_000
    assert chosen(((True,),) * 5_000)[:-1] == [stop for stop in long if stop < 5_000]
    assert chosen(((True,), (BLANK,), (True,), (BLANK,))) == [0, 1, 3]


@pytest.mark.parametrize("method", ["smc", "mcmc"])
def test_a_run_recovers_when_every_particle_is_ruled_out(grammar, method):
    result = gramc.run(grammar, ROWS, method=method, particles=1, steps=0, params={"noise": 0})
    assert result.hypotheses[-1]["log_likelihood"] == 0
    assert ("recovered" in result.summaries["data"]["warnings"]) == (method == "smc")


def test_one_failing_task_does_not_stop_the_rest(grammar):
    contradiction = [{"x": 1, "label": label, "who": "bad"} for label in (True, False)]
    rows = [*contradiction, *(row | {"who": "good"} for row in ROWS)]
    with pytest.warns(TaskFailedWarning, match="no hypothesis explains row 1"):
        result = gramc.run(grammar, rows, by="who", params={"noise": 0}, **QUICK)
    assert list(result.errors) == ["bad"]
    assert result.best("good") in ("both(even, big)", "both(big, even)")


@pytest.mark.parametrize("method", ["smc", "mcmc"])
@pytest.mark.parametrize("unknown", ["", "only ~ Only"])
def test_a_model_with_nothing_to_choose_runs(unknown, method, tmp_path):
    text = f"""
    grammar Only -> Bool {{ 1: yes = true }}
    data {{ label: Bool }}
    model {{
      {unknown}
      for row in data {{ observe row.label ~ bernoulli(0.25) }}
    }}
    """
    result = gramc.run(write_grammar(tmp_path, text), [{"label": True}] * 2, method=method, **QUICK)
    assert result.hypotheses[-1]["posterior"] == pytest.approx(1)
    assert result.hypotheses[-1]["log_likelihood"] == pytest.approx(2 * math.log(0.25))


def test_a_hypothesis_that_fails_at_a_row_is_unlisted_mass(tmp_path):
    text = GRAMMAR.replace("x < 3", "[true, false][x]")
    rows = [{"x": 0, "label": True}, {"x": 5, "label": None}]
    result = gramc.run(write_grammar(tmp_path, text), rows, pool=["just(even)", "just(tiny)"])
    lines = {line["label"]: line["weight"] for line in result.predictions if line["row"] == 1}
    assert lines == pytest.approx({False: 0.8 * 0.85, True: 0.8 * 0.15, None: 0.2})


def test_long_data_is_predicted_between_sparse_stops(grammar, monkeypatch):
    monkeypatch.setattr(stops, "EVERY_TRIAL_UP_TO", 40)
    monkeypatch.setattr(stop_reports, "EVERY_TRIAL_UP_TO", 40)
    result = gramc.run(grammar, ROWS * 20, **QUICK)
    assert [row["row"] for row in result.scores] == list(range(160))
    assert sorted({row["trials"] for row in result.hypotheses})[39:42] == [40, 50, 62]
    rows, stopped = ROWS * 20, {row["trials"] for row in result.hypotheses}
    for score in result.scores[40:]:
        row, seen = rows[score["row"]], max(stop for stop in stopped if stop <= score["row"])
        chance = chance_of_true(rows[:seen], row["x"])
        exact = math.log(chance if row["label"] else 1 - chance)
        assert score["log_density"] == pytest.approx(exact, abs=1e-6)


@pytest.mark.parametrize("method", ["smc", "mcmc"])
def test_default_steps_are_enough_for_one_stop_after_many_rows(grammar, method):
    result = gramc.run(grammar, ROWS * 40, method=method, particles=6, at="last")
    assert result.summaries["data"]["proposals"] >= 6 * 2000
    assert result.hypotheses[0]["posterior"] == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize("name", ["boolean", "formal_language", "number_game"])
def test_grouping_hypotheses_that_predict_alike_changes_nothing(name, monkeypatch):
    def tables(worth_grouping):
        monkeypatch.setattr(predictive, "_WORTH_GROUPING", worth_grouping)
        result = gramc.run(name, steps=100, particles=30, at="2,last", threads=1)
        lines = {str({**line, "weight": 0}): line["weight"] for line in result.predictions}
        return lines, [row["log_density"] for row in result.scores]

    for grouped, singly in zip(tables(0), tables(10**9), strict=True):
        assert grouped == pytest.approx(singly, abs=1e-8)


def test_sampling_gives_up_on_a_prior_far_from_its_grammar(tmp_path):
    text = "data { y: Bool }\nmodel { x ~ normal(0, 1); prior 1e9 * x\n"
    text += "for row in data { observe row.y ~ bernoulli(0.5) } }"
    with pytest.raises(gramc.GramcError, match="would keep under 1 in"):
        gramc.sample(write_grammar(tmp_path, text), n=1000)
