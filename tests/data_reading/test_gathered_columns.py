"""Which columns a field such as `x: Real for Input` takes."""

import json

import pandas as pd
import pytest

from gramc import DataWarning, GramcError
from gramc.compiler.contract.description import Column, Schema, Table
from gramc.compiler.contract.types import BOOL, INT, REAL, KeyType, ListType, OptionalType
from gramc.runtime.data.tasks import read_tasks
from gramc.runtime.task import BLANK


def schema_of(**keyed):
    columns = [Column(name, ListType(kind)) for name, kind in keyed.items()]
    tables = [Table(n.upper(), (Column("name", KeyType(n, n.upper())),), field=n) for n in keyed]
    return Schema((Column("y", REAL, observed=True), *columns), tables=tuple(tables))


@pytest.fixture
def taken(save):
    """The first task's inputs, by name."""

    def taken(content, kind=REAL, name="data.csv", **options):
        source = save(content, name) if isinstance(content, str) else content
        task = read_tasks(source, schema_of(x=kind), **options)[0]
        columns = zip(*(row[1] for row in task.rows), strict=True)
        return {key: list(cells) for (key,), cells in zip(task.tables["X"], columns, strict=True)}

    return taken


BOTH = {"mass": [1.5, 3.0], "top speed": [2.0, 4.0]}
RECORDS = [
    {"mass": 1.5, "who": "a", "top speed": 2, "y": 7},
    {"mass": 3, "who": "b", "top speed": 4, "y": 8},
]


@pytest.mark.parametrize(
    "text",
    [
        "mass,y,top speed\n1.5,7,2\n3,8,4\n",
        "who,mass,day,top speed,empty,y\nann,1.5,2024-01-01,2,,7\nbo,3,2024-01-02,4,NA,8\n",
        ",mass,top speed,y\n0,1.5,2,7\n1,3,4,8\n",
        "Unnamed: 0,mass,top speed,y\n0,1.5,2,7\n1,3,4,8\n",
        '"","X","mass","top speed","y"\n"1",1,1.5,2,7\n"2",5,3,4,8\n',
        '"mass" "top speed" "y"\n"1" 1.5 2 7\n"2" 3 4 8\n',
        "A title\nmass;top speed;Y\n1,5;2;7\n3;4;8\n",
        "mass,top speed,y,\n1.5,2,7,\n3,4,8,\n",
    ],
)
def test_the_other_numeric_columns_are_taken(taken, text):
    assert taken(text) == BOTH


def test_python_and_json_give_the_same_columns(taken):
    frame = pd.DataFrame(RECORDS).assign(flag=[True, False])
    for source in RECORDS, frame, frame.to_dict("list"), frame.to_dict():
        assert taken(source) == BOTH
    assert taken(json.dumps(RECORDS), name="data.json") == BOTH


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("X,y\n1,7\n2,8\n", ["X"]),
        ("X,Z,Y\n1,5,7\n2,4,8\n", ["X", "Z"]),
        ("X,z,y\n2,5,7\n1,4,8\n", ["X", "z"]),
        ("x,m,M,y\n1,5,3,7\n2,4,3,8\n", ["x", "m", "M"]),
    ],
)
def test_an_input_is_not_mistaken_for_row_numbers_or_a_field(taken, text, names):
    assert list(taken(text)) == names


def test_columns_that_choose_or_group_rows_are_left_out(taken):
    text = "subject,block,a,y\n1,1,words,0\n1,2,5,7\n2,2,6,8\n"
    assert taken(text, by=["subject"], where={"block": ["2"]}) == {"a": [5.0]}


def test_columns_can_be_chosen_or_named(taken):
    text = "a,b,c,force\n1,2,oops,7\n3,4,5,8\n"
    assert list(taken(text, columns=["x=B", "x=a", "y=force"])) == ["b", "a"]
    assert taken("9,1.5,2,7\n9,3,4,8\n", columns=["_", "mass", "top speed", "y"]) == BOTH


def test_each_type_takes_its_own_columns(taken, save):
    text = "n,on,r,y\n3,yes,0.5,7\n4,no,1.5,8\n"
    assert taken(text, BOOL) == {"on": [True, False]}
    assert taken(text, INT) == {"n": [3, 4]}
    (task,) = read_tasks(save(text), schema_of(whole=INT, rest=REAL))
    assert task.rows == ((7, (3,), (0.5,)), (8, (4,), (1.5,)))


def test_blanks_are_as_in_any_input(taken, save):
    assert taken("a,b,y\n1,NA,7\n2,3,8\n", OptionalType(REAL)) == {"a": [1, 2], "b": [None, 3]}
    with pytest.warns(DataWarning, match="skipped 1 row"):
        (task,) = read_tasks(save("note,a,y\nhello,,\n,1,7\n,2,\n"), schema_of(x=REAL), ahead=1)
    assert task.rows == ((7, (1,)), (BLANK, (2,)), (BLANK, (3,)))


def test_files_may_order_and_spell_the_columns_differently(taken, save):
    first, second = save("mass,top speed,y\n1.5,2,7\n"), save("y,Top_Speed,mass\n8,4,3\n", "b.csv")
    assert taken([first, second]) == BOTH
    with pytest.raises(GramcError, match=r"`mass`, `top speed` in .*, but `mass` in .*c\.csv"):
        taken([first, save("mass,y\n3,8\n", "c.csv")])


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("a,b,y\n1,2,7\n3,4 kg,8\n", {}, "line 3, column `b`: `4 kg` is not a finite number"),
        ("a,b,y\n1,?,7\n1,?,7\n1,?,7\n3,4,8\n", {}, r"line 2, column `b`: `\?` is not"),
        ("a,b,y\n1,2,7\n3,NA,8\n", {}, "line 3, column `b`: the value is missing"),
        ("a,b,y\n1,2,7\n3,inf,8\n", {}, "line 3, column `b`"),
        ("who,y\nann,7\n", {}, "no other column of Real values"),
        ("a,a,y\n1,2,7\n", {}, "2 columns named `a`"),
        ("a,,y\n1,2,7\n", {}, "column 2 has values and no name"),
        ("1,2,7\n3,4,8\n", {}, "no column `y`"),
        ("1,2\n3,4\n", {"need_observed": False}, "has no header"),
        ("a,y\n1,7\n", {"columns": ["x=b"]}, "no column `b`"),
        ("a,y\n1,7\n", {"columns": ["x=a", "x=A"]}, "gives `a` to `x` twice"),
        ("a,y\n1,7\n", {"columns": ["x=y"]}, "`y` is observed"),
        ("a,y\n1,7\n", {"tables": {"X": [{"name": "a"}]}}, "no table `X`"),
    ],
)
def test_what_cannot_be_gathered_is_refused(taken, text, options, message):
    with pytest.raises(GramcError, match=message):
        taken(text, **options)
