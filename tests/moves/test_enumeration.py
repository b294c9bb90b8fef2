"""`--method enumerate` against lists and sums made without gramc."""

import math

import numpy as np
import pytest
import small_model

import gramc
from moves.spaces import ROWS, SPACES, TASK

BAND = 0.5
DATA = [{"n": n, "label": label} for n, label in ROWS]

each_space = pytest.mark.parametrize("space", SPACES.values(), ids=SPACES)


def listed(space, batch, most=math.inf):
    enumeration = space.model.machine(TASK, {}).enumeration(0)
    room, found = space.model.population(batch), []
    while not enumeration.is_finished and len(found) < most:
        count = enumeration.fill(room, range(batch))
        found += room.hypotheses()[:count]
    return found, enumeration


def run(folder, text, data=DATA, **options):
    grammar = small_model.write_grammar(folder, text)
    gramc.run(grammar, data, method="enumerate", out=folder / "run", overwrite=True, **options)
    return gramc.load(folder / "run"), small_model.outputs(folder / "run")


@each_space
def test_every_hypothesis_comes_once_in_bands_of_falling_prior(space):
    found, enumeration = listed(space, 7)
    assert sorted(found) == sorted(space.hypotheses)
    assert enumeration.covered == 1
    chances = dict(zip(space.hypotheses, (m.chance for m in space.members), strict=True))
    log_priors = np.log([chances[hypothesis] for hypothesis in found])
    assert (log_priors - np.minimum.accumulate(log_priors)).max() <= BAND + 1e-9
    assert listed(space, 1_000)[0] == found


@pytest.mark.parametrize("name", ["lexicon", "constants"])
def test_the_mass_covered_is_that_of_the_hypotheses_given(name):
    space = SPACES[name]
    chances = dict(zip(space.hypotheses, (m.chance for m in space.members), strict=True))
    found, enumeration = listed(space, 50, most=150)
    share = sum(chances[hypothesis] for hypothesis in found) / sum(chances.values())
    assert 0.3 < share < 0.99
    assert enumeration.covered == pytest.approx(share, rel=1e-9)


@each_space
def test_a_run_gives_the_exact_posterior_and_evidence(space, tmp_path):
    result, files = run(tmp_path, space.text, top=5)
    numbers = {hypothesis: number for number, hypothesis in enumerate(space.hypotheses)}
    machine = space.model.machine(TASK, {})
    assert {row["trials"] for row in result.hypotheses} == {1, 2, 3, 4, 5}
    for row in result.hypotheses:
        exact = space.probabilities(row["trials"])
        assert row["posterior"] == pytest.approx(
            exact[numbers[machine.notation.parse(row["hypothesis"])]]
        )
        assert row["posterior"] == pytest.approx(np.sort(exact)[-row["rank"]])
    task = files["run.json"]["tasks"]["data"]
    evidence = space.probabilities(0) @ np.exp(space.log_likelihoods[-1])
    assert task["log_evidence"] == pytest.approx(math.log(evidence))
    assert task["diagnostics"]["enumerated"] == len(space.members)
    assert task["diagnostics"]["prior_mass"] == 1
    assert not task["warnings"]
    # Beyond the pool, a sample stands for the rest.
    for row in result.scores:
        logs = space.log_likelihoods
        chance = space.probabilities(row["row"]) @ np.exp(logs[row["row"] + 1] - logs[row["row"]])
        assert math.exp(row["log_density"]) == pytest.approx(chance, abs=0.01)


def test_predictions_are_exact_in_a_small_space(tmp_path):
    rows = small_model.ROWS
    result, _ = run(tmp_path, small_model.GRAMMAR, rows, keep=10)
    chances = {row["row"]: row["weight"] for row in result.predictions if row["label"]}
    exact = {at: small_model.chance_of_true(rows[:at], row["x"]) for at, row in enumerate(rows)}
    assert chances == pytest.approx(exact)


def test_a_small_budget_says_what_it_missed(tmp_path):
    space = SPACES["constants"]
    result, files = run(tmp_path, space.text, steps=30, particles=2)
    task = files["run.json"]["tasks"]["data"]
    numbers = [space.hypotheses.index(hypothesis) for hypothesis in listed(space, 60, most=60)[0]]
    priors = space.probabilities(0)[numbers]
    assert task["diagnostics"]["prior_mass"] == pytest.approx(priors.sum())
    partial_sum = priors @ np.exp(space.log_likelihoods[-1][numbers])
    assert task["log_evidence"] == pytest.approx(math.log(partial_sum))
    assert "uncovered" in task["warnings"]
    assert "60 hypotheses" in repr(result)


def test_threads_and_a_replay_change_nothing(tmp_path):
    def files(name, **options):
        gramc.run("boolean", method="enumerate", at="3,last", out=tmp_path / name, **options)
        return {k: v for k, v in small_model.outputs(tmp_path / name).items() if k != "run.json"}

    assert files("one", steps=200, threads=1) == files("two", steps=200, threads=2)
    assert files("timed", seconds=0.1) == files("again", replay=tmp_path / "timed")


def test_constants_alone_are_enumerated_though_their_values_are_endless(tmp_path):
    text = """data { count: Int }
    model { k ~ geometric(0.3); for row in data { observe row.count ~ poisson(k + 1) } }"""
    _, files = run(tmp_path, text, [{"count": 4}])
    exact = sum(0.3 * 0.7**k * math.exp(-k - 1) * (k + 1) ** 4 / 24 for k in range(200))
    assert files["run.json"]["tasks"]["data"]["log_evidence"] == pytest.approx(math.log(exact))


def test_mass_that_a_failing_prior_loses_is_not_counted_as_missed(tmp_path):
    text = """data { y: Int }
    model {
      n ~ uniform_int(0, 2); k ~ uniform_int(1, n)
      for row in data { observe row.y ~ exactly(k) }
    }"""
    task = run(tmp_path, text, [{"y": 1}])[1]["run.json"]["tasks"]["data"]
    assert task["diagnostics"]["prior_mass"] == 1
    assert task["log_evidence"] == pytest.approx(math.log(0.75))


def test_real_constants_are_refused():
    with pytest.raises(gramc.GramcError, match="is a real number, so hypotheses cannot be"):
        gramc.run("lot", method="enumerate")


def test_data_that_nothing_explains_are_named(tmp_path):
    rows = [{"x": 1, "label": True}, {"x": 1, "label": False}]
    with pytest.raises(gramc.GramcError, match="no hypothesis explains row 1"):
        run(tmp_path, small_model.GRAMMAR, rows, params={"noise": 0})
