"""Compare `gp_structure` with reference cases: python benchmarks/gp_cases.py gp_cases.jsonl

Each line of the file holds a kernel and its log prior, inputs and outputs, and the log marginal
likelihood and next prediction that the dot paper's own code gives.
"""

import json
import math
import sys
from pathlib import Path

import gramc
from gramc.runtime.task import Task

TOLERANCE = 1e-8
FORMS = {
    "Constant": "Constant({value})",
    "Linear": "Linear({dim}, {intercept})",
    "SquaredExponential": "RBF({dim}, {scale})",
    "Periodic": "Periodic({dim}, {period}, {scale})",
    "Plus": "Sum({left}, {right})",
    "Times": "Product({left}, {right})",
    "ChangePoint": "Changepoint({dim}, {location}, {left}, {right})",
}


def respell(kernel):
    children = {side: respell(kernel[side]) for side in ("left", "right") if side in kernel}
    axis = {"dim": "txy"[kernel.get("dim", 1) - 1]}
    return FORMS[kernel["type"]].format(**kernel | children | axis)


def disagreement(model, case):
    """The largest relative difference from the reference.

    A case is about one axis. The other gets pure noise, whose terms are known and taken away.
    """
    _, xs, ys = ([*old, new] for old, new in zip(case["inputs"], case["next_input"], strict=True))
    axis, other, unexplained = ("x", "y", ys) if xs[1:] == case["outputs"] else ("y", "x", xs)
    points = (*zip(xs, ys, strict=True), (0.0, 0.0))
    machine = model.machine(Task("case", points, tuple(range(len(points) + 1))), {"rescale": False})
    population = model.population(1)
    population[0] = machine.notation.parse(
        f"kernel_{axis} = {respell(case['kernel'])}; noise_{axis} = {case['noise']};"
        f"kernel_{other} = Constant(0.0); noise_{other} = 0.1"
    )
    machine.score(population, range(1), len(xs))
    other_likelihood = -sum(v * v / 0.1 + math.log(0.2 * math.pi) for v in unexplained[1:]) / 2
    priors = machine.inspector.log_priors(population[0])
    other_priors = math.log(0.175) + priors["noise_x"] + priors["noise_y"]
    predictions = machine.predictor.predict(population[0], range(len(xs), len(points)))
    [(_, mean, sd)] = next(p.components for p in predictions if p.field == axis)
    pairs = [
        (population.log_prior[0] - other_priors, case["log_prior"]),
        (population.log_likelihood[0] - other_likelihood, case["log_marginal_likelihood"]),
        (mean, case["pred_mean"]),
        (sd**2, case["pred_var"]),
    ]
    return max(float(abs(ours - theirs)) / max(1, abs(theirs)) for ours, theirs in pairs)


def differences(path):
    model = gramc.compile("gp_structure").model
    cases = map(json.loads, Path(path).read_text("utf-8").splitlines())
    return [{"kernel": respell(c["kernel"]), "difference": disagreement(model, c)} for c in cases]


def main(path):
    rows = differences(path)
    wrong = [row for row in rows if not row["difference"] <= TOLERANCE]
    for row in wrong:
        print("differs by {difference:.3g}: {kernel}".format(**row))
    worst = max(row["difference"] for row in rows)
    print(f"{len(rows) - len(wrong)} of {len(rows)} agree to {TOLERANCE}; the worst by {worst:.2g}")
    return bool(wrong)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
