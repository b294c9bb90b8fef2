"""The list-concept learner against Rule, Schulz, Piantadosi & Tenenbaum (2018), and its speed.

    python benchmarks/rewriting.py speed
    python benchmarks/rewriting.py accuracy
    python benchmarks/rewriting.py experiment1 [EXPERIMENT1_CURVES.csv]
    python benchmarks/rewriting.py experiment2

Each is a function that returns rows. The curves have the columns concept, trial and human.
"""

import csv
import functools
import itertools
import random
import resource
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import gramc

Row = dict[str, Any]

TRIALS = 10


class Concept(NamedTuple):
    output: Callable[[list[int]], int | list[int]]
    rules: str


def _index_in_head(xs: list[int]) -> int:
    """As Listing 1 has it: the tail is indexed from 1, by the head less 1."""
    return xs[xs[0] - 1] if 2 <= xs[0] <= len(xs) else 0


def _recursive(base: str, step: str) -> str:
    return f"concept([]) = {base}; concept(cons(x_ y_)) = {step};"


EXPERIMENT_1 = {
    "const": Concept(lambda xs: 3, "concept(x_) = 3;"),
    "total": Concept(sum, "concept(x_) = sum(x_);"),
    "increment": Concept(lambda xs: [x + 1 for x in xs], "concept(x_) = add(1 x_);"),
    "head": Concept(lambda xs: xs[0], "concept(cons(x_ y_)) = x_;"),
    "length": Concept(len, _recursive("0", "succ(concept(y_))")),
    "sort": Concept(sorted, _recursive("[]", "insert(x_ concept(y_))")),
    "deduplicate": Concept(
        lambda xs: list(dict.fromkeys(xs)), _recursive("[]", "cons(x_ concept(remove(x_ y_)))")
    ),
    "cumsum": Concept(  # Listing 1 adds before it recurs, which does not give its own example
        lambda xs: list(itertools.accumulate(xs)), _recursive("[]", "cons(x_ add(x_ concept(y_)))")
    ),
    "filter_odd": Concept(
        lambda xs: [x for x in xs if x % 2 == 0],
        _recursive("[]", "if(even?(x_) cons(x_ concept(y_)) concept(y_))"),
    ),
    "index-in-head": Concept(
        _index_in_head, "concept(cons(0 x_)) = 0; concept(cons(succ(x_) y_)) = nth(x_ y_);"
    ),
    "head-or-tail": Concept(
        lambda xs: max(xs[0], sum(xs[1:])), _recursive("0", "if(greater(x_ sum(y_)) x_ sum(y_))")
    ),
    "count3": Concept(lambda xs: xs.count(3), "concept(x_) = count(3 x_);"),
}
TARGET = "count-head-in-tail"
CURRICULUM = ("count3", "head", "tail")
CONCEPTS = EXPERIMENT_1 | {
    "tail": Concept(lambda xs: xs[1:], _recursive("[]", "y_")),
    TARGET: Concept(lambda xs: xs[1:].count(xs[0]), "concept(cons(x_ y_)) = count(x_ y_);"),
}

PAPER: Row = {"method": "search", "moves": "add_rule,delete_rule", "progress": False}


@functools.cache
def _grammar() -> gramc.CompiledGrammar:
    return gramc.compile("list_concepts")


def draw_input(concept: str, generator: random.Random) -> list[int]:
    """One to five digits. They are uniform, except where the concept would then seldom show."""
    xs = [generator.randrange(10) for _ in range(generator.randint(1, 5))]
    if concept == "index-in-head":
        xs += [generator.randrange(10)] * (len(xs) == 1)
        xs[0] = generator.randint(2, len(xs))
    repeated = {"count3": 3, "deduplicate": generator.choice(xs), TARGET: xs[0]}.get(concept)
    return [repeated if repeated is not None and generator.random() < 0.4 else x for x in xs]


def examples(concept: str, seed: object, /, **labels: object) -> list[Row]:
    """Ten trials with distinct inputs."""
    generator = random.Random(f"{concept} {seed}")
    inputs: dict[tuple[int, ...], None] = {}
    while len(inputs) < TRIALS:
        inputs[tuple(draw_input(concept, generator))] = None
    output = CONCEPTS[concept].output
    return [
        {**labels, "concept": concept, "input": list(xs), "output": output(list(xs))}
        for xs in inputs
    ]


