"""Each construct of a model, against a likelihood worked out by hand."""

import math
from collections import Counter
from math import log

import pytest
from language.harness import Bound
from pytest import approx
from scipy import stats

from gramc import GramcError
from gramc.runtime.task import BLANK

SCENES = """
enum Color { red, green, blue }
param w_or = 0.5
param decay = 1.0
task { bonus: Real }
data { scene: Int, color: Color, label: Bool }
grammar Concept(color: Color) -> Bool {
  2: is(c: Color) = color == c
  w_or: or(a: Concept, b: Concept) as "{a} or {b}" = a || b
}
model {
  concept ~ Concept
  noise ~ uniform(0, 0.5)
  let penalty = 3 * uses(concept, or)
  prior bonus - penalty
  require nodes(concept) <= 3
  for rows in data by scene {
    for row in rows {
      let age = max(trials - trial(row), 1)
      observe row.label ~ label_noise(concept(row.color), noise) weight real(age)^(-decay)
      predict row.size = len(rows)
    }
  }
}
"""
SCENE_ROWS = [(7, "red", True), (7, "blue", True), (8, "green", False)]


@pytest.fixture
def scenes():
    return Bound(SCENES).bind(SCENE_ROWS, starts=(0, 2, 3), fields=(0.25,))


def test_weights_prior_terms_and_trials_of_several_rows(scenes):
    prior, likelihood = scenes.score("concept = is(red) or is(green); noise = 0.1")
    assert prior == approx(log(0.2 * (0.8 / 3) ** 2 * 2) + 0.25 - 3)
    assert likelihood == approx(log(0.9 * 0.1) / 2 + log(0.1))
    assert scenes.score("concept = is(red); noise = 0.1", 1)[1] == approx(log(0.9 * 0.1))


def test_params_set_weights_without_compiling_again(scenes):
    scenes.bind(SCENE_ROWS, starts=(0, 2, 3), fields=(0.0,), params={"w_or": 1.0, "decay": 0.0})
    assert scenes.score("concept = is(red); noise = 0.1") == approx(
        (log(2 / 3 / 3 * 2), log(0.9 * 0.1 * 0.9))
    )


def test_require_is_part_of_the_prior(scenes):
    too_long = "concept = is(red) or (is(red) or is(red)); noise = 0.1"
    assert scenes.score(too_long)[0] == -math.inf
    assert max(scenes.machine.notation.format(h).count("or") for h in scenes.draws(300)) == 1


def test_predictions_and_queries(scenes):
    found = scenes.predict("concept = is(red); noise = 0.1")
    assert {v: p for p, v, _ in found[0, "label"].components} == approx({True: 0.9, False: 0.1})
    assert found[1, "label"].log_density == approx(log(0.1))
    assert [found[row, "size"].components[0][1] for row in range(3)] == [2, 2, 1]


def test_a_blank_cell_is_predicted_and_not_scored(scenes):
    rows = [(1, "red", BLANK), (2, "red", True)]
    scenes.bind(rows, fields=(0.0,))
    assert scenes.score("concept = is(red); noise = 0.1")[1] == approx(log(0.9))
    assert math.isnan(scenes.predict("concept = is(red); noise = 0.1")[0, "label"].log_density)


def test_simulation_follows_the_observe(scenes):
    scenes.bind([(n, "red", BLANK) for n in range(2000)], fields=(0.0,))
    rows = scenes.machine.predictor.simulate(scenes.hypothesis("concept = is(red); noise = 0.2"), 1)
    assert stats.binomtest(sum(row[2] for row in rows), 2000, 0.8).pvalue > 1e-3


FAMILY = """
enum Word { parent, grandparent }
table people { key name: Person, mother: Person?, age: Int }
data { word: Word, speaker: Person, meant: Person }
grammar Kin(me: Person) -> Set<Person> {
  3: me = only(me)
  1: named(who: Person) = only(who)
  1: mothers(of: Kin) = flat_map(of, |p| match p.mother { some(m) => only(m), _ => set([]) })
  1: elders = set(filter(people, |p| p.age > me.age))
  1: call(word: Word, of: Kin) = flat_map(of, |p| self[word](p))
}
model {
  lexicon ~ Kin for Word
  for row in data {
    observe row.meant ~ size_principle(lexicon[row.word](row.speaker), set(Person), 0.3)
  }
}
"""
PEOPLE = (("Ann", None, 80), ("Bea Lee", "Ann", 50), ("3;\"x'", "Bea Lee", 20))


@pytest.fixture
def family():
    rows = [("parent", "Bea Lee", "Ann"), ("grandparent", "3;\"x'", "Ann")]
    return Bound(FAMILY).bind(rows, tables={"people": PEOPLE})


def test_a_lexicon_calls_its_own_words_over_a_table(family):
    text = "parent = mothers(me); grandparent = call(parent, call(parent, me))"
    expected = (log(3 / 7**2 * 3 / 7**3 / 4), 2 * log(0.7 + 0.1))
    assert family.score(text) == approx(expected)
    assert family.score('parent = named("Bea Lee"); grandparent = elders') == approx(
        (log(1 / 21 / 7), log(0.1 * (0.35 + 0.1)))
    )


