"""Files as R, pandas, numpy, Excel and experiment software export them."""

import json

import pandas as pd
import pytest
from click.testing import CliRunner

import gramc
from gramc.api.inputs import load_tasks
from gramc.cli import main
from gramc.compiler.contract.description import Column, Schema
from gramc.compiler.contract.diagnostics import GramcError
from gramc.compiler.contract.types import BOOL, DATE, INT, REAL, STRING, ListType
from gramc.runtime.data import parse_value
from gramc.runtime.data.sources import DataWarning
from gramc.runtime.data.tasks import read_tasks
from gramc.runtime.task import BLANK

pytestmark = pytest.mark.filterwarnings("error::gramc.DataWarning")

INTS, WORDS = ListType(INT), ListType(STRING)
XY = {"x": REAL, "y": REAL}
POINTS = [(5.0, 7.0), (6.0, 9.0)]
SERIES = Schema((Column("y", REAL, observed=True),))

READ = {
    "R, row names": '"x"\t"y"\n"3"\t5\t7\n"8"\t6\t9\n',
    "R, named rows": '"x" "y"\n"first" 5 7\n"second" 6 9\n',
    "R, empty last column": '"x","y","note"\n"1",5,7,\n"2",6,9,\n',
    "R, empty last column, spaces": '"x" "y" "note"\n"1" 5 7 \n"2" 6 9 \n',
    "R, counter beside x": '"","X","x","y"\n"1",1,5,7\n"2",2,6,9\n',
    "R, capitals": '"","X","Y"\n"1",5,7\n"2",6,9\n',
    "capitals and a note": "X,Y,Note\n5,7,a\n6,9,b\n",
    "separator after each row": "x,y\n5,7,\n6,9,\n",
    "all quoted, separator after each row": '"x","y"\n"5","7",\n"6","9",\n',
    "numpy": "# y x\n7.0e+00 5.0e+00\n9.0e+00 6.0e+00\n# footer\n",
    "numpy, commas in the header": "# y,x\n7 5\n9 6\n",
    "numpy, commas in the rows": "# made by us\n# y x\n7,5\n9,6\n",
    "a comment that names the columns": "# here are x and y\n5 7\n6 9\n",
    "numpy, units": "# y (m), x [s]\n7,5\n9,6\n",
    "joined files with marks": "\ufeffx,y\n5,7\n\ufeffx,y\n6,9\n",
    "Qualtrics": 'x,y\nHow wide?,How tall?\n"{""ImportId"":""QID1""}",{}\n5,7\n6,9\n',
    "Qualtrics, two header rows": "StartDate,x,y\nStart Date,Wide,Tall\n1,5,7\n2,6,9\n",
    "Gorilla": "Event Index,x,y\n1,5,7\n2,6,9\nEND OF FILE\n",
}


@pytest.mark.parametrize("kind", READ)
def test_exports_are_read(rows, kind):
    assert rows(READ[kind], XY) == POINTS


