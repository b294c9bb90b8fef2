"""A learner that is kept and given more trials, steps or other params, against exact sums."""

import contextlib
import dataclasses
import math

import pytest
from small_model import GRAMMAR, ROWS, exact, write_grammar

import gramc
from gramc.runtime.inference.learner import Learner
from gramc.runtime.settings import Settings
from gramc.runtime.task import Task

WEIGHTED = GRAMMAR.replace("4: just", "plain: just") + "param plain = 4.0\n"
SETTINGS = Settings(particles=3000, steps=30, keep=3)
TRIALS = [[(row["x"], row["label"])] for row in ROWS]
# The sd of the log evidence is near 0.03 at this size, and that of a probability near 0.01.
LOG_TOLERANCE, TOLERANCE = 0.13, 0.04


@pytest.fixture(scope="module")
def grammar(tmp_path_factory):
    return gramc.compile(write_grammar(tmp_path_factory.mktemp("small"), WEIGHTED))


def learner_of(grammar, trials=8, **options):
    task = Task("data", tuple(row for (row,) in TRIALS[:trials]), tuple(range(trials + 1)))
    return contextlib.closing(
        Learner(grammar.model, task, dataclasses.replace(SETTINGS, **options))
    )


def exact_with(plain, noise=0.15):
    """A cost on `just` is a factor on its weight, since `exact` normalises the prior."""
    return exact(ROWS, noise=noise, cost=math.log(4 / plain))


def worst_error(learner, belief, posterior):
    found = {learner.workspace.text(h): p for h, p in belief.posterior.mixture.items()}
    return max(abs(found.get(text, 0) - p) for text, p in posterior.items())


@pytest.mark.parametrize("method", ["smc", "mcmc", "enumerate"])
@pytest.mark.parametrize("before", [{}, {"plain": 0.0}, {"noise": 0.0}])
def test_new_weights_give_the_exact_answer_for_them(grammar, method, before):
    log_evidence, posterior = exact_with(plain=60, noise=0.2)
    with learner_of(grammar, method=method, params=before) as learner:
        assert worst_error(learner, learner.learn(), posterior) > 4 * TOLERANCE
        belief = learner.set_params({"plain": 60.0, "noise": 0.2})
        assert worst_error(learner, belief, posterior) < TOLERANCE
    assert belief.evidence.log == pytest.approx(log_evidence, abs=LOG_TOLERANCE)


def test_new_weights_keep_what_was_found(grammar):
    with learner_of(grammar, particles=1, steps=0, scouting=0) as learner:
        learner.learn()
        learner.step(2000)
        best = learner.set_params({"plain": 0.5}).posterior.ranked[0][0].hypothesis
        assert learner.workspace.text(best) in ("both(even, big)", "both(big, even)")


def test_refused_params_leave_it_as_it_was(grammar):
    with (
        learner_of(grammar, 6, particles=50) as learner,
        learner_of(grammar, 6, particles=50) as twin,
    ):
        assert learner.learn().posterior == twin.learn().posterior
        with pytest.raises(gramc.GramcError, match="no param `plane`"):
            learner.set_params({"plane": 1.0})
        assert learner.add_trials(TRIALS[6:]).posterior == twin.add_trials(TRIALS[6:]).posterior


@pytest.mark.parametrize("method", ["smc", "mcmc", "search"])
def test_trials_added_one_by_one_give_what_a_run_gives(grammar, method):
    options = {"method": method, "particles": 40, "steps": 60, "keep": 10}
    result = gramc.run(grammar, ROWS, **options)
    with learner_of(grammar, 0, taper=False, **options) as learner:
        learner.learn(is_last=False)
        for number, trial in enumerate(TRIALS, 1):
            belief = learner.add_trials([trial], is_last=number == len(TRIALS))
        found = [(learner.workspace.text(s.hypothesis), p) for s, p in belief.posterior.ranked]
    assert (belief.evidence and belief.evidence.log) == result.log_evidence
    assert found == [
        (r["hypothesis"], r["posterior"]) for r in result.hypotheses if r["trials"] == 8
    ]


def test_single_steps_mix_and_keep_the_carried_evidence(grammar, monkeypatch):
    """Each step needs random numbers of its own, or a chain repeats one proposal for ever."""
    monkeypatch.setattr("gramc.runtime.inference.rounds.known_part", lambda *_, **__: None)
    with learner_of(grammar, particles=1, steps=0, scouting=0) as learner:
        log_evidence = learner.learn().estimate.mass.log
        estimates = [learner.step(1).estimate for _ in range(300)]
    assert len({estimate.sample[0] for estimate in estimates}) > 4
    assert estimates[-1].mass.log == pytest.approx(log_evidence)


@pytest.mark.parametrize("method", ["smc", "mcmc"])
def test_single_steps_keep_the_exact_evidence(grammar, method):
    with learner_of(grammar, method=method, particles=300) as learner:
        learner.learn()
        logs = [learner.step(1).evidence.log for _ in range(30)]
    assert logs == pytest.approx([exact_with(plain=4)[0]] * 30, abs=LOG_TOLERANCE)


@pytest.mark.parametrize("method", ["smc", "mcmc"])
def test_more_steps_keep_the_posterior(grammar, method):
    with learner_of(grammar, method=method) as learner:
        assert worst_error(learner, learner.step(40), exact_with(plain=4)[1]) < TOLERANCE
