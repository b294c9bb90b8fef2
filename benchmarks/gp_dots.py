"""Relative errors of the Gaussian-process models: python benchmarks/gp_dots.py sequences.csv

The error of a row is its expected miss, over the length of the true step. It counts from row 2.
"""

import argparse
import math
from collections import Counter, defaultdict
from statistics import fmean

import gramc

GRAMMARS = ("gp_structure", "gp_single", "ridge")


def errors_by_sequence(result):
    points = {(row["task"], row["row"]): (row["x"], row["y"]) for row in result.data}
    misses = Counter()
    for line in result.predictions:
        place = line["task"], line["row"]
        misses[place] += line["weight"] * math.dist((line["x"], line["y"]), points[place])
    errors = defaultdict(list)
    for (task, row), point in points.items():
        if row >= 2:
            assert (task, row) in misses, f"row {row} of {task} has no prediction"
            errors[task].append(misses[task, row] / math.dist(point, points[task, row - 1]))
    return {task: fmean(values) for task, values in errors.items()}


def relative_errors(path, *, grammars=GRAMMARS, seconds=3.0, seed=0, from_first=False):
    settings = {"seconds": seconds, "seed": seed, "params": {"from_first": from_first}}
    for grammar in grammars:
        errors = errors_by_sequence(gramc.run(grammar, path, **settings))
        yield {"grammar": grammar, "relative_error": fmean(errors.values()), "by_sequence": errors}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path")
    parser.add_argument("--grammars", nargs="+", default=GRAMMARS)
    parser.add_argument("--seconds", type=float, default=3.0, help="for each sequence")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--from-first", action="store_true")
    for row in relative_errors(**vars(parser.parse_args())):
        print("{grammar:14}{relative_error:.3f}".format(**row))


if __name__ == "__main__":
    main()
