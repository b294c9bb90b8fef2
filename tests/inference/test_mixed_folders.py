"""A run folder tells its own files from another run's, and from its user's."""

import shutil

import pytest
from small_model import GRAMMAR, ROWS, outputs, write_grammar

import gramc

QUICK = {"particles": 8, "steps": 20}
AHEAD = [*ROWS, {"x": 1, "label": None}]


@pytest.fixture(scope="module")
def grammar(tmp_path_factory):
    text = GRAMMAR + "task { level: Int }\n"
    return gramc.compile(write_grammar(tmp_path_factory.mktemp("small"), text))


def data(rows=ROWS, **changes):
    return [row | {"level": 1} | changes for row in rows]


@pytest.mark.parametrize("other", [data(label=True), data(level=2), data(ROWS[:3])])
@pytest.mark.parametrize("grown", [data(), data(ROWS * 2)])
def test_a_record_of_other_data_is_refused_until_it_is_redone(other, grown, grammar, tmp_path):
    gramc.run(grammar, data(), out=tmp_path / "run", **QUICK)
    gramc.run(grammar, other, **QUICK).save(tmp_path / "other")
    (record,) = (tmp_path / "other").glob("state/*.json")
    shutil.copy(record, tmp_path / "run" / "state")
    with pytest.raises(gramc.GramcError, match=f"{record.name} is of a run on other data"):
        gramc.load(tmp_path / "run")
    gramc.run(grammar, grown, out=tmp_path / "run", resume=True)
    gramc.run(grammar, grown, out=tmp_path / "whole", **QUICK)
    assert outputs(tmp_path / "run") == outputs(tmp_path / "whole")
    assert gramc.load(tmp_path / "run").scores


def test_resuming_spares_a_users_table(grammar, tmp_path):
    gramc.run(grammar, data(), out=tmp_path, **QUICK)
    (tmp_path / "forecasts.csv").write_text("mine")
    before = outputs(tmp_path)
    with pytest.raises(gramc.GramcError, match=r"forecasts\.csv, which is not from a run"):
        gramc.run(grammar, data(AHEAD), out=tmp_path, resume=True)
    assert outputs(tmp_path) == before


def test_forecasts_come_and_go_with_the_blanks(grammar, tmp_path):
    for rows in (ROWS, AHEAD, ROWS, AHEAD):
        gramc.run(grammar, data(rows), out=tmp_path, resume=True, **QUICK)
        assert (tmp_path / "forecasts.csv").exists() == (rows is AHEAD)
        assert len(gramc.load(tmp_path).data) == len(rows)


def test_a_run_that_lost_its_header_is_still_known_as_one(grammar, tmp_path):
    gramc.run(grammar, data(), out=tmp_path, **QUICK)
    (tmp_path / "run.json").unlink()
    with pytest.raises(gramc.GramcError, match=r"run\.json is missing"):
        gramc.run(grammar, data(), out=tmp_path, resume=True, **QUICK)
    gramc.run(grammar, data(ROWS[:2]), out=tmp_path, overwrite=True, **QUICK)
    assert len(gramc.load(tmp_path).data) == 2
