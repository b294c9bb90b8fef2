"""The speed and accuracy of the default list-concept learner.

    python benchmarks/rewriting.py speed
    python benchmarks/rewriting.py accuracy

Each is a function that returns rows. The concepts are those of examples/list_concepts.py.
"""

import itertools
import statistics
import sys
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import gramc

sys.path.insert(0, str(Path(__file__).parents[1] / "examples"))

from list_concepts import (
    CONCEPTS,
    EXPERIMENT_1,
    TRIALS,
    Row,
    best_hypotheses,
    examples,
    grammar,
    is_concept,
    scored_trials,
)


def accuracy(
    seeds: Iterable[int] = range(10), concepts: Iterable[str] = tuple(EXPERIMENT_1), **options: Any
) -> list[Row]:
    """The default learner on the tenth trial, in 5 CPU seconds, with new inputs for each seed."""
    rows, options = [], {"seconds": 5, "progress": False} | options
    for seed in seeds:
        data = [row for concept in concepts for row in examples(concept, seed, seed=seed)]
        result = gramc.run("list_concepts", data, seed=seed, **options)
        best = best_hypotheses(result, TRIALS - 1)
        rows += [
            row | {"hypothesis": best[row["concept"]][0]}
            for row in scored_trials(data, ["concept"], result)
            if row["trial"] == TRIALS
        ]
    return rows


def _steps(concept: str, data: Sequence[Row]) -> int:
    """As the step limit counts them: a background operator is one step, however much it does."""
    traces = gramc.score(grammar(), data, hypothesis=CONCEPTS[concept].rules, trace=True).traces
    return sum(row["step"] > 0 for row in traces)


def speed(count: int = 2_000, rounds: int = 20) -> list[Row]:
    """For each concept with nine examples, in CPU time.

    `scores` are whole evaluations of the true rules, prior included, with no early stopping and
    nothing remembered. `steps` are the rewrite steps in those. `proposals` and `evaluations` are
    those of chains that start at the true rules. `growth` is the rise in the process's peak memory
    while the chains run on, in kilobytes.
    """
    import resource  # which Windows lacks

    from gramc.api.inputs import load_tasks

    model, everyone, rows = grammar().model, range(count), []
    for name, concept in EXPERIMENT_1.items():
        data = examples(name, 0)[:9]
        machine = model.machine(load_tasks(grammar(), data)[0], {})
        chains = model.population(count)
        hypothesis = machine.notation.parse(concept.rules)
        for at in everyone:
            chains[at], chains.random[at] = hypothesis, at
        started = time.process_time()
        for _ in range(rounds):
            machine.score(chains, everyone, len(data))
        scores = count * rounds / (time.process_time() - started)
        machine.advance(chains, everyone, steps=rounds, trials=len(data))
        machine.take_counters()
        peak, started = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.process_time()
        machine.advance(chains, everyone, steps=5 * rounds, trials=len(data))
        seconds, counters = time.process_time() - started, machine.take_counters()
        rows.append(
            {
                "concept": name,
                "scores": scores,
                "steps": scores * _steps(name, data),
                "proposals": counters.proposed.total() / seconds,
                "evaluations": counters.evaluations / seconds,
                "growth": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - peak,
            }
        )
    return rows


def main(command: str) -> None:
    grammar()
    started = time.process_time()
    if command == "speed":
        rows = speed()
        rates = ("scores", "steps", "proposals", "evaluations")
        overall = {rate: statistics.harmonic_mean(row[rate] for row in rows) for rate in rates}
        for row in (*rows, {"concept": "all", **overall}):
            print(f"{row.pop('concept'):14}", *(f"{k} {v:>11,.0f} " for k, v in row.items()))
    else:
        for seed, group in itertools.groupby(accuracy(), lambda row: row["seed"]):
            rows = list(group)
            wrong = [row["concept"] for row in rows if not row["correct"]]
            exact = sum(is_concept(row["hypothesis"], row["concept"]) for row in rows)
            print(f"seed {seed}: {len(rows) - len(wrong)} right, {exact} found; missed {wrong}")
    print(f"{time.process_time() - started:.1f} CPU seconds")


if __name__ == "__main__":
    if sys.argv[1:] not in (["speed"], ["accuracy"]):
        sys.exit(__doc__)
    main(sys.argv[1])
