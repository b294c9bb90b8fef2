"""Models whose evidence and posterior are summed or integrated here, without gramc."""

import functools
import itertools
import math
from collections import Counter

import numpy as np

ARITHMETIC = """
limits { size = 9 }
data { x: Int, y: Int }
grammar Term(x: Int) -> Int {
  3: x                             = x
  2: one                           = 1
  2: bound Int
  1: add(a: Term, b: Term)         = a + b
  1: multiply(a: Term, b: Term)    = a * b
  0.5: twice(body: Term with i: Int) = body(i = 0) + body(i = 1)
}
model {
  f ~ Term
  for row in data { observe row.y ~ noisy(f(row.x), 0.02, uniform_int(0, 99)) }
}
"""
_POINTS = (0, 1, 2, 3, 4)


@functools.cache
def _masses(size, depth):
    """By the values at each point and each setting of the variables in scope."""
    places = list(itertools.product(_POINTS, *[(0, 1)] * depth))
    total, found = 9.5 if depth else 7.5, Counter()
    if size == 1:
        found[(1,) * len(places)] += 2 / total
        for axis in range(depth + 1):
            found[tuple(place[axis] for place in places)] += (2 / depth if axis else 3) / total
        return found
    for values, mass in _masses(size - 1, depth + 1).items() if depth < 7 else ():
        found[tuple(map(sum, zip(values[::2], values[1::2], strict=True)))] += 0.5 * mass / total
    for left in range(1, size - 1):
        pairs = itertools.product(*(_masses(n, depth).items() for n in (left, size - 1 - left)))
        for (a, p), (b, q) in pairs:
            for operation in (int.__add__, int.__mul__):
                found[tuple(map(operation, a, b))] += p * q / total
    return found


def arithmetic(rows):
    """The log evidence, and the log of the prior's mass within the size limit."""
    everything = [item for size in range(1, 10) for item in _masses(size, 0).items()]
    total = sum(mass for _, mass in everything)
    joint = sum(
        mass * math.prod(0.0002 + 0.98 * (values[row["x"]] == row["y"]) for row in rows)
        for values, mass in everything
    )
    return math.log(joint / total), math.log(total)


# 2 x + 1 fits the first rows. The rest need x^2 + x + 1, which has many unlike spellings.
INSIGHT = [{"x": x, "y": x * x + x + 1} for x in (0, 1, 0, 1, 3, 4)]

ROOTS = """
data { x: Real, y: Real }
grammar Law(x: Real) -> Real {
  3: square(root ~ normal(0.5, 1))                     = root^2 * x
  1: shifted(root ~ uniform(-3, 2), by ~ exponential(mean = 1)) = root^2 * x + by
}
model {
  law ~ Law
  for row in data { observe row.y ~ normal(law(row.x), 0.02) }
}
"""
ROOT_ROWS = [{"x": x, "y": 2.25 * x + miss} for x, miss in enumerate([0.05, 0.02, 0.06, 0.03])]


def roots(rows):
    """The log evidence, and the posterior of `shifted`. Each shape has a narrow mode at +-1.5."""
    near = np.linspace(1.46, 1.54, 801)
    root, by = np.concatenate((-near, near))[:, None], (np.arange(1500) + 0.5) / 10_000

    def likelihood(shift):
        misses = [row["y"] - root**2 * row["x"] - shift for row in rows]
        return np.exp(-sum(miss**2 for miss in misses) / 0.0008) / (0.02 * math.tau**0.5) ** len(
            rows
        )

    square = 0.75 * (likelihood(0) * np.exp(-((root - 0.5) ** 2) / 2)).sum() / math.tau**0.5
    shifted = 0.25 * (likelihood(by) * np.exp(-by)).sum() / 5 / 10_000
    return math.log((square + shifted) / 10_000), shifted / (square + shifted)
