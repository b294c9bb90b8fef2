"""A hypothesis that comes round to a call in progress is stopped early, with the same scores."""

import pytest
from language.harness import Bound

TEXT = """
import stochastic
limits { size = 20, recursion = 30 }
extern fn heard() -> Bool
grammar Text(x: String) -> String {
  4: x                              = { let _ = heard(); x }
  1: empty                          = ""
  1: tail(s: Text)                  = drop(s, 1)
  1: reverse(s: Text)               = reverse(s)
  1: both(a: Text, b: Text)         = take(a ++ b, 4)
  1: unless_empty(s: Text, a: Text) = if is_empty(s) { "e" } else { a }
  2: recurse(s: Text)               = self(s)
  1: maybe(a: Text, b: Text)        = if flip() { a } else { b }
  1: kept(s: Text)                  = memo(0, || s)
  EXTRA
}
state count = 0
data { text: String }
model {
  f ~ Text
  for row in data {
    observe row.text ~ blend(categorical(outcomes(|| f("abc"), paths = 8)), 0.01, exactly("ba"))
  }
}"""
CATCHING = '1: attempt(s: Text) = try s else "ba"'
COUNTING = '1: counted(s: Text) = { count += 1; if count > 5 { "ba" } else { s } }'


def bind(extra):
    calls = []
    functions = {"heard": lambda: calls.append(1) is None}
    return Bound(TEXT.replace("EXTRA", extra), [("ba",)], functions=functions), calls


@pytest.fixture(scope="module")
def watched():
    return bind("")


@pytest.fixture(scope="module")
def plain():
    return bind(CATCHING)


@pytest.mark.parametrize("argument", ["x", "reverse(x)", "tail(x)", "both(x, x)"])
def test_a_circle_ends_long_before_the_limit(watched, plain, argument):
    def calls_made(bound, calls):
        calls.clear()
        bound.score(f"recurse({argument})")
        assert bound.machine.take_counters().limits_hit == {"recursion": 1}
        return len(calls)

    assert 4 * calls_made(*watched) < calls_made(*plain)


def test_scores_are_those_of_running_to_the_limit(watched, plain):
    texts = [watched[0].machine.notation.format(each) for each in watched[0].draws(600)]
    texts += ["maybe(recurse(x), reverse(tail(x)))", "kept(both(kept(x), recurse(x)))"]
    texts += ["unless_empty(x, both(recurse(tail(x)), recurse(tail(x))))"]
    scores = [watched[0].score(text)[1] for text in texts]
    assert scores == [plain[0].score(text)[1] for text in texts]
    assert len(set(scores)) > 2


def test_a_value_that_is_remembered_on_the_way_round_can_end_the_circle(watched):
    ending = "unless_empty(tail(tail(tail(x))), x)"
    assert watched[0].score(f"kept(both(kept({ending}), recurse(x)))")[1] < 0
    assert not watched[0].machine.take_counters().limits_hit.get("depth")


def test_catching_or_state_can_end_a_circle(plain):
    assert plain[0].score("attempt(recurse(x))")[1] == pytest.approx(0)
    assert bind(COUNTING)[0].score("counted(recurse(x))")[1] == pytest.approx(0)
