"""`formal_language` on other data than its example."""

import math

import pytest

import gramc

NESTED = "f1 = append('a', append(if(flip(8/24), empty, recurse(x)), 'b')); f2 = x; f3 = x"
CROSSED = (
    "f1 = append('a', append(if(flip(12/24), 'b', insert(call(f2, x), 'b')), 'c'));"
    "f2 = call(f1, x); f3 = x"
)


def log_likelihood(rows, hypothesis, **params):
    score = gramc.score("formal_language", rows, hypothesis=hypothesis, params=params)
    return score.tasks[0]["log_likelihood"]


@pytest.mark.parametrize(
    ("hypothesis", "letters", "stop"), [(NESTED, "ab", 1 / 3), (CROSSED, "abc", 1 / 2)]
)
def test_a_right_program_loses_only_the_noise(hypothesis, letters, stop):
    for n in (1, 4, 15):
        rows = [{"text": "".join(letter * n for letter in letters)}]
        exact = math.log(stop * (1 - stop) ** (n - 1))
        assert log_likelihood(rows, hypothesis) == pytest.approx(exact, abs=0.02)


def test_a_count_stands_for_that_many_rows():
    counted = [{"text": "ab", "count": 5}, {"text": "aab", "count": 2}]
    listed = [{"text": "ab"}] * 5 + [{"text": "aab"}] * 2
    assert log_likelihood(counted, NESTED) == pytest.approx(log_likelihood(listed, NESTED))


def test_the_letters_come_from_the_data():
    rows = [{"text": "λ🙂" * n, "count": 2 ** (5 - n)} for n in range(1, 6)] + [
        {"text": None, "count": 1}
    ]
    result = gramc.run("formal_language", rows, at=5, steps=600, threads=1)
    chances = {line["text"]: line["weight"] for line in result.predictions if line["row"] == 5}
    assert [chances["λ🙂" * n] for n in (1, 2, 3)] == pytest.approx([0.5, 0.25, 0.125], abs=0.05)


def test_a_letter_outside_a_set_alphabet_is_refused():
    with pytest.raises(gramc.GramcError, match="set `alphabet`"):
        log_likelihood([{"text": "abc"}], NESTED, alphabet="ab")
