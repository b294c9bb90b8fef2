"""Generated code agrees with the interpreter on random programs and random hypotheses."""

import random
import re

from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from language import programs
from language.agreement import check_grammar, check_program

# Each example is a compile, so there are few, each of many expressions, and none is shrunk.
seeded = settings(
    max_examples=2, derandomize=True, database=None, deadline=None, phases=[Phase.generate]
)


@seeded
@given(st.integers(0, 2**32))
def test_random_programs(seed):
    assert check_program(random.Random(seed), 45) > 0.5


def test_one_program_holds_every_form_that_suits_any_type():
    text = "\n".join(programs.expressions(random.Random(0), 45))
    for form in programs.ANY_FORMS:
        pieces = re.split(r"\$\w+(?:\[(?:\w:\w+,?)+\])?|@\w", form)
        assert re.search(".+?".join(map(re.escape, pieces)), text), form


@seeded
@given(st.integers(0, 2**32))
def test_random_hypotheses_of_random_grammars(seed):
    printed = " ".join(check_grammar(random.Random(seed), 400))
    assert {"x1", "x2", "x3", "again", "fold", "tick", "odd0"} <= set(re.findall(r"\w+", printed))
