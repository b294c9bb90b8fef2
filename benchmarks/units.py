"""How often `regression` finds a law, in ordinary and in extreme units.

    python benchmarks/units.py [--seeds 3]

A law counts as found if the best formula is within twice the noise of it, on new inputs.
"""

import argparse
import math
import random

import gramc

LAWS = {
    "line": lambda x: 1.5 * x - 4,
    "cubic": lambda x: 0.05 * x**3 + 2,
    "inverse square": lambda x: 30 / x**2,
    "root": lambda x: 7 * math.sqrt(x) + 1,
    "logarithm": lambda x: 5 * math.log(x) + 3,
    "decay": lambda x: 20 * math.exp(-0.4 * x),
    "wave": lambda x: 6 * math.sin(1.3 * x),
    "saturation": lambda x: 12 * x / (x + 3),
}
UNITS = [(1, 1), (1e6, 1e-9), (1e40, 1e-40), (1e-40, 1e-40), (1e-40, 1e40)]
NOISE = 0.1


def is_found(grammar, law, x_unit, y_unit, seed):
    generator = random.Random(seed)
    xs = [generator.uniform(1, 10) for _ in range(30)]
    rows = [{"x": x * x_unit, "y": (law(x) + generator.gauss(0, NOISE)) * y_unit} for x in xs]
    try:
        best = gramc.run(grammar, rows, at="last", seed=seed).best()
    except gramc.GramcError:
        return False
    fresh = [generator.uniform(1, 11) for _ in range(50)]
    blank = [{"x": x * x_unit, "y": None} for x in fresh]
    lines = gramc.score(grammar, rows + blank, hypothesis=best).predictions[-len(fresh) :]
    misses = [line["y"] / y_unit - law(x) for line, x in zip(lines, fresh, strict=True)]
    return math.hypot(*misses) / math.sqrt(len(fresh)) < 2 * NOISE


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    seeds, grammar = range(parser.parse_args().seeds), gramc.compile("regression")
    print(f"{'x unit':>8} {'y unit':>8}  found", *LAWS, sep="  ")
    for x_unit, y_unit in UNITS:
        counts = [
            sum(is_found(grammar, law, x_unit, y_unit, s) for s in seeds) for law in LAWS.values()
        ]
        cells = (f"{count:{len(name)}}" for name, count in zip(LAWS, counts, strict=True))
        print(f"{x_unit:8g} {y_unit:8g}  {sum(counts):5}", *cells, sep="  ", flush=True)


if __name__ == "__main__":
    main()