def _trials(data: Sequence[Row], by: Sequence[str], result: gramc.Result) -> list[Row]:
    """The data's rows, each with its trial and whether the likeliest output was the true one."""
    guesses: dict[tuple[str, int], Any] = {}
    for line in sorted(result.predictions, key=lambda line: -line["weight"]):
        if line["output"] is not None:
            guesses.setdefault((line["task"], line["row"]), line["output"])
    rows = []
    for at, row in enumerate(data):
        guess = guesses.get(("/".join(str(row[name]) for name in by), at % TRIALS))
        rows.append(row | {"trial": at % TRIALS + 1, "correct": guess == row["output"]})
    return rows


def _best(result: gramc.Result, trials: int) -> dict[str, list[str]]:
    best = defaultdict(list)
    for row in result.hypotheses:
        if row["trials"] == trials:
            best[row["task"]].append(row["hypothesis"])
    return best


def is_concept(hypothesis: str, concept: str, after: Sequence[str] = ()) -> bool:
    """Whether the rules are surely right on a hundred fresh inputs, `after` earlier stages."""
    tests = (examples(concept, f"test {seed}") for seed in range(10))
    scores = (gramc.score(_grammar(), data, hypothesis=hypothesis, after=after) for data in tests)
    return all(score.log_likelihood > -1e-9 for score in scores)


def accuracy(
    seeds: Iterable[int] = range(10), concepts: Iterable[str] = tuple(EXPERIMENT_1), **options: Any
) -> list[Row]:
    """The default learner on the tenth trial, in 5 CPU seconds, with new inputs for each seed."""
    rows, options = [], {"seconds": 5, "progress": False} | options
    for seed in seeds:
        data = [row for concept in concepts for row in examples(concept, seed, seed=seed)]
        result = gramc.run("list_concepts", data, seed=seed, **options)
        best = _best(result, TRIALS - 1)
        rows += [
            row | {"hypothesis": best[row["concept"]][0]}
            for row in _trials(data, ["concept"], result)
            if row["trial"] == TRIALS
        ]
    return rows


def experiment1(people: int = 30, seed: int = 0, **options: Any) -> list[Row]:
    """The paper's learner: a row for each simulated person, concept and trial."""
    by = ["person", "concept"]
    data = [
        row
        for person, concept in itertools.product(range(people), EXPERIMENT_1)
        for row in examples(concept, (seed, person), person=person)
    ]
    options = PAPER | {"steps": 1500, "params": {"paper": True}, "at": range(TRIALS)} | options
    return _trials(data, by, gramc.run("list_concepts", data, by=by, seed=seed, **options))


def curves(rows: Iterable[Row], group: str = "concept") -> dict[str, list[float]]:
    """The share correct at each trial."""
    cells: dict[str, list[list[bool]]] = defaultdict(lambda: [[] for _ in range(TRIALS)])
    for row in rows:
        cells[row[group]][row["trial"] - 1].append(row["correct"])
    return {name: list(map(statistics.fmean, trials)) for name, trials in cells.items()}


def fit_to_people(rows: Iterable[Row], path: Path) -> Row:
    """The paper's two correlations. A flat curve has none, and counts as 0 in the mean."""
    with path.open(encoding="utf-8") as file:
        people = curves(
            {"concept": row["concept"], "trial": int(row["trial"]), "correct": float(row["human"])}
            for row in csv.DictReader(file)
        )
    model = curves(rows)
    means = ([statistics.fmean(side[name]) for name in model] for side in (people, model))
    each = [
        statistics.correlation(people[name], curve) if len(set(curve)) > 1 else 0.0
        for name, curve in model.items()
    ]
    return {
        "r_of_means": statistics.correlation(*means),
        "mean_r_of_curves": statistics.fmean(each),
    }


