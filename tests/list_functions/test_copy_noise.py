"""`copy_noise` and `blend`, against the story that defines them."""

import itertools
import math
from collections import Counter

import numpy as np
import pytest

import gramc

MODEL = """
import edits
data { input: List<Int>, output: List<Int> }
param noise = 0.2
model {
  mirrored ~ bernoulli(0.5)
  for row in data {
    let items = if mirrored { reverse(row.input) } else { row.input }
    observe row.output ~ copy_noise(items, noise, blend(exactly(0), 0.6, uniform_int(0, 2)))
  }
}
"""
GUESS = {0: 0.6, 1: 0.2, 2: 0.2}


@pytest.fixture(scope="module")
def grammar(tmp_path_factory):
    path = tmp_path_factory.mktemp("copy_noise") / "copying.gram"
    path.write_text(MODEL)
    return gramc.compile(path)


def log_masses(grammar, pairs, noise):
    rows = [{"case": n, "input": items, "output": copy} for n, (items, copy) in enumerate(pairs)]
    score = gramc.score(grammar, rows, by="case", hypothesis="false", params={"noise": noise})
    return [task["log_likelihood"] for task in score.tasks]


def log_mass_by_story(items, copy, noise):
    """`rest[i, j]` is the log chance that `items[i:]` becomes `copy[j:]`."""
    rest = {}
    for i, j in itertools.product(range(len(items), -1, -1), range(len(copy), -1, -1)):
        steps = []
        if j < len(copy):
            drawn = GUESS.get(copy[j], 0)
            steps.append((noise * drawn, rest[i, j + 1]))
        if i < len(items):
            steps.append(((1 - noise) * noise, rest[i + 1, j]))
        if i < len(items) and j < len(copy):
            written = noise * drawn + (1 - 2 * noise) * (items[i] == copy[j])
            steps.append(((1 - noise) * written, rest[i + 1, j + 1]))
        if not steps:
            steps.append((1 - noise, 0.0))
        rest[i, j] = np.logaddexp.reduce([-math.inf] + [math.log(p) + r for p, r in steps if p])
    return rest[0, 0]


def lists_up_to(length, values):
    return [list(x) for n in range(length + 1) for x in itertools.product(values, repeat=n)]


def test_short_lists_score_as_the_story_says(grammar):
    pairs = list(itertools.product(lists_up_to(2, (0, 1, 7)), lists_up_to(3, (0, 1, 7))))
    expected = [log_mass_by_story(*pair, 0.2) for pair in pairs]
    assert -math.inf in expected  # 7 is never guessed
    assert log_masses(grammar, pairs, 0.2) == pytest.approx(expected)


def test_long_lists_neither_overflow_nor_lose_an_alignment(grammar):
    zeros, ones = [0] * 90, [1] * 70
    pairs = [
        (zeros + ones, zeros + ones),
        (zeros + ones, ones + zeros),
        ([], ones * 3),
        (zeros, []),
    ]
    expected = [log_mass_by_story(*pair, 0.001) for pair in pairs]
    assert log_masses(grammar, pairs, 0.001) == pytest.approx(expected)


def test_the_masses_sum_to_one(grammar):
    copies = lists_up_to(5, GUESS)
    total = sum(map(math.exp, log_masses(grammar, [([1, 2], copy) for copy in copies], 0.01)))
    assert total == pytest.approx(1, abs=1e-6)


def test_draws_follow_the_masses(grammar):
    count, items = 10_000, [1, 2]
    rows = [{"input": items, "output": None}] * count
    drawn = gramc.simulate(grammar, rows, hypothesis="false", seed=1)
    tally = Counter(tuple(row["output"]) for row in drawn)
    copies = lists_up_to(3, GUESS)
    for copy, log_mass in zip(
        copies, log_masses(grammar, [(items, copy) for copy in copies], 0.2), strict=True
    ):
        expected = count * math.exp(log_mass)
        assert abs(tally[tuple(copy)] - expected) < 4.5 * math.sqrt(expected)
