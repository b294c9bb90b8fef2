"""Rows with the same cells are scored once, and the score is that of the rows one by one."""

import math
import random

import pytest
from language.harness import Bound

from gramc.runtime.task import BLANK

GRAMMAR = """
limits { size = 20, fuel = 30 }
grammar Number(items: List<Int>) -> Int {
  3: number(n ~ uniform_int(0, 3)) = n
  2: first                         = items[0]
  1: plus(a: Number, b: Number)    = a + b
  1: count(to: Number)             = len(0..<10 * to)
}
extern fn heard() -> Bool
data { items: List<Int>, x: Real, weight: Real, label: Bool, count: Int, y: Real }
"""
MERGED = (
    GRAMMAR
    + """
given 3
model {
  f ~ Number
  let base = try f([1]) else 0
  for row in data {
    let value = if heard() { try f(row.items) else base } else { 0 }
    observe row.label ~ label_noise(value > 1 && 1 / row.x > 0, 0.2)
    if value == 3 { observe row.count ~ poisson(1); continue }
    observe row.count ~ poisson(value + 1) weight row.weight
  }
  for row in data { observe row.y ~ normal(base, 0.1) }
}"""
)
WHAT_TELLS_ROWS_APART = {
    "position": ("", "position(row)", ""),
    "trial": ("", "trial(row)", ""),
    "identity": ("", "int(row == seen[0])", ""),
    "a variable": ("var total = 0", "{ total += 1; total }", ""),
    "state": ("", "{ rounds += 1; rounds }", ""),
    "a break": ("", "{ if row.x > 9 { break }; 1 }", ""),
    "later code": ("", "1", "let _ = 0..25"),
}


def make_rows(count, seed=0):
    generator = random.Random(seed)
    cells = [[(), (1,), (1, 2), (2,)], [0.0, -0.0], [0.0, 2.5], [False, True], [1], [1.0, 1.2]]
    return [tuple(map(generator.choice, cells)) for _ in range(count)]


class Listening(Bound):
    def __init__(self, text, rows):
        self.calls = 0
        super().__init__(text, rows, functions={"heard": self.hear})

    def hear(self):
        self.calls += 1
        return True

    def rows_scored(self, hypothesis, trials=None):
        self.calls = 0
        self.score(hypothesis, trials)
        return self.calls


@pytest.fixture(scope="module")
def merged():
    return Listening(MERGED, [])


def test_each_distinct_row_is_scored_once(merged):
    merged.bind(rows := make_rows(500))
    for trials in (500, 0, 3, 4, 40):
        assert merged.rows_scored("first", trials) == len(set(map(repr, rows[3:trials])))


@pytest.mark.parametrize("blank_row", [None, 20])
def test_every_prefix_scores_as_its_rows_do_one_by_one(merged, blank_row):
    rows = make_rows(60)
    if blank_row:
        rows[blank_row] = (*rows[blank_row][:3], BLANK, *rows[blank_row][4:])
    merged.bind(rows)
    for hypothesis in merged.draws(12):
        for trials in (*range(0, 61, 3), 19, 4):
            singly = merged.machine.inspector.score_carefully(hypothesis, trials)
            assert merged.score(hypothesis, trials)[1] == pytest.approx(singly, rel=1e-12)


def test_the_score_is_the_sum_over_all_rows(merged):
    merged.bind([((2,), 0.0, 2.5, True, 1, 1.2)] * 1003)
    density = -2 - math.log(0.1 * math.sqrt(2 * math.pi))
    each = math.log(0.8) + 2.5 * (math.log(3) - 3) + density
    assert merged.score("first")[1] == pytest.approx(1000 * each, rel=1e-12)


def test_stopping_early_changes_no_chain(merged):
    def chains(stops_early):
        merged.bind(make_rows(200))
        merged.machine.scorer.stops_early, merged.calls = stops_early, 0
        population = merged.population(3)
        merged.machine.score(population, range(3), 200)
        merged.machine.advance(population, range(3), steps=100, trials=200)
        limits = merged.machine.take_counters().limits_hit
        return (
            (list(population.hypotheses()), list(population.log_likelihood)),
            limits,
            merged.calls,
        )

    (early, limits, fewer), (late, _, more) = chains(True), chains(False)
    assert early == late and limits and fewer < more


@pytest.mark.parametrize("kind", WHAT_TELLS_ROWS_APART)
def test_rows_are_scored_one_by_one_where_more_than_their_cells_counts(kind):
    before, value, after = WHAT_TELLS_ROWS_APART[kind]
    text = f"""extern fn heard() -> Bool
    data {{ x: Real }}
    state rounds = 0
    model {{
      {before}
      for row in data {{
        observe row.x ~ normal(int(heard()), 1)
        if heard() {{ let _ = {value} }}
      }}
      {after}
    }}"""
    assert Listening(text, [(1.0,)] * 5).rows_scored(b"") == 10


def test_a_process_takes_in_every_row():
    text = """data { y: Real }
    model { noise ~ normal_noise(1, 1); for row in data { observe row.y ~ noise(0) } }"""
    bound = Bound(text, [(1.0,)] * 4)
    assert bound.score()[1] == pytest.approx(math.log(2 / (2 * math.pi) ** 2 / 27))
