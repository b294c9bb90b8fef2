"""No file crashes or hangs gramc: a hypothesis fails, or the compiler refuses."""

import math
import os
import subprocess
import sys

import pytest
from language.harness import Bound

from gramc import GramcError
from gramc.compiler.pipeline import emit
from gramc.runtime.execution.stacks import with_stack_room


def chain(first, step, count):
    return "\n".join([first, *(step.format(n=n + 1, p=n) for n in range(count))]) + "\n"


RUNAWAYS = (
    chain("fn f0(x: Int) = hash((x, 1))", "fn f{n}(x: Int) = f{p}(f{p}(x))", 60)
    + """
import stochastic
limits { depth = 10_000, recursion = 1_000_000, memory = 1 }
record Box { n: Int }
fn again(n: Int) -> Int = tabulate(1, again)[0]
fn _keep(box: Box) -> Int = 8
fn down(n: Int) -> Int = if n == 0 { 0 } else { hash((down(n - 1), n)) }
fn stubborn(n: Int) -> Int = try stubborn(n + 1) else stubborn(n + 2)
data { n: Int, seen: Bool }
grammar E(n: Int) -> Int {
  1: recursion = down(-n)
  1: through_the_library = again(n)
  1: itself = self(n + 1) + 1
  1: caught_recursion = stubborn(n)
  1: caught_loop = { while true { try { while true {} } else {} }; 0 }
  1: doubling = { var xs = [n]; while true { xs = xs ++ xs }; 0 }
  1: doubling_nothing = { var xs = [()]; while true { xs = xs ++ xs }; 0 }
  1: past_the_end = [1, 2][n + 1]
  1: before_the_start = [1, 2][-n]
  1: by_zero = 1 // (n - 1)
  1: huge_range = len(0..n * 0x7ffffffffffffff0)
  1: widest_range = len(-0x7fffffffffffffff..<n * 0x7fffffffffffffff)
  1: endless_range = { for _ in 0..n * 0x7fffffffffffffff {}; 0 }
  1: huge_list = len(repeat(n, 0x2000000000000001))
  1: huge_search = len(outcomes(|| flip(), paths = n * 1_000_000))
  1: doubling_calls = f60(n)
  1: shared_lists = hash(repeat(repeat(repeat(n, 9999), 9999), 9999))

  1: least_by_minus_one = int((-0x7fffffffffffffff - n) // -n < 0)
  1: absent_trees = { let a: E? = none; int(a == a && !(a < a) && hash(a) == hash(a)) }
  1: private_names = [Box(n), Box(n)][1].n
  1: zeros = int(hash(0.0 * n) == hash(-0.0 * n))
  1: keys_of_two_types = {
    let one = || n
    outcomes(|| memo((8, 3), one) * memo("abc", one), paths = 1)[0].0
  }
  1: growing_out_of_memory = {
    let wide = (n, n, n, n, n, n, n, n, n, n, n, n, n, n, n, n)
    let kept = repeat(wide, 5000)
    let _ = try kept ++ kept else kept
    let zeros = repeat(0, 100)
    kept[0].0 + sum(zeros)
  }
}
model {
  e ~ E
  for row in data { observe row.seen ~ exactly(e(row.n) == 1) }
}
"""
)
FAILING, HARMLESS = (
    [line.split()[1] for line in part.splitlines() if line.startswith("  1: ")]
    for part in RUNAWAYS.split("\n\n")[-2:]
)


@pytest.fixture(scope="module")
def runaways():
    return Bound(RUNAWAYS)


@pytest.mark.parametrize("name", FAILING)
def test_a_runaway_is_an_impossible_hypothesis(runaways, name):
    for label in (True, False):
        assert runaways.bind([(1, label)]).score(name)[1] == -math.inf
    assert runaways.predict(name) == {}


@pytest.mark.parametrize("name", HARMLESS)
def test_an_odd_program_gives_its_answer(runaways, name):
    assert runaways.bind([(1, True)]).score(name)[1] == 0


def test_a_vast_answer_is_refused():
    text = """data { n: Int }
    model { for row in data { predict row.q = repeat(repeat(repeat((), row.n), row.n), row.n) } }"""
    with pytest.raises(GramcError, match="more than 1,000,000 items"):
        Bound(text, [(5000,)]).predict()


