"""A model of 40 hypotheses, and its exact answers, computed without gramc."""

import itertools
import json
import math

GRAMMAR = """# A rule about numbers.
grammar Test(x: Int) -> Bool {
  4: even  = x % 2 == 0
  3: big   = x > 5
  2: third = x % 3 == 0
  1: tiny  = x < 3
}
grammar Rule(x: Int) -> Bool {
  4: just(a: Test)            = a
  2: never(a: Test)           = !a
  1: both(a: Test, b: Test)   = a && b
  1: either(a: Test, b: Test) = a || b
}
data { x: Int, label: Bool }
param noise = 0.15
param cost = 0.0
model {
  rule ~ Rule
  prior -cost * uses(rule, just)
  for row in data {
    observe row.label ~ bernoulli(if rule(row.x) { 1 - noise } else { noise })
  }
}
"""

ROWS = [{"x": x, "label": x % 2 == 0 and x > 5} for x in (8, 3, 4, 7, 10, 2, 6, 9)]

_TESTS = {
    "even": (0.4, lambda x: x % 2 == 0),
    "big": (0.3, lambda x: x > 5),
    "third": (0.2, lambda x: x % 3 == 0),
    "tiny": (0.1, lambda x: x < 3),
}


def hypotheses(cost=0.0):
    """Text -> (unnormalised prior, meaning)."""
    found = {}
    for a, (p, f) in _TESTS.items():
        found[f"just({a})"] = (p / 2 * math.exp(-cost), f)
        found[f"never({a})"] = (p / 4, lambda x, f=f: not f(x))
    for (a, (p, f)), (b, (q, g)) in itertools.product(_TESTS.items(), repeat=2):
        found[f"both({a}, {b})"] = (p * q / 8, lambda x, f=f, g=g: f(x) and g(x))
        found[f"either({a}, {b})"] = (p * q / 8, lambda x, f=f, g=g: f(x) or g(x))
    return found


def exact(rows, noise=0.15, cost=0.0):
    """The log evidence, and the posterior by text."""
    space = hypotheses(cost)
    joint = {
        text: prior * math.prod(1 - noise if f(r["x"]) == r["label"] else noise for r in rows)
        for text, (prior, f) in space.items()
    }
    total = sum(joint.values())
    normaliser = sum(prior for prior, _ in space.values())
    return math.log(total / normaliser), {text: mass / total for text, mass in joint.items()}


def chance_of_true(rows, x, noise=0.15):
    _, posterior = exact(rows, noise)
    return sum(posterior[t] * (1 - noise if f(x) else noise) for t, (_, f) in hypotheses().items())


def write_grammar(folder, text=GRAMMAR):
    (folder / "rule.gram").write_text(text, encoding="utf-8")
    return folder / "rule.gram"


def write_rows(path, rows):
    lines = [rows[0].keys(), *(row.values() for row in rows)]
    path.write_text("".join(",".join(map(str, line)) + "\n" for line in lines), encoding="utf-8")
    return path


def outputs(folder):
    """All that a run publishes, less its timings."""
    run = json.loads((folder / "run.json").read_text())
    for part in (run, *run["tasks"].values()):
        del part["cpu_seconds"]
    return {"run.json": run} | {path.name: path.read_text() for path in folder.glob("*.csv")}
