"""Accuracy on the list functions of Rule (2020): python benchmarks/list_functions.py trials.csv

The file has a row for each trial, in the order that people saw them: `function`, `input`, `output`,
how many `people` answered, and how many were `correct`.
"""

import argparse
import csv
import json
import sys
from collections import defaultdict
from pathlib import Path
from statistics import fmean

import gramc

LAST_SPARSE = "c100"  # the later functions were written for the rich language alone
LAST_FUNCTION = {"list_functions": None, "list_functions_sparse": LAST_SPARSE}
FIGURES = ("accuracy", "weighted", "people")


def read_trials(path):
    trials = defaultdict(list)
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        for row in csv.DictReader(file):
            trials[row["function"]].append(row)
    return dict(sorted(trials.items()))


def halves(names):
    """Alternate functions: the grammars were tuned on the first half only."""
    return {"tuning": list(names)[::2], "held-out": list(names)[1::2]}


def measure_function(grammar, name, trials, *, seconds=2.0, **options):
    """One function's figures, at `seconds` of CPU time a trial. `options` go to `gramc.run`."""
    # Nothing is left to predict after the last trial, so no time should go into learning from it.
    outputs = [trial["output"] for trial in trials[:-1]] + [None]
    rows = [
        {"function": name, "input": trial["input"], "output": output}
        for trial, output in zip(trials, outputs, strict=True)
    ]
    budget = seconds and seconds * len(trials)
    result = gramc.run(grammar, rows, seconds=budget, threads=1, progress=False, **options)
    chances = [{} for _ in trials]
    for line in result.predictions:
        if line["output"] is not None:
            chances[line["row"]][tuple(line["output"])] = line["weight"]
    pairs = list(zip(chances, (tuple(json.loads(t["output"])) for t in trials), strict=True))
    return {
        "function": name,
        "accuracy": fmean(max(chance, key=chance.get, default=None) == y for chance, y in pairs),
        "weighted": fmean(chance.get(y, 0.0) for chance, y in pairs),
        "people": fmean(int(trial["correct"]) / int(trial["people"]) for trial in trials),
        "best": result.best(),
    }


def measure(path, grammar, *, subset=None, report=lambda row: None, **options):
    """A row for each function. `subset` is `tuning`, `held-out`, or names joined by commas."""
    trials = read_trials(path)
    names = halves(trials).get(subset) or (subset.split(",") if subset else list(trials))
    if unknown := [name for name in names if name not in trials]:
        raise gramc.GramcError(f"{path} has no function {unknown[0]}")
    last = LAST_FUNCTION.get(Path(grammar).stem)
    compiled, tuning = gramc.compile(grammar), halves(trials)["tuning"]
    rows = []
    for name in names:
        if last is None or name <= last:
            row = measure_function(compiled, name, trials[name], **options)
            rows.append(row | {"half": "tuning" if name in tuning else "held-out"})
            report(rows[-1])
    return rows


def summarise(rows):
    """Mean figures up to c100 and over all functions, for both halves together and for each."""
    early = [row for row in rows if row["function"] <= LAST_SPARSE]
    ranges = {f"up to {LAST_SPARSE}": early} | ({"all": rows} if len(rows) > len(early) else {})
    return [
        {"functions": title, "half": half, "count": len(chosen)}
        | {figure: fmean(row[figure] for row in chosen) for figure in FIGURES}
        for title, members in ranges.items()
        for half in ("both", "tuning", "held-out")
        if (chosen := [row for row in members if half in ("both", row["half"])])
    ]


def figures_of(row):
    return " | ".join(f"{row[figure]:.3f}" for figure in FIGURES)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trials", help="the path of trials.csv")
    parser.add_argument("--grammar", action="append", help="a name or path; default: both bundled")
    parser.add_argument("--seconds", type=float, default=2.0, help="CPU seconds a trial")
    parser.add_argument("--subset", help="tuning, held-out, or names such as c001,c003")
    parser.add_argument("--seed", type=int, default=0)
    options = vars(parser.parse_args())
    path, grammars = options.pop("trials"), options.pop("grammar") or LAST_FUNCTION

    def report(row):
        print(f"{row['function']} | {figures_of(row)} | {row['best']}", file=sys.stderr)

    print("| grammar | functions | half | count | accuracy | posterior-weighted | people |")
    print("| --- " * 7 + "|")
    for grammar in grammars:
        for row in summarise(measure(path, grammar, report=report, **options)):
            labels = f"{grammar} | {row['functions']} | {row['half']} | {row['count']}"
            print(f"| {labels} | {figures_of(row)} |", flush=True)


if __name__ == "__main__":
    try:
        main()
    except (gramc.GramcError, OSError) as error:
        sys.exit(str(error))
