"""The decoded tree, and the native records that Python fills in."""

import pytest
from small_model import write_grammar

import gramc
from gramc.compiler.contract.types import INT, RecordType
from gramc.reports.tree_figures import Outliner
from gramc.runtime.binding.memory import c_type
from gramc.runtime.task import Task

NAMESAKE = """grammar E -> Int {
  1: x1 = 7
  1: bound Int
  0.3: apply(a: E, body: E with x: Int) = body(a)
}
model { h ~ E }"""


def test_a_drawn_variable_is_not_taken_for_a_production_of_its_name(tmp_path):
    description = gramc.compile(write_grammar(tmp_path, NAMESAKE)).description
    ((_, tree),) = Outliner(description, Task("data", (), (0,))).trees("apply(x1, |v| v)")
    production, binder = tree.children
    assert (production.label, binder.label, binder.children[0].label) == ("x1", "|x_1|", "x_1")


def test_a_misspelt_field_of_a_native_record_is_refused():
    kind = c_type(RecordType("Pool", (("count", INT),)))
    assert kind(count=3).count == 3
    with pytest.raises(AttributeError):
        kind(cuont=3)
