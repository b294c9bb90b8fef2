"""The standard model for points compares misses in units of the true step."""

import pytest

import gramc


def test_the_misses_of_the_model_and_of_people():
    data = {"x": [0.0, 3.0, 3.0], "y": [0.0, 4.0, 6.0]}
    lines = [(1, 0.25, 3.0, 14.0), (1, 0.75, 0.0, 0.0), (2, 1.0, 3.0, 7.0)]
    predictions = [
        {"task": "data", "row": row, "weight": weight, "x": x, "x_sd": 1.0, "y": y, "y_sd": 1.0}
        for row, weight, x, y in lines
    ]
    answers = {"row": [1, 2], "x": [4.0, 6.0], "y": [4.0, 10.0]}
    rows = gramc.fit(predictions, answers, data=data).rows
    assert [row["predicted"] for row in rows] == pytest.approx([(2.5 + 0.75 * 5) / 5, 1 / 2])
    assert [row["people"] for row in rows] == pytest.approx([1 / 5, 5 / 2])


def test_one_wild_line_does_not_decide_the_mean():
    lines = [(0.99, 1.0), (0.01, 1e77)]
    predictions = [
        {"task": "data", "row": 1, "weight": weight, "x": x, "x_sd": 1.0, "y": 0.0, "y_sd": 1.0}
        for weight, x in lines
    ]
    answers = {"row": [1, 1], "x": [1.5, 0.5], "y": [0.0, 0.0]}
    rows = gramc.fit(predictions, answers, data={"x": [0.0, 1.0], "y": [0.0, 0.0]}).rows
    assert rows[0]["predicted"] == pytest.approx(0.01 * 50)