@pytest.mark.parametrize(
    ("content", "fields", "columns", "cause"),
    [
        ('"","X","t","y"\n"1",1,5,7\n"2",2,6,9\n', XY, (), "(?s)no column `x`.*R's row numbers"),
        ("X,t,y\n3,5,7\n8,6,9\n", XY, (), "no column `x`"),
        ('"","X","T","Y"\n"1",1,5,7\n', XY, (), "no column `x`"),
        ("x,x.1,y\n1,2,3\n", {"x1": REAL, "y": REAL}, (), "no column `x1`"),
        ("x\ty\tnote\n1\t5\t7\t\n2\t6\t9\t\n", XY, (), "starts with a row name"),
        ("x,y\n1,5,5\n2,6,5\n", XY, (), "(?s)line 2: 3 cells.*R's row name"),
        ("x,y\n1,5,\n2,6,\n", XY, (), "starts with a row name"),
        (",a,b\n0,5,7\n", XY, ("x", "y"), "write `_` for one to skip"),
        ("# y in m, time in s\n7,5\n", XY, (), "line 1: this may name the columns"),
        ("# y_m x_s\n7 5\n", XY, (), "line 1: this may name the columns"),
        ("y x\n7,5\n9,6\n", XY, (), "line 1: this may name the columns"),
        ("s,x,y\na,5,7\n\nextraInfo\nsession,1\n", XY, (), "line 4: `extraInfo` may start"),
        *(
            (f"x,y\n2024-01-01{time},1\n", {"x": DATE, "y": REAL}, (), "is not a date")
            for time in (" 14.30", " 14:30.5", "-14-10", " 14-10", "+09:00")
        ),
        ("0,1\n5,7\n6,9\n", XY, (), "line 1: `0,1` could be a row of data, or the header"),
        ("0,1\n5,7\n6,9\n", XY, ("x", "y"), "could be a row of data"),
        (",0,1\n0,5,7\n", XY, ("_", "x", "y"), "could be a row of data"),
        ("1949.5,1120\n1950.5,1180\n", {"date": DATE, "y": REAL}, (), "`1949.5` is not a date"),
        ("from,to\nab,ba\n", {"x": WORDS, "y": WORDS}, (), "no column `x`"),
        ("x,y\n1:3,1\n", {"x": INTS, "y": INT}, (), "`1:3` is a range"),
        ('x,y\n"list(10:12)",1\n', {"x": ListType(INTS), "y": INT}, (), "`10:12` is a range"),
        ("x,y\nfactor(a),1\n", {"x": WORDS, "y": INT}, (), "calls `factor`"),
    ],
)
def test_what_could_be_misread_is_refused(rows, content, fields, columns, cause):
    with pytest.raises(GramcError, match=cause):
        rows(content, fields, columns=columns)


def test_numbered_and_odd_columns_can_be_chosen(rows):
    assert rows("0,1\n5,7\n6,9\n", XY, columns=["x=0", "y=1"]) == POINTS
    assert rows("X,t,y\n5,0,7\n6,0,9\n", XY, columns=["x=X"]) == POINTS
    assert len(rows("0,1\n2024-01-01,7\n", {"date": DATE, "y": REAL}, columns=["date", "y"])) == 1


def test_a_hash_may_be_text(rows):
    fields = {"x": STRING, "y": INT}
    assert rows("x y\n# 1\n# a long comment\n+ 2\n", fields) == [("#", 1), ("+", 2)]
    assert rows("x,y\n# 1,1\n# a comment\n", fields) == [("# 1", 1)]


@pytest.mark.parametrize(
    ("content", "notice"),
    [
        ("n,x,y\n1,5,7\n# 2,0,0\n3,6,9\n", "1 row commented out.*line 3"),
        ("n,x,y\na,5,7\nb,6,9\nsum,11,16\n", "1 row of totals.*line 4"),
    ],
)
def test_full_rows_that_are_left_out_are_counted(rows, content, notice):
    with pytest.warns(DataWarning, match=notice):
        assert rows(content, XY) == POINTS


def test_start_date_is_data_outside_qualtrics(rows):
    assert rows("x,y\nStart Date,1\n", {"x": STRING, "y": INT}) == [("Start Date", 1)]


def test_a_title_in_another_order_is_harmless_if_the_cells_settle_it(rows):
    assert rows("y by date\n2024-01-01,7\n", {"date": DATE, "y": REAL})[0][1] == 7


def test_a_stored_number_has_no_thousands_separator(rows, tmp_path):
    column, path = {"y": ["1,5", 1.234, 2]}, tmp_path / "a.xlsx"
    pd.DataFrame(column).to_excel(path, index=False)
    for source in path, json.dumps(column):
        assert rows(source, {"y": REAL}, "a.json") == [(1.5,), (1.234,), (2,)]
    with pytest.raises(GramcError, match="`1,234` is ambiguous"):
        rows('{"y": ["1,234", 0.5]}', {"y": REAL}, "a.json")


def test_a_task_named_sum_keeps_its_last_row(rows):
    assert len(rows("f,x,y\nsum,1,4\nsum,2,4\nsum,3,4\n", XY, by=["f"])) == 3