def test_no_address_shows_as_a_number():
    text = """data { n: Int }
    grammar E { 1: leaf = {} }
    model { e ~ E; for row in data {
      predict row.q = match row.n { 0 => ordinal(row), 1 => hash((row, 1)), _ => ordinal(e) }
    } }"""
    assert Bound(text, [(0,)]).answers("leaf") == {(0, "q"): 0}
    for n in (1, 2):
        with pytest.raises(GramcError, match="has no"):
            Bound(text, [(n,)]).predict("leaf")


def test_each_trial_gives_back_its_memory():
    text = """limits { memory = 1 }
    data { xs: List<Int> }
    model { for row in data { observe row.xs ~ exactly(take(0..9999, 2)) } }"""
    bound = Bound(text, [((0, 1),)] * 100)
    assert bound.score()[1] == 0
    assert bound.predict(start=98)[98, "xs"].components == ((1, (0, 1), None),)


MODEL = "model {}\n"
REFUSED = {
    "is longer than": MODEL + "#" * 1_000_000,
    "nested more than 300": MODEL + "let a = " + "[" * 4000 + "]" * 4000,
    "more than 500 parts": MODEL + chain("let a0 = 1", "let a{n} = (a{p}, a{p})", 80),
    "has more than 500": chain("record R0 {}", "record R{n} {{ a: R{p}, b: R{p} }}", 80) + MODEL,
    "500 parts": "record R<T> { a: R<(T, T)> }\ndata { r: R<Int> }\n" + MODEL,
    "nested more than 50": MODEL + chain("let a0 = 1", "let a{n} = [a{p}, a{p}]", 80),
    "type is nested": MODEL + "fn grow(x) -> Int = grow([x])\nlet a = grow(1)",
    "too many versions": MODEL + "fn wrap(f) -> Int = wrap(|| 1)\nlet a = wrap(|| 1)",
    "lead to one another": MODEL + "fn f(x: Int = f()) = x\nlet a = f()",
    "2,000 deep": chain("let a0 = 1", "let a{n} = a{p}", 3000) + "model { prior a3000 }",
    "too large to compile": MODEL
    + chain("fn f0(x = 1) = x", "fn f{n}(x = f{p}() + f{p}()) = x", 60)
    + "let a = f60()",
    "at most 2,000 variants": chain("enum E {", "v{n}", 2001) + "}\ndata { e: E }\n" + MODEL,
    "more than 2,000 grammars": chain("", "grammar G{p} {{ 1: a(x: G{n}) = x() }}", 2001)
    + "model { g ~ G0 }",
    "2,000 kinds of expression": (
        "grammar E<T> for T in [Int, Real, Bool, Char, String, Int?, Real?, Bool?] {\n"
        "99: leaf = {}; 1: bind<A, B>(a: E<A> with x: B) = {} }\nmodel { e ~ E<Int> }"
    ),
    "more than 10,000 productions": (
        "grammar E<T> -> T for T in [Int, Real, Bool] {\n"
        + chain("", "1: p{n}<A, B, C, D, F, G> = fail", 14)
        + "}\nmodel { e ~ E<Int> }"
    ),
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_program_past_a_limit_is_refused(message, monkeypatch):
    if message == "too large to compile":  # the same refusal, sooner
        monkeypatch.setattr("gramc.compiler.check.scope.MAX_WORK", 5_000)
    with pytest.raises(GramcError, match=message):
        with_stack_room(emit)(REFUSED[message], "test.gram", None, "ir")


@pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on memory")
def test_the_command_refuses_under_a_cap_on_memory_and_time(tmp_path):
    (tmp_path / "big.gram").write_text(REFUSED["more than 500 parts"])
    command = f'ulimit -v 2000000 -t 20; "{sys.executable}" -m gramc compile big.gram'
    done = subprocess.run(["bash", "-c", command], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1
    assert "big.gram:10:" in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_importing_a_pipe_does_not_wait_for_it(tmp_path):
    os.mkfifo(tmp_path / "pipe.gram")
    with pytest.raises(GramcError, match="not a plain file"):
        emit('import "pipe.gram"', "test.gram", tmp_path, "ir")