def test_words_that_call_each_other_for_ever_are_impossible(family):
    text = "parent = call(grandparent, me); grandparent = call(parent, me)"
    assert family.score(text)[1] == -math.inf


def test_odd_keys_read_back(family):
    for hypothesis in family.draws(200):
        assert (
            family.machine.notation.parse(family.machine.notation.format(hypothesis)) == hypothesis
        )


COINS = """
import stochastic
data { text: String }
grammar S -> String {
  3: letter(c ~ one_of("ab")) as "{c}" = [c]
  1: any_letter = [choose("abc")]
  1: empty = ""
  1: pair(a: S, b: S) = a ++ b
  1: either(a: S, b: S) = if flip(0.25) { a() } else { b() }
  1: twice(a: S) = { let once = || memo(0, || a()); once() ++ once() }
  1: again = self()
}
model {
  language ~ S
  let chances = outcomes(|| language(), paths = 64)
  for row in data {
    observe row.text ~ mix(chances, |text| exactly(text))
    predict row.chances = chances
  }
}
"""


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("either('a', either('b', 'a'))", {"a": 0.25 + 0.75**2, "b": 0.75 * 0.25}),
        ("pair(any_letter, 'a')", dict.fromkeys(["aa", "ba", "ca"], 1 / 3)),
        ("twice(any_letter)", dict.fromkeys(["aa", "bb", "cc"], 1 / 3)),
        (
            "either(pair('a', pair(again, 'b')), empty)",
            {"a" * n + "b" * n: 0.75 * 0.25**n for n in range(10)},
        ),
        ("again", {}),
    ],
)
def test_outcomes_sum_over_coins(text, expected):
    coins = Bound(COINS, [("aa",)])
    assert dict(coins.answers(text).get((0, "chances"), ())) == approx(expected)
    assert math.exp(coins.score(text)[1]) == approx(expected.get("aa", 0))


OWN = """
distribution triangle(top: Int) -> Int {
  fn total() = top * (top + 1) // 2
  fn mass(x) = if 1 <= x && x <= top { x / total() } else { 0 }
  fn sample() = categorical(support()).sample()
  fn support() = map(1..top, |x| (x, mass(x)))
}
process urn(strength: Real) -> Bool {
  var heads = 0
  var total = 0
  var log_chance = 0.0
  fn predictive() = bernoulli((heads + strength) / (total + 2 * strength))
  fn absorb(x) {
    log_chance += log_probability(predictive(), x)
    heads += int(x)
    total += 1
  }
  fn log_marginal() = log_chance
}
extern fn describe(xs: List<Int>, name: String) -> (Int, String)
task { clue: Int }
data { coin: Bool, count: Int }
state sum_so_far = 0
given 1
model {
  top ~ triangle(4)
  coins ~ urn(top)
  observe clue ~ triangle(top)
  for row in data {
    predict row.said = describe([sum_so_far, len(seen)], "né")
    observe row.coin ~ coins
    observe row.count ~ triangle(top)
    sum_so_far += row.count
  }
}
"""
OWN_ROWS = [(False, 9), (True, 2), (True, 3), (False, 1)]


def own(describe=lambda xs, name: (100 * xs[0] + xs[1], name.upper())):
    return Bound(OWN, functions={"describe": describe}).bind(OWN_ROWS, fields=(2,))


def test_own_distribution_and_process_with_a_task_field_and_given():
    expected = 2 / 6 * (3 / 6 * 4 / 7 * 3 / 8) * (2 * 3 * 1 / 6**3)
    assert own().score("3") == approx((log(0.3), log(expected)))
    assert own().score("3", trials=0)[1] == approx(log(2 / 6))
    counts = Counter(map(own().machine.notation.format, own().draws(2000)))
    assert stats.chisquare([counts[n] for n in "1234"], [200, 400, 600, 800]).pvalue > 1e-3


def test_a_process_predicts_from_the_rows_before():
    found = own().predict("3", start=3)
    assert found[3, "coin"].log_density == approx(log(3 / 8))
    assert found[3, "said"].components[0][1] == (503, "NÉ")


def test_a_python_function_that_goes_wrong_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        own(lambda xs, name: 1 / 0).predict("3")
    with pytest.raises(GramcError, match="the result of `describe`"):
        own(lambda xs, name: "no pair").predict("3")
    with pytest.raises(GramcError, match="has no function"):
        Bound(OWN).bind(OWN_ROWS, fields=(2,)).predict("3")


def test_fuel_is_refilled_for_a_prior_that_loops():
    text = """
    limits { fuel = 10 }
    grammar E { 1: leaf = {} }
    model { e ~ E; prior -uses(e, leaf) }
    """
    bound = Bound(text)
    assert {bound.score("leaf")[0] for _ in range(1500)} == {-1}
