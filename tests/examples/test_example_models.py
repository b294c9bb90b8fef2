"""Each example model learns what made its data."""

from pathlib import Path

import pytest

import gramc

MODELS = Path(__file__).parents[2] / "examples" / "models"

MEANINGS = (
    "before = a_start < b_start; after = b_start < a_start; "
    "while = and(a_start < b_end, b_start < a_end); "
    "until = a_end == b_start; since = a_start == b_end"
)


def test_each_sequence_is_carried_on():
    result = gramc.run(MODELS / "binary_sequences.gram", at="last", steps=500)
    ahead = [row for row in result.scores if row["observed_bit"] is None]
    bits = {row["task"]: row["predicted_bit"] for row in ahead}
    assert bits == {"pairs": "0", "mirrored": "0", "runs": "1"}
    assert result.best("runs") == "alternate(repeat(0, 5))"


@pytest.mark.parametrize(
    ("name", "truth"),
    [
        ("zendo", "exists(|x| and(color(x, red), not(exists(|y| larger(y, x)))))"),
        ("connectives", MEANINGS),
    ],
    ids=["zendo", "connectives"],
)
def test_the_best_hypothesis_scores_as_the_true_one(name, truth):
    """Several spellings mean the same, so scores are compared and not texts."""
    model = gramc.compile(MODELS / f"{name}.gram")
    best = gramc.run(model, at="last", particles=20, steps=5000).best()
    found, wanted = (gramc.score(model, hypothesis=text) for text in (best, truth))
    assert found.log_likelihood == pytest.approx(wanted.log_likelihood)
    assert found.log_prior == pytest.approx(wanted.log_prior)


def test_binders_are_listed_and_asked_for():
    model = gramc.compile(MODELS / "zendo.gram")
    assert model.productions[0]["production"] == "exists(test: Test with Piece)"
    with pytest.raises(gramc.GramcError, match=r"its variables, as in \|x1\|"):
        gramc.score(model, hypothesis="exists(lambda x: upright(x))")
