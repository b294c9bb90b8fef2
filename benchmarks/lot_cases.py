"""Compare `lot` with reference cases: python benchmarks/lot_cases.py lot_cases.jsonl

Each line of the file holds a program, its start values, its log prior, 21 points, and the 20
predictions that the dot paper's own code makes.
"""

import json
import re
import sys
from importlib.resources import files
from pathlib import Path

from gramc.runtime.binding import load_model
from gramc.runtime.task import Task

TOLERANCE = 1e-8
NAMES = {
    "dot": "Stay",
    "change_angle": "Turn",
    "change_speed": "Accelerate",
    "round": "Floor",
    "int": "natural",
    "real": "real",
    "var_c": "n",
}


def respell(program):
    def name(match):
        word = match.group()
        if word in NAMES or word.startswith("var_"):
            return NAMES.get(word, word.removeprefix("var_"))
        return word.title().replace("_", "")

    return re.sub(r"\b[a-z_]{3,}", name, program).replace("()", "")


def disagreement(model, case):
    """The largest relative difference from the reference."""
    points = tuple(zip(case["x"], case["y"], strict=True))
    task = Task("case", points, tuple(range(len(points) + 1)))
    machine = model.machine(task, {"rescale": False})
    hypothesis = machine.notation.parse(
        f"program = {respell(case['program'])}; angle = {case['angle']}; speed = {case['speed']};"
        f"closing_move = {json.dumps(case['closing_move'])};"
        "shape_x = 100; precision_x = 100; shape_y = 100; precision_y = 100"
    )
    pairs = [(machine.inspector.log_priors(hypothesis)["program"], case["log_prior"])]
    for row in range(1, len(points)):
        means = {
            p.field: p.components[0][1]
            for p in machine.predictor.predict(hypothesis, range(row, row + 1))
        }
        pairs += [
            (means.get(axis, float("inf")), case[f"predicted_{axis}"][row - 1]) for axis in "xy"
        ]
    return max(abs(ours - theirs) / max(1, abs(theirs)) for ours, theirs in pairs)


def main(path):
    model = load_model((files("gramc.grammars") / "lot.gram").read_text("utf-8"), "lot", None)
    cases = [json.loads(line) for line in Path(path).read_text("utf-8").splitlines()]
    errors = [disagreement(model, case) for case in cases]
    for case, error in zip(cases, errors, strict=True):
        if not error <= TOLERANCE:
            print(f"differs by {error:.3g}: {case['program']}")
    agreeing = sum(error <= TOLERANCE for error in errors)
    print(
        f"{agreeing} of {len(cases)} agree to {TOLERANCE}; the worst differs by {max(errors):.2g}"
    )
    return agreeing < len(cases)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
