"""A function named `hash` is the user's alone."""

from language.harness import Bound, asking

POINT = "record Point { x: Int }\n"


def answer(expression, declarations):
    return Bound(asking([expression], POINT + declarations, ["n: Int"]), [(20,)]).answers()[0, "q0"]


def test_unique_does_not_call_it():
    counting = "state calls = 0\nfn hash(point: Point) -> Int { calls += 1; calls }"
    assert answer("(len(unique(repeat(Point(1), n))), calls)", counting) == ((1, 0),)


def test_predict_does_not_call_it():
    assert answer("(Point(n), hash(Point(n)))", 'fn hash(point: Point) = "#"') == (((20,), "#"),)
