"""Damaged inputs. Each function tries one, and tells whether it was taken or refused.

Anything but a result or a `GramcError` is raised, with the input as a note.
"""

import contextlib
import functools
import re
from pathlib import Path

import llvmlite.binding as llvm
from language.harness import Bound

from gramc import GramcError
from gramc.compiler.contract import types
from gramc.compiler.pipeline import emit
from gramc.runtime.data import format_value, parse_value

ROOT = Path(__file__).parents[2]
_PIECE = re.compile(r'"[^"\n]*"|\w+|\s+|.', re.DOTALL)
_ODDITIES = [
    *"()[]{}<>|,;:.=~-?'\"\\\n\t\0\x1b\u202e\ufeffé٣²",
    *("1e999", "9" * 30, "0", "-1", "0.0", "nan", "_", "()", "[]", "||", '""', "..", "->"),
    *("fail", "none", "self", "data", "Never", "Row", "return", "break", "len", "machine"),
]


def damage(text, random):
    """Most changes put a word for a word, since those get past a parser."""
    pieces = _PIECE.findall(text) or [""]
    for _ in range(random.choice([1, 1, 1, 2, 4])):
        words = [index for index, piece in enumerate(pieces) if piece[:1].isalnum()] or [0]
        at, other = random.choice(words), random.choice(words)
        start = random.randrange(len(pieces))
        end = start + random.randint(1, 6)
        match random.randrange(8):
            case 0:
                pieces[start:end] = [""]
            case 1:
                pieces[start:start] = pieces[start:end] * random.choice([1, 1, 40])
            case 2:
                pieces.insert(start, random.choice(_ODDITIES))
            case 3 | 4:
                pieces[at] = random.choice(_ODDITIES)
            case _:
                pieces[at] = pieces[other]
    return "".join(pieces)


@contextlib.contextmanager
def _noting(text):
    try:
        yield
    except Exception as error:
        error.add_note(f"The input was:\n{text}")
        raise


def _refusal(error):
    assert str(error)
    assert error.span is None or 0 <= error.span.start <= len(error.span.source.text)
    return False


@functools.cache
def _sources():
    pages = "".join(path.read_text("utf-8") for path in sorted(ROOT.glob("docs/*.md")))
    texts = re.findall(r"```gram\n(.*?)```", pages, re.DOTALL)
    texts += (path.read_text("utf-8") for path in sorted(ROOT.glob("grammars/*.gram")))
    return [re.sub(r"(?m)(^| )#.*", "", text) for text in texts if "model {" in text]


def try_source(random):
    sources = _sources()
    text = damage(random.choices(sources, [1 / len(each) for each in sources])[0], random)
    with _noting(text):
        try:
            ir = emit(text, "test.gram", None, "ir")
        except GramcError as error:
            return _refusal(error)
        llvm.parse_assembly(ir).verify()
    return True


TANGLED = r"""
enum Mark { x1, leaf, pair, é }
grammar E<T> -> T for T in [Int, Real] {
  4: bound T
  1: leaf = 0
  1: x2 = 0
  1: other as "leaf" = 0
  1: int(v ~ uniform_int(-3, 3)) as "{v}" = v
  1: real(v ~ cauchy(0, 1e-4)) -> Real as "{v}" = v
  1: mark(m: Mark) as "{m}" = 0
  1: letter(c ~ one_of("a'\"\\;\n\u0001😀 ")) = 0
  1: same(a: E<Int>) = 0
  1: same(a: E<Real>) = 0
  1: minus(a: E<T>, b: E<T>) as "{a} - {b}" = 0
  1: negative(a: E<T>) as "-{a}" = 0
  1: glued(a: E<T>, on: Bool) as "{on}{a}" = 0
  1: bare<A>(a: E<A>) as "{a}" = 0
  1: pair(a: E<T>, b: E<T>) = 0
  1: mimic(a: E<T>, b: E<T>) as "pair({b}, {a})" = 0
  1: braces(a: E<T>) as "{{{a}; }}" = 0
  2: let<A>(body: E<T> with (a: A, b: T)) = 0
}
limits { size = 12 }
model { e ~ E<Real>; f ~ E<Int>; c ~ one_of(Mark) }
"""


@functools.cache
def _printed():
    bound = Bound(TANGLED)
    return bound.machine, list(map(bound.machine.notation.format, bound.draws(100)))


def try_hypothesis(random):
    machine, printed = _printed()
    text = damage(random.choice(printed), random)
    with _noting(text):
        try:
            hypothesis = machine.notation.parse(text)
        except GramcError as error:
            return _refusal(error)
        assert machine.notation.parse(machine.notation.format(hypothesis)) == hypothesis
    return True


_COLOR = types.EnumType("Color", ("red", "green"))
_CELLS = [
    (types.INT, "-12"),
    (types.REAL, "1,234.5e-3"),
    (types.BOOL, "TRUE"),
    (types.DATE, "2021-03-04 05:06:07"),
    (types.DATE, "4 March 2021"),
    (types.SetType(types.INT), "{1, 5, 127}"),
    (types.ListType(types.ListType(types.REAL)), "[[1, 2.5], [], [3]]"),
    (types.ListType(types.OptionalType(types.STRING)), '["a b", null, "\\u00e9"]'),
    (types.TupleType((_COLOR, types.CHAR, types.INT)), "(red, 'x', 3)"),
    (types.RecordType("R", (("a", types.INT), ("b", _COLOR))), '{"a": 1, "b": "green"}'),
]


def try_cell(random):
    kind, text = random.choice(_CELLS)
    text = damage(text, random)
    with _noting(f"{text!r} as {kind}"):
        try:
            value = parse_value(text, kind)
        except GramcError as error:
            return _refusal(error)
        assert parse_value(format_value(value, kind), kind) == value
    return True
