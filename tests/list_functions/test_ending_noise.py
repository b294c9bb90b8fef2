"""`ending_noise`, against the story that defines it."""

import itertools
import math
from collections import Counter

import pytest

import gramc

MODEL = """
import edits
data { text: String }
let chances = [("", 0.1), ("ab", 0.4), ("abba", 0.3), ("b", 0.2)]
model {
  careless ~ bernoulli(0.5)
  let said = ending_noise(chances, if careless { 0.5 } else { 0 }, 0.4, one_of("aab"))
  for row in data { observe row.text ~ said }
}
"""
CHANCES = {"": 0.1, "ab": 0.4, "abba": 0.3, "b": 0.2}
GUESS, NOISE, RATE = {"a": 2 / 3, "b": 1 / 3}, 0.5, 0.4


@pytest.fixture(scope="module")
def grammar(tmp_path_factory):
    path = tmp_path_factory.mktemp("ending_noise") / "endings.gram"
    path.write_text(MODEL)
    return gramc.compile(path)


def mass_by_story(text):
    total = (1 - NOISE) * CHANCES.get(text, 0)
    for meant, chance in CHANCES.items():
        for kept in range(len(meant) + 1):
            if text.startswith(meant[:kept]):
                cutting = RATE ** (len(meant) - kept) * (1 - RATE if kept else 1)
                adding = (1 - RATE) * math.prod(RATE * GUESS[letter] for letter in text[kept:])
                total += NOISE * chance * cutting * adding
    return total


def log_masses(grammar, texts):
    rows = [{"case": n, "text": text} for n, text in enumerate(texts)]
    score = gramc.score(grammar, rows, by="case", hypothesis="true")
    return [task["log_likelihood"] for task in score.tasks]


def texts_up_to(length):
    return ["".join(x) for n in range(length + 1) for x in itertools.product("ab", repeat=n)]


def test_strings_score_as_the_story_says(grammar):
    texts = texts_up_to(6)
    assert log_masses(grammar, texts) == pytest.approx([math.log(mass_by_story(x)) for x in texts])


def test_a_long_string_does_not_underflow(grammar):
    expected = math.log(mass_by_story("abbab")) + 2000 * math.log(RATE * GUESS["b"])
    assert log_masses(grammar, ["abbab" + "b" * 2000]) == pytest.approx([expected])


def test_draws_follow_the_story(grammar):
    count = 10_000
    drawn = gramc.simulate(grammar, [{"text": "a"}] * count, hypothesis="true", seed=1)
    tally = Counter(row["text"] for row in drawn)
    for text in texts_up_to(4):
        expected = count * mass_by_story(text)
        assert abs(tally[text] - expected) < 4.5 * math.sqrt(expected)
