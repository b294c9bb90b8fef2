"""Each paper's script, on a little made-up data."""

import csv
import random
import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


def script(name):
    return runpy.run_path(str(EXAMPLES / name))


def write(path, header, rows):
    path.write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]))


def test_the_dot_paper(tmp_path, capsys):
    """Every step is 100 long, and every click misses by a known distance."""
    misses, generator = {"$near{$": 10, "middle": 20, "far": 60}, random.Random(0)
    points = [(name, row, 100 * row, 0) for name in misses for row in range(5)]
    write(tmp_path / "sequences.csv", "sequence,x,y", [(n, x, y) for n, _, x, y in points])
    clicks = [
        (name, row, x + dx * misses[name], y + dy * misses[name])
        for name, row, x, y in points
        for dx, dy in generator.sample([(0, 1), (1, 0), (-1, 0), (0, -1)], 3)
        if row
    ]
    write(tmp_path / "human_clicks.csv", "sequence,row,x,y", clicks)
    out = tmp_path / "out"
    script("dot_sequences.py")["main"]([str(tmp_path), "--out", str(out), "--seconds", "0.05"])

    people, *models = csv.DictReader((out / "figure-4.csv").read_text().splitlines())
    assert float(people["mean_error"]) == pytest.approx(0.3)
    assert float(people["hits"]) == pytest.approx(8 / 3)
    assert [row["model"] for row in models] == ["LoT", "GP-SL", "GP-NC", "Ridge"]
    assert len(list(out.glob("figure-*.png"))) == 6
    assert "Fitted to 27 responses" in capsys.readouterr().out


def test_the_list_paper(tmp_path, capsys):
    names = script("list_concepts.py")
    rows = [(name, t, t / 10, 0.1, t / 20) for name in names["EXPERIMENT_1"] for t in range(1, 11)]
    write(tmp_path / "experiment1_curves.csv", "concept,trial,human,human_se,model", rows)
    rows = [(name, t, t / 10, 0.1) for name in names["CONDITIONS"] for t in range(1, 11)]
    write(tmp_path / "experiment2_curves.csv", "condition,trial,human,human_se", rows)
    names["main"]([str(tmp_path), "--out", str(tmp_path), "--people", "1"])

    lines = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert ["total", "0.800", "0.400", "1.000"] in lines
    assert ["published", "0.400", "0.000", "1.000"] in lines
    assert len(list(tmp_path.glob("figure-*.png"))) == 3


@pytest.mark.parametrize("name", ["dot_sequences.py", "list_concepts.py"])
def test_a_folder_without_the_data_is_named(tmp_path, name):
    with pytest.raises(SystemExit, match=tmp_path.name):
        script(name)["main"]([str(tmp_path), "--out", str(tmp_path / "out")])
