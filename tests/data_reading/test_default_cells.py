"""A field with a default, such as `count: Int = 1`."""

import math

import pytest

import gramc
from gramc.compiler.contract.description import Column, Schema
from gramc.compiler.contract.types import INT, STRING
from gramc.runtime.data.tasks import read_tasks
from gramc.runtime.task import BLANK

SCHEMA = Schema((Column("text", STRING, observed=True), Column("count", INT, default=1)))


@pytest.mark.parametrize(
    ("text", "options", "rows"),
    [
        ("text,count\nab,3\nb,\nc,NA\n", {}, [("ab", 3), ("b", 1), ("c", 1)]),
        ('text\nab\n""\nNA\n', {}, [("ab", 1), ("", 1), (BLANK, 1)]),
        ("ab\nb\n", {"columns": ["text"]}, [("ab", 1), ("b", 1)]),
        ("ab,3\nb,2\n", {}, [("ab", 3), ("b", 2)]),
        ("text,count\nab,3\nb,4\n", {"ahead": 1}, [("ab", 3), ("b", 4), (BLANK, 1)]),
    ],
)
def test_the_default_fills_what_a_file_leaves_out(save, text, options, rows):
    assert list(read_tasks(save(text), SCHEMA, **options)[0].rows) == rows


def test_a_misspelled_column_does_not_pass_for_an_absent_one(save):
    with pytest.raises(gramc.GramcError, match="no column `count`"):
        read_tasks(save("text,counts\nab,3\n"), SCHEMA)


def test_a_model_declares_defaults(save):
    text = "data { heads: Bool, times: Real = 2 }\ntask { bias: Real = 0.25 }\n"
    text += "model { flip ~ bernoulli(0.5)\n"
    text += "for row in data { observe row.heads ~ bernoulli(bias) weight row.times } }"
    coin = gramc.compile(save(text, "coin.gram"))
    score = gramc.score(coin, [{"heads": True}, {"heads": True, "times": 3}], hypothesis="true")
    assert score.log_likelihood == pytest.approx(5 * math.log(0.25))
