"""How often `equations` finds a known law from noisy data.

    python benchmarks/equations.py feynman.csv [--seconds 5] [--every 1] [--operon]

Each line of the file has an `equation`'s name, its `formula` in Python, and its `variables` as a
JSON list of [name, low, high]. A task is 200 rows, with noise of 1% of the root mean square of y.

Accurate: the forecasts have R^2 above 0.999 on 300 fresh rows without noise.
Exact: with its constants rounded to three decimals, the best formula minus the true one, or over
it, is a constant. SRBench asks sympy that. Here it must hold to one part in a million, on 1,000
points whose inputs range from a tenth of the data's to ten times as much.
"""

import argparse
import csv
import json
import re
import time
from pathlib import Path

import numpy as np

import gramc

TRAINING, FRESH, WIDE = 200, 300, 1_000
NOISE, ACCURATE, CONSTANT = 0.01, 0.999, 1e-6
NAMES = {name: getattr(np, name) for name in ("exp", "log", "sqrt", "sin", "cos", "tanh", "pi")}
NAMES |= {"ln": np.log, "asin": np.arcsin, "arcsin": np.arcsin, "__builtins__": {}}


def values(formula, names, inputs):
    with np.errstate(all="ignore"):
        return eval(formula, NAMES, dict(zip(names, inputs.T, strict=True))) + np.zeros(len(inputs))


def numbered(inputs):
    return [f"x{k + 1}" for k in range(inputs.shape[1])]


def is_exact(found, formula, names, inputs, generator):
    rounded = re.sub(r"\d+\.\d*(e[+-]?\d+)?|\d+e[+-]?\d+", lambda m: f"{float(m[0]):.3f}", found)
    wide = generator.choice(inputs, WIDE) * 10 ** generator.uniform(-1, 1, (WIDE, len(names)))
    truth = values(formula, names, wide)
    wide, truth = wide[np.isfinite(truth)], truth[np.isfinite(truth)]
    try:
        ours = values(rounded.replace("^", "**"), numbered(inputs), wide)
    except (ArithmeticError, NameError):  # a constant rounds to zero, or it is printed in full
        return False
    with np.errstate(all="ignore"):
        ratio, shift = np.nanmedian(ours / truth), np.median(ours - truth)
        floor = 1e-6 * np.median(abs(truth))  # under which rounding swamps a value
        return any(
            np.all(abs(ours - same) <= CONSTANT * (abs(same) + size * floor))
            for same, size in ((ratio * truth, abs(ratio)), (truth + shift, 1))
            if size > 0
        )


def by_gramc(inputs, noisy, options):
    """The forecasts, the best formula and the CPU seconds."""
    data = dict(zip(numbered(inputs), inputs.T.tolist(), strict=True))
    data["y"] = [*noisy.tolist(), *[None] * FRESH]
    limits = {"seconds": options.seconds, "seed": options.seed, "threads": 1}
    result = gramc.run(options.grammar, data, at=TRAINING, **limits)
    forecasts = np.array([line["y"] for line in result.forecasts], float)
    return forecasts, result.best(), result.summaries["data"]["cpu_seconds"]


def by_operon(inputs, noisy, options):
    from pyoperon.sklearn import SymbolicRegressor

    model = SymbolicRegressor(
        allowed_symbols="add,sub,mul,div,constant,variable,square,sqrt,exp,log,sin,cos,tanh",
        objectives=["r2", "length"],
        optimizer_iterations=5,
        uncertainty=[NOISE * np.sqrt(np.mean(noisy**2))],  # by which it picks one from its front
        generations=10**6,
        max_evaluations=10**9,
        max_time=round(options.seconds),
        n_threads=1,
        random_state=options.seed,
    )
    start = time.process_time()
    model.fit(np.asfortranarray(inputs[:TRAINING]), noisy)
    seconds = time.process_time() - start
    formula = model.get_model_string(model.model_, 9, numbered(inputs))
    return model.predict(np.asfortranarray(inputs[TRAINING:])), formula, seconds


def judged(line, method, options):
    variables = json.loads(line["variables"])
    names, generator = (
        [v[0] for v in variables],
        np.random.default_rng([*line["equation"].encode()]),
    )
    inputs = np.column_stack([generator.uniform(*v[1:], TRAINING + FRESH) for v in variables])
    truth = values(line["formula"], names, inputs)
    noisy = truth[:TRAINING] + generator.normal(0, NOISE * np.sqrt(np.mean(truth**2)), TRAINING)
    forecasts, found, seconds = method(inputs, noisy, options)
    r2 = 1 - np.mean((forecasts - truth[TRAINING:]) ** 2) / truth[TRAINING:].var()
    exact = is_exact(found, line["formula"], names, inputs, generator)
    shown = re.sub(r"\d+\.\d+", lambda m: f"{float(m[0]):.4g}", found)
    shown = re.sub(r"\bx(\d+)", lambda m: names[int(m[1]) - 1], shown)
    print(f"{line['equation']:10} R2 {r2:9.6f} {'exact' if exact else '':5}  {shown}", flush=True)
    return r2 > ACCURATE, exact, seconds


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("suite", type=Path)
    parser.add_argument("--seconds", type=float, default=5)
    parser.add_argument("--every", type=int, default=1)
    parser.add_argument("--start", type=int, default=0, help="the first equation, from 0")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--grammar", default="equations")
    parser.add_argument("--operon", action="store_true", help="measure pyoperon in gramc's place")
    options = parser.parse_args()
    with options.suite.open(encoding="utf-8-sig", newline="") as file:
        lines = list(csv.DictReader(file))[options.start :: options.every]
    method = by_operon if options.operon else by_gramc
    accurate, exact, seconds = np.mean([judged(line, method, options) for line in lines], axis=0)
    print(
        f"{len(lines)} equations: {accurate:.0%} accurate, {exact:.0%} exact, {seconds:.1f} s each"
    )


if __name__ == "__main__":
    main()
