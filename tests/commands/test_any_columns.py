"""A model with a field such as `has: Bool for Feature`, through every part of the API."""

import itertools
import math

import pytest

import gramc
from gramc.runtime.data import read_csv

TEXT = """
data { has: Bool for Feature, label: Bool }
grammar Concept(has: Bool for Feature) -> Bool {
  4: is(f: Feature) as "{f}"     = has[f]
  1: always                      = true
  1: and(a: Concept, b: Concept) = a && b
}
fn at<T>(cells: T for Feature, key: Feature) -> T = cells[key]
limits { size = 3 }
model {
  concept ~ Concept
  for row in data {
    observe row.label ~ label_noise(concept(row.has), 0.05)
    predict row.features = count(Feature, |f| at(row.has, f))
  }
}
"""
NAMES = ("striped", "has wings", "always", '=cmd|"x"\x1b')
ROWS = [
    dict(zip(NAMES, cells, strict=True)) | {"note": "text", "label": cells[0] and cells[1]}
    for cells in itertools.product((True, False), repeat=4)
]
ASKED = ROWS[1] | {"label": None}


@pytest.fixture(scope="module")
def concepts(tmp_path_factory):
    path = tmp_path_factory.mktemp("concepts") / "concepts.gram"
    path.write_text(TEXT, encoding="utf-8")
    return gramc.compile(path)


def test_a_key_reads_its_column_and_the_keys_share_the_prior(concepts):
    for name, typed in (
        ("striped", "striped"),
        ("has wings", '"has wings"'),
        ("always", "is(always)"),
    ):
        score = gramc.score(concepts, ROWS, hypothesis=typed)
        right = sum(row[name] == row["label"] for row in ROWS)
        assert score.log_likelihood == pytest.approx(math.log(0.95**right * 0.05 ** (16 - right)))
        assert score.log_prior == pytest.approx(math.log(4 / 6 / 4))
    counts = [row["predicted_features"] for row in score.scores]
    assert counts == [sum(row[name] for name in NAMES) for row in ROWS]


def test_every_printed_hypothesis_reads_back(concepts):
    drawn = {row["hypothesis"]: row["log_prior"] for row in gramc.sample(concepts, ROWS, n=60)}
    assert {"always", "is(always)", '"has wings"', r'"=cmd|\"x\"\u001b"'} <= drawn.keys()
    for text, log_prior in drawn.items():
        score = gramc.score(concepts, ROWS[:1], hypothesis=text)
        assert (score.hypothesis, score.log_prior) == (text, pytest.approx(log_prior))


def test_a_run_is_saved_and_shown_with_the_columns_names(concepts, tmp_path):
    ran = gramc.run(concepts, [*ROWS, ASKED], at="last", steps=200, out=tmp_path / "run")
    for result in ran, gramc.load(tmp_path / "run"):
        assert result.best() in ('and(striped, "has wings")', 'and("has wings", striped)')
        assert "Columns taken as `has`: `striped`, `has wings`, `always`" in str(result)
        assert "\x1b" not in str(result)
        assert [result.forecasts[0][name] for name in NAMES] == [ASKED[name] for name in NAMES]
        assert list(result.data.names[2:]) == [*NAMES, "label"]
    assert next(read_csv(tmp_path / "run" / "forecasts.csv"))[2:7] == [*NAMES, "label"]
    assert ",'=cmd" in (tmp_path / "run" / "forecasts.csv").read_text("utf-8").replace('"', "")


def test_a_run_resumes_with_more_rows_and_the_same_columns(concepts, tmp_path):
    options = {"steps": 50, "out": tmp_path / "run"}
    gramc.run(concepts, ROWS[:8], **options)
    with pytest.raises(gramc.GramcError, match=r"`has` was `striped`, .* and is now .*`new`"):
        gramc.run(concepts, [row | {"new": True} for row in ROWS], resume=True, **options)
    assert len(gramc.run(concepts, ROWS, resume=True, **options).scores) == len(ROWS)


def test_simulated_data_has_the_columns_and_reads_back(concepts):
    inputs = [{name: row[name] for name in NAMES} for row in ROWS]
    simulated = gramc.simulate(concepts, inputs, hypothesis="striped")
    assert [{name: row[name] for name in NAMES} for row in simulated] == inputs
    assert gramc.score(concepts, simulated, hypothesis="striped").log_likelihood > -12
