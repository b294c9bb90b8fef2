"""Rational Rules beside people: python benchmarks/known_results.py FOLDER

FOLDER holds two files of published results:

- medin_schaffer.csv, the 5-4 category structure (Medin & Schaffer 1978), with the columns `item`
  (A1 to A5, B1 to B4, and T1 to T7 for transfer), `features` (such as 0110) and `human_p_A`.
- shepard_errors.csv, errors on the six Shepard types (Nosofsky et al. 1994), with the columns
  `type` (1 to 6), `block` and `error`.

Nothing is fitted: the grammar runs on its defaults.
"""

import argparse
import csv
import random
import statistics
from pathlib import Path

import gramc
from gramc.api.display import Table

GRAMMAR = "boolean_bits"
OBJECTS = [f"{number:03b}" for number in range(8)]
SHEPARD_TYPES = {
    1: {"000", "001", "010", "011"},
    2: {"000", "001", "110", "111"},
    3: {"000", "001", "010", "101"},
    4: {"000", "001", "010", "100"},
    5: {"000", "001", "010", "111"},
    6: {"000", "011", "101", "110"},
}


def read(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def chances_of_true(result: gramc.Result) -> dict[tuple[str, int], float]:
    """By task and row."""
    lines = (line for line in result.predictions if line["label"])
    return {(line["task"], line["row"]): line["weight"] for line in lines}


def shepard_errors(blocks: int = 8, particles: int = 50, steps: int = 2000) -> dict[int, float]:
    """Each type's mean chance of a wrong answer, over blocks that show each object once."""
    shuffler = random.Random(0)
    order = [bits for _ in range(blocks) for bits in shuffler.sample(OBJECTS, len(OBJECTS))]
    rows = [
        {"type": kind, "features": bits, "label": bits in members}
        for kind, members in SHEPARD_TYPES.items()
        for bits in order
    ]
    ends = [len(OBJECTS) * block for block in range(1, blocks)]
    result = gramc.run(
        GRAMMAR,
        rows,
        by="type",
        params={"dimensions": 3},
        at=ends,
        particles=particles,
        steps=steps,
    )
    chances = chances_of_true(result)
    return {
        kind: statistics.fmean(
            abs((bits in members) - chances[str(kind), row]) for row, bits in enumerate(order)
        )
        for kind, members in SHEPARD_TYPES.items()
    }


def shepard(folder: Path) -> Table:
    people = read(folder / "shepard_errors.csv")
    rows = [
        (kind, statistics.fmean(float(r["error"]) for r in people if int(r["type"]) == kind), error)
        for kind, error in shepard_errors().items()
    ]
    return Table.of("Mean error on the Shepard types", "type,people,model", rows)


def medin_schaffer(folder: Path) -> Table:
    """The chance of answering A for every item, after one showing of each training item."""
    items = read(folder / "medin_schaffer.csv")
    training = [
        {"features": item["features"], "label": item["item"].startswith("A")}
        for item in items
        if not item["item"].startswith("T")
    ]
    questions = [{"features": item["features"], "label": None} for item in items]
    chances = chances_of_true(gramc.run(GRAMMAR, training + questions))
    rows = [
        (item["item"], float(item["human_p_A"]), chances["data", row])
        for row, item in enumerate(items, len(training))
    ]
    return Table.of("Chance of answering A in the 5-4 structure", "item,people,model", rows)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    folder = parser.parse_args().folder
    for table in (shepard(folder), medin_schaffer(folder)):
        r = statistics.correlation(*([row[side] for row in table] for side in ("people", "model")))
        print(f"{table}\n  r = {r:.3f}\n")


if __name__ == "__main__":
    main()