@pytest.mark.parametrize(
    ("text", "kind", "value"),
    [
        ("[np.int64(1), np.int64(-2)]", INTS, (1, -2)),
        ("[np.str_('a'), np.str_('b c')]", WORDS, ("a", "b c")),
        ("[np.True_, np.False_]", ListType(BOOL), (True, False)),
        ("[array([1, 2]), array([3])]", ListType(INTS), ((1, 2), (3,))),
        ("integer(0)", INTS, ()),
        ("character(0)", WORDS, ()),
    ],
)
def test_cells_as_numpy_and_r_print_them(text, kind, value):
    assert parse_value(text, kind) == value


@pytest.mark.parametrize(
    ("content", "fields", "kept"),
    [
        ("rt,x,y\n900,,\n512,5,7\n,,\n480,6,9\n", XY, POINTS),
        ("rt,x,y\n900,NA,NA\n512,5,7\nNA,NA,NA\n480,6,\n", XY, [(5, 7), (6, BLANK)]),
        (
            '"rt","x","y"\n"9","",""\n"5","a","b"\n"7","",""\n',
            {"x": STRING, "y": STRING},
            [("a", "b")],
        ),
        ("rt,x,y\n9,,\n5,[],\n7,,\n", {"x": INTS, "y": INTS}, [((), BLANK)]),
        ([{"rt": 9}, {"x": 5, "y": 7}, {"rt": 8, "x": None}], XY, POINTS[:1]),
        ("y\n7\n\n\n9\n\n", {"y": REAL}, [(7,), (9,)]),
    ],
)
def test_blank_rows_are_skipped_and_counted(rows, content, fields, kept):
    with pytest.warns(DataWarning, match="skipped 2 rows, blank in all") as told:
        assert rows(content, fields) == kept
    assert len(told) == 1


def test_a_blank_row_may_ask_for_a_prediction(rows, save):
    assert rows("f,x,y\na,,\n", {"x": INTS, "y": INTS}, by=["f"]) == [((), BLANK)]
    assert rows('n,x,y\n1,"",""\n', {"x": STRING, "y": STRING}) == [("", "")]
    assert rows("y\n1\nNA\n3\n", {"y": REAL}) == [(1,), (BLANK,), (3,)]
    with pytest.warns(DataWarning, match=r"skipped 1 row.*line 2"):
        (task,) = read_tasks(save("s,y,rt\n,,9\nnone,1,5\nnone,,\n"), SERIES, by=["s"])
    assert task.rows == ((1,), (BLANK,))
    with pytest.warns(DataWarning, match=r"kept 1 row.*line 3"):
        assert rows("t,y\n1,5\n2,\n3,7\n", {"y": REAL}) == [(5,), (BLANK,), (7,)]


def test_rows_above_a_word_that_passes_for_the_header_are_counted(rows):
    with pytest.warns(DataWarning, match="skipped 2 rows above the header"):
        assert rows("ab\nba\ny\naa\n", {"y": STRING}) == [("aa",)]


STUDY = """id,phase,ok,x,y
1,intro,,press space,
1.0,test,TRUE,5.0,7
2,test,false,6,9
3,drill,true,5,0
"""


@pytest.mark.parametrize(
    ("where", "ys"),
    [
        ({"phase": "test"}, [7, 9]),
        ({"Phase": ["drill", "test"], "id": [1, 3]}, [7, 0]),
        ({"ok": True}, [7, 0]),
        ({"x": "5e0"}, [7, 0]),
    ],
)
def test_where_keeps_the_rows_with_a_value(save, where, ys):
    path = save(STUDY)
    frame = pd.read_csv(path)
    for data in path, frame, frame.to_dict("list"), frame.to_dict("records"):
        (task,) = load_tasks(gramc.compile("regression"), data, where=where)
        assert [y for _, y in task.rows] == ys


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ({"phaze": ["test"]}, "(?s)--where: .* no column `phaze`.*did you mean `phase`"),
        ({"phase": ["Test"]}, "(?s)no row of .* has `Test` in `phase`.*`intro`, `test`, `drill`"),
        ({"phase": ["drill"], "id": ["2"]}, "no row of .* matches in every column"),
        ({"id": ["2", "zzz"]}, "no row of .* has `zzz` in `id`"),
        ({"x": ["5", "8"]}, "no row of .* has `8` in `x`"),
        ({"x": ["five"]}, "--where x: `five` is not a"),
    ],
)
def test_where_explains_itself(rows, where, message):
    with pytest.raises(GramcError, match=message):
        rows(STUDY, XY, where=where)


