"""The model's own statements, run on hypotheses from the prior and from near the posterior."""

import math
from collections.abc import Iterator

from gramc.compiler.contract.diagnostics import GramcError
from gramc.runtime.checks.checked_model import CheckedModel, Finding, Target
from gramc.runtime.interface import Machine, Population
from gramc.runtime.task import Task

_HYPOTHESES = 400
_MOST_TASKS = 10
_MOST_TRIALS = 100
_STEPS = 20
_TOLERANCE = 1e-7


def observed_once(checked: CheckedModel) -> Iterator[Finding]:
    """The careful code raises the fault of a cell that is observed twice, or never."""
    cases = 0
    for task, machine, chains in _chains_by_task(checked):
        for hypothesis in chains.hypotheses():
            cases += 1
            try:
                machine.inspector.score_carefully(hypothesis, min(task.trials, _MOST_TRIALS))
            except GramcError as error:
                where = f" in task `{task.name}`" if len(checked.tasks) > 1 else ""
                title = f"{error.title}{where}, under `{machine.notation.format(hypothesis)}`"
                raise GramcError(title, error.span, error.hint) from None
    yield Finding("the model", cases, "hypotheses")


def fast_against_careful(checked: CheckedModel) -> Iterator[Finding]:
    cases, problem = 0, ""
    for task, machine, chains in _chains_by_task(checked):
        for trials in sorted(
            {min(task.trials, most) for most in (checked.few_trials, _MOST_TRIALS)}
        ):
            machine.score(chains, range(len(chains)), trials)
            for hypothesis, fast in zip(chains.hypotheses(), chains.log_likelihood, strict=True):
                careful = machine.inspector.score_carefully(hypothesis, trials)
                cases += 1
                if not problem and not is_close(fast, careful):
                    text = machine.notation.format(hypothesis)
                    problem = (
                        f"after {trials} trials `{text}` has the log "
                        f"likelihood {fast} in inference, but {careful} in the code that predicts"
                    )
    yield Finding("the model", cases, "scores", problem)


def is_close(first: float, second: float) -> bool:
    return math.isclose(first, second, rel_tol=_TOLERANCE, abs_tol=_TOLERANCE)


def _chains_by_task(checked: CheckedModel) -> Iterator[tuple[Task, Machine, Population]]:
    """Half are moved, since draws that all fail on the first row would try little of the model."""
    tasks = checked.tasks[:_MOST_TASKS]
    count = max(checked.affordable(_HYPOTHESES) // len(tasks), 4)
    for task in tasks:
        machine = checked.model.machine(task, checked.params, keep=1)
        chains = checked.drawn(machine, count, "specimens", task.name)
        trials = min(checked.few_trials, task.trials)
        Target(trials).score(machine, chains)
        machine.advance(chains, range(count // 2), steps=_STEPS, trials=trials)
        yield task, machine, chains
