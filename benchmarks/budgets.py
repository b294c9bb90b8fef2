"""How closely `--seconds` is met, from few rows to many.

    python benchmarks/budgets.py [--rows 10 1000 100000] [--seconds 0.1 1]

Each line gives the CPU time that the task used, over the time that it was given, then
its stops, its proposals and its best hypothesis.
"""

import argparse
import itertools
import math
import random

import gramc


def parabola(generator):
    x = generator.uniform(0, 5)
    return {"x": x, "y": 3 * x * x + 2 + generator.gauss(0, 1)}


def concept(generator):
    color = generator.choice(["red", "green", "blue"])
    shape = generator.choice(["square", "circle", "triangle"])
    label = (color == "red" or shape == "circle") != (generator.random() < 0.05)
    return {"color": color, "shape": shape, "label": label}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[10, 100, 2_000, 100_000])
    parser.add_argument("--seconds", type=float, nargs="+", default=[0.1, 0.5, 3])
    parser.add_argument("--method", default="smc")
    options = parser.parse_args()
    makers = {"boolean": concept, "regression": parabola}
    for (name, make), rows in itertools.product(makers.items(), options.rows):
        grammar, generator = gramc.compile(name), random.Random(rows)
        data = [make(generator) for _ in range(rows)]
        for seconds, at in itertools.product(options.seconds, (None, "last")):
            label = f"{name:10} {rows:7,} rows {seconds:4g} s  at {at or 'each':4}"
            try:
                result = gramc.run(grammar, data, seconds=seconds, at=at, method=options.method)
            except gramc.GramcError as error:
                print(f"{label}  refused: {str(error).splitlines()[0]}")
                continue
            summary = result.summaries["data"]
            stops, ratio = (
                len({row["trials"] for row in result.hypotheses}),
                summary["cpu_seconds"] / seconds,
            )
            size = math.log10(max(summary["proposals"], 1))
            print(f"{label}  {ratio:4.2f}  {stops:4} stops  10^{size:.1f}  {result.best()[:60]}")


if __name__ == "__main__":
    main()