def experiment2(people: int = 30, seed: int = 0, target: int = 3, **options: Any) -> list[Row]:
    """A row for each condition, simulated person and trial of the target, which is learned last.

    As in the authors' code, the rules of stage `target` are `concept(x_) = a number`.
    `found` is whether one of the ten best hypotheses at the last prediction is the target.
    """
    others = [name for name in EXPERIMENT_1 if name not in CURRICULUM]
    data = []
    for condition, person in itertools.product(("curriculum", "random"), range(people)):
        generator = random.Random(f"{seed} {person}")
        earlier = generator.sample(CURRICULUM if condition == "curriculum" else others, 3)
        for concept in (*earlier, TARGET):
            data += examples(concept, (seed, person), condition=condition, person=person)
    by, params = ["condition", "person"], {"paper": True, "target": target}
    options = PAPER | {"steps": 500, "params": params, "at": range(TRIALS)} | options
    result = gramc.run("list_concepts", data, by=by, stage="concept", seed=seed, **options)
    best, rows = _best(result, TRIALS - 1), []
    for (condition, person), group in itertools.groupby(
        _trials(data, [*by, "concept"], result), lambda row: (row["condition"], row["person"])
    ):
        trials = list(group)
        *earlier, last = (
            best[f"{condition}/{person}/{row['concept']}"] for row in trials[::TRIALS]
        )
        known = [hypotheses[0] for hypotheses in earlier]
        found = any(is_concept(hypothesis, TARGET, known) for hypothesis in last)
        rows += [row | {"found": found} for row in trials[-TRIALS:]]
    return rows


def _steps(concept: str, data: Sequence[Row]) -> int:
    """As the step limit counts them: a background operator is one step, however much it does."""
    traces = gramc.score(_grammar(), data, hypothesis=CONCEPTS[concept].rules, trace=True).traces
    return sum(row["step"] > 0 for row in traces)


def speed(count: int = 2_000, rounds: int = 20) -> list[Row]:
    """For each concept with nine examples, in CPU time.

    `scores` are whole evaluations of the true rules, prior included, with no early stopping and
    nothing remembered. `steps` are the rewrite steps in those. `proposals` and `evaluations` are
    those of chains that start at the true rules. `growth` is the rise in the process's peak memory
    while the chains run on, in kilobytes.
    """
    from gramc.inputs import load_tasks

    model, everyone, rows = _grammar().model, range(count), []
    for name, concept in EXPERIMENT_1.items():
        data = examples(name, 0)[:9]
        machine = model.machine(load_tasks(_grammar(), data)[0], {})
        chains = model.population(count)
        hypothesis = machine.parse(concept.rules)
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


def main(command: str, *paths: str) -> None:
    _grammar()
    started = time.process_time()
    if command == "speed":
        rows = speed()
        rates = ("scores", "steps", "proposals", "evaluations")
        overall = {rate: statistics.harmonic_mean(row[rate] for row in rows) for rate in rates}
        for row in (*rows, {"concept": "all", **overall}):
            print(f"{row.pop('concept'):14}", *(f"{k} {v:>11,.0f} " for k, v in row.items()))
    elif command == "accuracy":
        for seed, group in itertools.groupby(accuracy(), lambda row: row["seed"]):
            rows = list(group)
            wrong = [row["concept"] for row in rows if not row["correct"]]
            exact = sum(is_concept(row["hypothesis"], row["concept"]) for row in rows)
            print(f"seed {seed}: {len(rows) - len(wrong)} right, {exact} found; missed {wrong}")
    elif command == "experiment1":
        rows = experiment1()
        for name, curve in curves(rows).items():
            print(f"{name:14}", *(f"{share:.2f}" for share in curve))
        print("last five trials", statistics.fmean(r["correct"] for r in rows if r["trial"] > 5))
        print(*(fit_to_people(rows, Path(path)) for path in paths))
    else:
        for target in (3, -1):
            rows = experiment2(target=target)
            for name, curve in curves(rows, "condition").items():
                found = sum(row["found"] for row in rows if row["condition"] == name) // TRIALS
                shares = (f"{share:.2f}" for share in curve)
                print(f"target={target} {name:10} found by {found:2}; correct", *shares)
    print(f"{time.process_time() - started:.1f} CPU seconds")


if __name__ == "__main__":
    if not {"speed", "accuracy", "experiment1", "experiment2"} & set(sys.argv[1:2]):
        sys.exit(__doc__)
    main(*sys.argv[1:])
