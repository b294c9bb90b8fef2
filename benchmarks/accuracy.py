"""Default runs against exact answers, which are summed or integrated here.

    python benchmarks/accuracy.py [--seeds 20] [--steps N] [--method mcmc]

A model's `meaning` is what a hypothesis gives on inputs that tell hypotheses apart. A run is off
if its log evidence misses by over 1 nat, or its meanings by over 0.2 in total variation.
"""

import argparse
import functools
import itertools
import math
import operator
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

import gramc

PROGRAMS = """limits {{ size = {size} }}
data {{ x: Int, y: Int }}
grammar E(x: Int) -> Int {{
{productions}
}}
model {{
  h ~ E
  for row in data {{
    observe row.y ~ noisy(h(row.x), {noise}, uniform_int(0, {guesses} - 1))
    predict row.meaning = if row.x < 0 {{ sum({inputs}, |i| h(i) * {base} ^ i) }} else {{ 0 }}
  }}
}}"""


def programs(leaves, operators, rows, *, size, noise, guesses, inputs, base, binds=0):
    """Sums the prior by the values on `inputs`. A production is (weight, text, function).

    With `binds`, one more production of that weight adds up its body at i = 1 and i = 2.
    """

    @functools.cache
    def masses(count, depth):
        cases = list(itertools.product(range(inputs), *[(1, 2)] * depth))
        total = sum(each[0] for each in (*leaves, *operators)) + binds + 3 * bool(depth)
        found = Counter()
        if count == 1:
            for weight, _, leaf in leaves:
                found[tuple(leaf(case[0]) for case in cases)] += weight / total
            for variable in range(1, depth + 1):
                found[tuple(case[variable] for case in cases)] += 3 / depth / total
        if count > 1 and binds and depth < 7:
            for body, mass in masses(count - 1, depth + 1).items():
                found[tuple(map(operator.add, body[::2], body[1::2]))] += mass * binds / total
        for left in range(1, count - 1):
            parts = masses(left, depth).items(), masses(count - 1 - left, depth).items()
            for (a, p), (b, q), (weight, _, function) in itertools.product(*parts, operators):
                found[tuple(map(function, a, b))] += p * q * weight / total
        return found

    prior = sum((masses(count, 0) for count in range(1, size + 1)), Counter())
    joint = Counter()
    for values, mass in prior.items():
        likelihood = math.prod(noise / guesses + (1 - noise) * (values[x] == y) for x, y in rows)
        joint[sum(value * base**i for i, value in enumerate(values))] += mass * likelihood
    lines = [f"{weight}: leaf{n} = {text}" for n, (weight, text, _) in enumerate(leaves)]
    lines += [f"{w}: join{n}(a: E, b: E) = {text}" for n, (w, text, _) in enumerate(operators)]
    if binds:
        lines += ["3: bound Int", f"{binds}: both(a: E with i: Int) = a(i = 1) + a(i = 2)"]
    text = PROGRAMS.format(
        productions="\n".join(lines),
        size=size,
        noise=noise,
        guesses=guesses,
        inputs=f"0..<{inputs}",
        base=base,
    )
    return text, rows, (-1, None), joint, sum(prior.values())


def long_tail():
    """Formulas over three bits. Parity has no short one, so many near misses share the mass."""
    leaves = [(1, f"x // {2**i} % 2", lambda x, i=i: x >> i & 1) for i in range(3)]
    operators = [(1, "a * b", operator.mul), (1, "1 - a * b", lambda a, b: 1 - a * b)]
    rows = [(x, x.bit_count() % 2) for x in (*range(8), 3, 5, 0, 7)]
    return programs(leaves, operators, rows, size=21, noise=0.1, guesses=2, inputs=8, base=2)


NUMBERS = [(3, "x", lambda x: x), (1, "1", lambda _: 1), (1, "2", lambda _: 2)]
SUMS = [(1, "a + b", operator.add), (1, "a * b", operator.mul)]
NOISY = {"noise": 0.01, "guesses": 100, "inputs": 5, "base": 1000}


