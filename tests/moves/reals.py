"""A model with real constants, and exact draws from its targets by rejection, without gramc."""

import functools
import struct

import numpy as np

from gramc.runtime.binding import load_model
from gramc.runtime.task import Task

TEXT = """
limits { size = 3 }
grammar Term -> Real {
  3:   number(v ~ normal(0.5, 1))                 = v
  1:   scaled(by ~ gamma(3, 0.5), a: Term)        = by * a
  1:   add(a: Term, b: Term)                      = a + b
  0.5: subtract(a: Term, b: Term)                 = a - b
}
data { y: Real }
model {
  width ~ uniform(0.5, 2)
  shift ~ normal(0, width)
  gain ~ exponential(mean = 1)
  term ~ Term
  for row in data { observe row.y ~ normal(gain * term() + shift, 1.5) }
}
"""
OBSERVED = (2.5, 1.0, 3.5)
TASK = Task("data", tuple((y,) for y in OBSERVED), (0, 1, 2, 3))

_NUMBER, _SCALED, _ADD, _SUBTRACT = np.array([3, 1, 1, 0.5]) / 5.5
# Every shape within the limit: its text, chance and value, with numbers u, v and scales a, b.
_SHAPES = [
    ("number({u})", _NUMBER, lambda u, v, a, b: u),
    ("scaled({a}, number({u}))", _SCALED * _NUMBER, lambda u, v, a, b: a * u),
    ("scaled({a}, scaled({b}, number({u})))", _SCALED**2 * _NUMBER, lambda u, v, a, b: a * b * u),
    ("add(number({u}), number({v}))", _ADD * _NUMBER**2, lambda u, v, a, b: u + v),
    ("subtract(number({u}), number({v}))", _SUBTRACT * _NUMBER**2, lambda u, v, a, b: u - v),
]
_NODE = np.dtype([("production", "u2"), ("size", "u2"), ("scope", "u4"), ("value", "f8")])
_CONSTANTS = ("width", "shift", "gain")


@functools.cache
def model():
    return load_model(TEXT, "reals.gram", None)


@functools.cache
def _templates():
    """Each shape's nodes, and the node that holds each named real."""
    machine = model().machine(TASK, {})
    marks = {name: 0.6 + at / 10 for at, name in enumerate((*"uvab", *_CONSTANTS))}
    constants = "".join(f"; {name} = {marks[name]}" for name in _CONSTANTS)
    found = []
    for text, _, _ in _SHAPES:
        hypothesis = machine.notation.parse(f"term = {text.format(**marks)}{constants}")
        offsets = {name: hypothesis.find(struct.pack("d", mark)) for name, mark in marks.items()}
        places = {name: at // _NODE.itemsize for name, at in offsets.items() if at >= 0}
        found.append((np.frombuffer(hypothesis, _NODE), places))
    return found


def exact_draws(count, target, seed):
    """Columns by name. A real that a draw's shape does not have is NaN."""
    random, tries = np.random.default_rng(seed), 25 * count if target.trials else count
    chances = np.array([chance for _, chance, _ in _SHAPES])
    drawn = {"shape": random.choice(len(_SHAPES), tries, p=chances / chances.sum())}
    drawn |= {name: random.normal(0.5, 1, tries) for name in "uv"}
    drawn |= {name: random.gamma(3, 0.5, tries) for name in "ab"}
    drawn |= {"width": random.uniform(0.5, 2, tries), "gain": random.exponential(1, tries)}
    drawn["shift"] = random.normal(0, drawn["width"])
    values = [value(*(drawn[name] for name in "uvab")) for _, _, value in _SHAPES]
    mean = drawn["gain"] * np.choose(drawn["shape"], values) + drawn["shift"]

    # The tempered likelihood is a bell in the mean, and is scaled here to a peak of 1.
    powers = np.where(np.arange(target.trials) < (target.before or 0), 1, target.power)
    centre = powers @ OBSERVED[: target.trials] / (powers.sum() or 1)
    chance = np.exp(-powers.sum() * ((mean - centre) / 1.5) ** 2 / 2)
    kept = np.flatnonzero(random.random(tries) < chance)[:count]
    assert len(kept) == count
    for number, (_, places) in enumerate(_templates()):
        for name in set("uvab") - set(places):
            drawn[name][drawn["shape"] == number] = np.nan
    return {name: column[kept] for name, column in drawn.items()}


def as_hypotheses(columns):
    hypotheses = []
    for number, (template, places) in enumerate(_templates()):
        chosen = columns["shape"] == number
        nodes = np.tile(template, (chosen.sum(), 1))
        for name, place in places.items():
            nodes["value"][:, place] = columns[name][chosen]
        hypotheses += [row.tobytes() for row in nodes]
    return hypotheses


def as_columns(hypotheses):
    by_length = {}
    for index, hypothesis in enumerate(hypotheses):
        by_length.setdefault(len(hypothesis), []).append(index)
    names = ("shape", *"uvab", *_CONSTANTS)
    columns = {name: np.full(len(hypotheses), np.nan) for name in names}
    for number, (template, places) in enumerate(_templates()):
        indices = np.array(by_length.get(template.nbytes, []), int)
        joined = b"".join(hypotheses[index] for index in indices)
        nodes = np.frombuffer(joined, _NODE).reshape(-1, len(template))
        matches = (nodes["production"] == template["production"]).all(axis=1)
        columns["shape"][indices[matches]] = number
        for name, place in places.items():
            columns[name][indices[matches]] = nodes["value"][matches, place]
    assert not np.isnan(columns["shape"]).any()
    return columns
