"""Parts of the language and of the data reader that the bundled grammars lean on."""

import pytest

import gramc


def test_a_closure_is_checked_only_against_the_overload_that_fits(tmp_path):
    (tmp_path / "sets.gram").write_text("""
        table people { key name: Person, age: Int }
        data { adults: Int }
        model {
          for row in data { observe row.adults ~ exactly(count(set(people), |p| p.age >= 18)) }
        }
    """)
    people = [{"name": name, "age": age} for name, age in zip("abc", (9, 30, 50), strict=True)]
    found = gramc.score(
        tmp_path / "sets.gram", [{"adults": 2}], tables={"people": people}, hypothesis=""
    )
    assert found.log_likelihood == 0


@pytest.mark.parametrize("row", [{"examples": 4, "target": 2}, {"number": 4}])
def test_a_misnamed_optional_column_is_not_taken_for_a_missing_one(row):
    with pytest.raises(gramc.GramcError, match="has no column"):
        gramc.score("number_game", [row], hypothesis="even")


def test_tasks_stay_apart_where_the_data_has_only_some_of_the_default_by_columns():
    row = {"set": 1, "shape": "circle", "color": "blue", "size": 1, "truth": True}
    rows = [row | {"concept": name} for name in ("a", "b")]
    found = gramc.score("set_concepts", rows, hypothesis="blue(x)")
    assert [task["task"] for task in found.tasks] == ["a", "b"]