def insight():
    """The constant 2 fits six rows. Two more show x (x - 1) + 2, which has many spellings."""
    rows = [(x, x * (x - 1) + 2) for x in (0, 1, 0, 1, 1, 0, 3, 4)]
    return programs(NUMBERS, [*SUMS, (1, "a - b", operator.sub)], rows, size=11, **NOISY)


def binders():
    rows = [(x, (x + 1) ** 2 + (x + 2) ** 2) for x in (0, 0, 1, 4, 2)]
    return programs(NUMBERS, SUMS, rows, size=9, binds=1, **NOISY)


WAVES = """data { x: Int, y: Real }
model {
  height ~ normal(0, 2); rate ~ exponential(mean = 3)
  is_raised ~ bernoulli(0.5); level ~ normal(0, 1)
  for row in data {
    observe row.y ~ normal(height * sin(rate * row.x) + if is_raised { level } else { 0 }, 0.05)
    predict row.meaning = 2 * int(rate / pi) + int(is_raised)
  }
}"""


def narrow_modes():
    """Whole times cannot tell a rate from its aliases, each of which is a narrow mode."""
    x = np.array([1, 9, 4, 17, 12, 6, 20, 15])
    y = (1.5 * np.sin(2.2 * x) + np.random.default_rng(0).normal(0.05, 0.05, len(x))).round(3)
    rates, joint = (np.arange(400_000) + 0.5) / 10_000, Counter()
    for is_raised in (0, 1):
        covariance = 0.05**2 * np.eye(len(x)) + is_raised
        precision, waves = np.linalg.inv(covariance), np.sin(rates[:, None] * x)
        spread, pull = 1 + 4 * ((waves @ precision) * waves).sum(1), waves @ precision @ y
        squares = y @ precision @ y - 4 * pull**2 / spread
        scale = np.sqrt(spread * np.linalg.det(math.tau * covariance))
        masses = np.exp(-squares / 2 - rates / 3) / scale / 3 / 2 / 10_000
        for alias, mass in enumerate(np.bincount((rates / math.pi).astype(int), masses)):
            joint[2 * alias + is_raised] = mass
    return WAVES, list(zip(x.tolist(), y.tolist(), strict=True)), (-1, None), joint, 1


def measure(model, seeds, options, folder):
    text, rows, probe, joint, normaliser = model()
    (path := Path(folder, "model.gram")).write_text(text)
    data, total = [{"x": x, "y": y} for x, y in (*rows, probe)], sum(joint.values())
    grammar, found = gramc.compile(path), []
    for seed in range(seeds):
        result = gramc.run(grammar, data, seed=seed, threads=1, **options)
        shares = Counter()
        for line in result.predictions:
            if line["row"] == len(rows) and line["meaning"] is not None:
                shares[line["meaning"]] += line["weight"]
        overlap = sum(min(p / shares.total(), joint[each] / total) for each, p in shares.items())
        miss = result.log_evidence - math.log(total / normaliser)
        seconds = result.summaries["data"]["cpu_seconds"]
        found.append((miss, result.log_evidence_error, 1 - overlap, result.settled, seconds))
    misses, errors, distances, settled, seconds = map(np.array, zip(*found, strict=True))
    is_off = (abs(misses) > 1) | (distances > 0.2)
    print(
        f"{model.__name__:12} RMS {np.sqrt((misses**2).mean()):.2f}  error {errors.mean():.2f}  "
        f"covered {(abs(misses) <= 2 * errors).sum()}  variation {distances.mean():.3f}  "
        f"off {is_off.sum()}, of which settled {(is_off & settled).sum()}  "
        f"good but unsettled {(~is_off & ~settled).sum()}  {seconds.mean():.2f} s"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--steps", type=int)
    parser.add_argument("--method")
    options = vars(parser.parse_args())
    seeds = options.pop("seeds")
    with tempfile.TemporaryDirectory() as folder:
        for model in (long_tail, insight, binders, narrow_modes):
            measure(model, seeds, options, folder)


if __name__ == "__main__":
    main()