def test_where_may_leave_whole_files_out(save):
    paths = [save("id,y\n1,5\n", "a.csv"), save("id,y\n2,6\n", "b.csv")]
    assert read_tasks(paths, SERIES, where={"id": ["2"]})[0].rows == ((6,),)
    assert read_tasks(paths, SERIES, where={"id": ["1", "2"]})[0].rows == ((5,), (6,))


def test_where_finds_blanks_and_days(rows):
    assert rows("x,y\n5,NA\n6,9\n", XY, where={"y": ["NA"]}) == [(5, BLANK)]
    days = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=2), "x": [5, 6], "y": [7, 9]})
    assert rows(days, XY, where={"day": ["2024-01-02"]}) == POINTS[1:]


def test_a_mark_of_utf8_contradicts_another_encoding(rows):
    with pytest.raises(GramcError, match="is marked as UTF-8 text, and not cp1252"):
        rows("\ufeffx,y\n5,7\n", XY, encoding="cp1252")


def test_a_default_grouping_is_dropped_only_if_no_file_has_it(save):
    plain, grouped = save("x,y\n5,7\n", "a.csv"), save("sequence,x,y\ns,5,7\n", "b.csv")
    assert gramc.simulate("ridge", plain)[0]["sequence"] == "data"
    with pytest.raises(GramcError, match=r"a.csv has no column `sequence`"):
        gramc.simulate("ridge", [grouped, plain])


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_other_encodings_are_named(rows, encoding):
    content = "x\ty\ncaf\u00e9\t1\n".encode(encoding)
    with pytest.raises(GramcError, match=r"(?s)this is not UTF-8 text.*--encoding"):
        rows(content, {"x": STRING, "y": INT})
    assert rows(content, {"x": STRING, "y": INT}, encoding=encoding) == [("caf\u00e9", 1)]


def test_an_encoding_applies_to_given_tables_and_not_to_bundled_ones(save):
    data = save("speaker,word,referent\nAda,mother,\n".encode("utf-16"))
    people = save("name,sex,mother,father,spouse\nAda,female,,,\n".encode("utf-16"), "p.csv")
    for tables in None, {"people": people}:
        assert (
            gramc.simulate("kinship", data, encoding="utf-16", tables=tables)[0]["speaker"] == "Ada"
        )


def test_a_run_counts_once_and_resumes_with_its_options(save, tmp_path):
    text = "phase,x,y\ntest,,\ntest,5,7\ndrill,0,0\nextra,6,9\n"
    data, out = str(save(text.encode("utf-16"))), str(tmp_path / "run")
    options = "--where phase=test --where phase=extra --encoding utf-16 --steps 2 --particles 2"
    for more in options.split(), ["--resume"]:
        done = CliRunner().invoke(main, ["run", "regression", data, "--out", out, *more])
        assert done.exit_code == 0, done.output
        assert done.stderr.count("warning: skipped 1 row, blank in all the model's columns") == 1
        assert list(gramc.load(out).tasks[0].rows) == POINTS
    responses = save("row,who,y\n1,a,8\n1,b,10\n0,b,5\n0,c,0\n".encode("utf-16"), "people.csv")
    assert gramc.fit(out, responses, where={"who": "b"}, encoding="utf-16").responses == 2


@pytest.mark.parametrize(
    "wrong",
    [
        {"data": 5},
        {"data": b"x,y"},
        {"data": [1, 2]},
        {"by": 5},
        {"by": [1]},
        {"columns": {"x": "left"}},
        {"tables": ["people.csv"]},
        {"params": [1]},
        {"where": "x=1"},
        {"encoding": 8},
        {"encoding": "klingon"},
        {"ahead": "3"},
    ],
    ids=str,
)
def test_arguments_of_the_wrong_type_get_a_message(wrong):
    with pytest.raises(GramcError):
        gramc.score("regression", hypothesis="2.0 * x", **wrong)
