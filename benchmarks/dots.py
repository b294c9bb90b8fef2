"""`lot` beside a sampler written by hand in C: python benchmarks/dots.py sequences.csv [PROGRAM]

PROGRAM is built elsewhere, and is run as `PROGRAM STEPS SEED < sequences.csv`. It prints
predictions in gramc's format, and on standard error a JSON object with `evaluations` and
`cpu_seconds`. Without it, only our side is measured.
"""

import argparse
import csv
import json
import math
import subprocess
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path
from statistics import fmean, median

import gramc

ACCEPTED_PIXELS = 0.026 * 1536
YARDSTICK_STEPS = 20_000


def read_points(path):
    points = defaultdict(list)
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        for row in csv.DictReader(file):
            points[row["sequence"]].append((float(row["x"]), float(row["y"])))
    return points


def accuracy(predictions, points):
    """Means over sequences. One is solved if each of its last five rows is hit with over half the
    weight. A row's error is its expected miss over the true step's length, and counts from row 2.
    """
    near, misses = Counter(), Counter()
    for line in predictions:
        task, row, weight = line["task"], int(line["row"]), float(line["weight"])
        miss = math.dist((float(line["x"]), float(line["y"])), points[task][row])
        near[task, row] += weight * (miss < ACCEPTED_PIXELS)
        misses[task, row] += weight * miss
    hits, solved, errors = [], 0, []
    for task, path in points.items():
        rows = range(1, len(path))
        assert all((task, row) in misses for row in rows[1:]), f"{task} lacks a prediction"
        hits.append(sum(near[task, row] for row in rows))
        solved += all(near[task, row] > 0.5 for row in rows[-5:])
        errors.append(fmean(misses[task, r] / math.dist(path[r], path[r - 1]) for r in rows[1:]))
    return {
        "hits": fmean(hits),
        "solved": solved,
        "relative_error": fmean(errors),
        "median_error": median(errors),
    }


def _row(sampler, totals, predictions, path):
    rate = round(totals["evaluations"] / totals["cpu_seconds"])
    work = {"cpu_seconds": totals["cpu_seconds"], "evaluations_per_second": rate}
    return {"sampler": sampler} | work | accuracy(predictions, read_points(path))


def ours(path, *, grammar="lot", label="", **options):
    with tempfile.TemporaryDirectory() as folder:
        result = gramc.run(grammar, path, by="sequence", out=folder, progress=False, **options)
        totals = json.loads(Path(folder, "run.json").read_text(encoding="utf-8"))
        return _row(label or grammar, totals, result.predictions, path)


def yardstick(path, program, seed):
    command = [str(Path(program).absolute()), str(YARDSTICK_STEPS), str(seed)]
    done = subprocess.run(command, input=Path(path).read_bytes(), capture_output=True, check=True)
    predictions = csv.DictReader(done.stdout.decode().splitlines())
    return _row("hand-written C", json.loads(done.stderr), predictions, path)


def compare(path, program=None, *, seconds=(1.5,), seed=1):
    """With a program, also `lot` in half its time, with scouts and without."""
    if program:
        yield (theirs := yardstick(path, program, seed))
        half = theirs["cpu_seconds"] / 2 / len(read_points(path))
        yield ours(path, label="lot, half the time", seconds=half, seed=seed)
        yield ours(path, label="the same, no scouts", seconds=half, seed=seed, scouting=0)
    for each in seconds:
        yield ours(path, label=f"lot, {each:g} s each", seconds=each, seed=seed)


def thread_gain(path, steps=2_000):
    """How many times sooner two threads end than one: on all the tasks, and within one task."""
    name, points = next(iter(read_points(path).items()))
    single = [{"sequence": name, "x": x, "y": y} for x, y in points]
    gramc.compile("lot")

    def seconds(data, steps, threads):
        started = time.perf_counter()
        gramc.run("lot", data, by="sequence", steps=steps, threads=threads, progress=False)
        return time.perf_counter() - started

    for tasks, data, count in (("all", path, steps), ("one", single, 25 * steps)):
        yield {"tasks": tasks, "gain": seconds(data, count, 1) / seconds(data, count, 2)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path")
    parser.add_argument("program", nargs="?")
    parser.add_argument("--seconds", type=float, nargs="*", default=[1.5], help="for each sequence")
    parser.add_argument("--seed", type=int, default=1)
    for row in compare(**vars(parser.parse_args())):
        print(json.dumps(row), flush=True)


if __name__ == "__main__":
    main()
