"""A pure grammar evaluated a node at a time gives what it gives row by row."""

import math

import pytest
from language.harness import Bound

import gramc

TEXT = """
limits { size = 400 }
grammar Number(x: Real, n: Int) -> Real {
  3:   x                                    = x
  1:   n                                    = n
  1:   constant(v ~ normal(0, 1))           = v
  1:   add(a: Number, b: Number)            = a + b
  1:   root(a: Number)                      = sqrt(abs(a))
  1:   if(c: Test, a: Number, b: Number)    = if c { a } else { b }
  0.5: compose(outer: Number, inner: Number) = outer(x = inner)
  0.5: positive(a: Number)                  = { if x < 0 { return 0 }; a }
}
grammar Test(x: Real, n: Int) -> Bool {
  2: even                        = is_even(n)
  1: less(a: Number, b: Number)  = a < b
  1: and(a: Test, b: Test)       = a && b
}
data { x: Real, n: Int, y: Real }
model {
  f ~ Number
  for row in data {
    if row.n % 5 == 0 { observe row.y ~ normal(0, 3) }
    else { observe row.y ~ normal(f(2 * row.x, row.n) + f(-row.x, 1), 3) }
  }
}
"""
# Row 31 fails at `even`, unless a branch passes it by. Every fifth row would fail if it were run.
FAILING = TEXT.replace("= is_even(n)", "= is_even(900 // (n - 31))").replace(
    "= n\n", "= 7 // (n % 5)\n"
)
ROWS = [(math.sin(at), at, math.cos(3 * at)) for at in range(700)]


@pytest.mark.parametrize("trials", [1, 7, 8, 9, 25, 700])
def test_blocks_of_rows_score_as_single_rows_do(trials):
    bound = Bound(TEXT, ROWS)
    too_deep_to_batch = bound.hypothesis("root(" * 260 + "x" + ")" * 260) if trials == 9 else None
    for hypothesis in filter(None, [*bound.draws(60), too_deep_to_batch]):
        singly = bound.machine.inspector.score_carefully(hypothesis, trials)
        assert bound.score(hypothesis, trials)[1] == singly


@pytest.mark.parametrize("is_caught", [False, True])
def test_only_a_failure_that_a_row_would_meet_counts(is_caught):
    call = "f(2 * row.x, row.n)"
    bound = Bound(FAILING.replace(call, f"(try {call} else 5)") if is_caught else FAILING, ROWS)
    guarded = bound.hypothesis("if(less(x, x), if(even, x, x), n)")
    scores = []
    for hypothesis in [guarded, *bound.draws(100)]:
        for trials in (31, 32, 100):
            scores.append(bound.score(hypothesis, trials)[1])
            assert scores[-1] == bound.machine.inspector.score_carefully(hypothesis, trials)
    assert math.isfinite(scores[2]) and (-math.inf in scores) != is_caught


def test_only_a_pure_grammar_is_batched(tmp_path):
    def is_batched(text):
        (tmp_path / "model.gram").write_text(text)
        return "vectorised_Number" in gramc.emit(tmp_path / "model.gram", "ir")

    assert is_batched(TEXT)
    assert is_batched(FAILING)
    assert not is_batched(TEXT.replace("= is_even(n)", "= len(0..n) == 1"))
