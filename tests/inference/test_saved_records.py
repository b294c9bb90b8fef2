"""A record reads back as it was written, and its predictions are columns with names."""

import json
from pathlib import Path

import numpy as np
import pytest

import gramc
from gramc.runtime.results.saved_records import read_record, write_record

RELEASED = sorted(Path(__file__).with_name("released").glob("*/run"))
BLANKS = """data { x: Real, y: Real, big: Bool }
model {
  slope ~ normal(0, 1)
  for row in data {
    observe row.y ~ normal(slope * row.x, 1)
    observe row.big ~ bernoulli(0.25)
  }
}"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("blanks") / "blanks.gram"
    path.write_text(BLANKS, encoding="utf-8")
    rows = {
        "x": [1.0, 2.0, 3.0, 4.0],
        "y": [1.0, None, 2.5, None],
        "big": [True, False, None, None],
    }
    return gramc.run(path, rows, particles=5, steps=5).folder


@pytest.mark.parametrize("path", RELEASED, ids=lambda path: path.parent.name)
def test_a_released_record_loses_nothing(path):
    run = gramc.load(path).folder
    for _, _, content in run.contents():
        old = json.loads(content)
        new = json.loads(write_record(read_record(content, run.header), run.header))
        assert new.pop("checkpoint") == old.pop("checkpoint") | {"skipped": []}
        assert {key: new[key] for key in old} == old


def test_predictions_are_named_columns(folder):
    predictions = folder.record("data", 0).predictions
    assert predictions.row.tolist() == [0, 1, 2, 3]
    np.testing.assert_array_equal(predictions.observed["y"], [1.0, np.nan, 2.5, np.nan])
    assert predictions.observed["big"].tolist() == [True, False, None, None]
    assert predictions.inputs == {1: [2.0], 2: [3.0], 3: [4.0]}
    lines = predictions.lines
    assert np.bincount(lines.row, lines.weight * lines.values["big"].astype(bool)) == pytest.approx(
        [0.25] * 4
    )
    assert lines.scales.keys() == {"y"} and set(lines.scales["y"]) == {1.0}


@pytest.mark.parametrize("key", ["rows", "hypotheses", "steps", "trials"])
def test_a_record_that_lacks_part_of_a_stop_is_not_read(folder, key):
    plain = json.loads(folder.content("data", 0))
    assert read_record(json.dumps(plain).encode(), folder.header)
    del plain["stops"][1][key]
    assert read_record(json.dumps(plain).encode(), folder.header) is None


def test_damage_inside_a_stop_is_named_and_resuming_mends_it(tmp_path):
    whole = gramc.run("boolean", particles=5, steps=5, out=tmp_path)
    (path,) = tmp_path.glob("state/*.json")
    path.write_bytes(path.read_bytes().replace(b'"lines"', b'"limes"', 1))
    with pytest.raises(gramc.GramcError, match=r"results of task `.*` are damaged"):
        gramc.load(tmp_path).table("scores")
    assert gramc.run("boolean", out=tmp_path, resume=True).scores == whole.scores
