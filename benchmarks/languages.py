"""How many formal languages are learned: python benchmarks/languages.py languages.csv

Each line of the file has a `language`, its `alphabet`, a `text`, a `split` and an `amount`. That is
the text's count in a sample of 100 for `train`, and its true probability for `test`.

A language is learned if its test strings cost at most 0.25 nats more, on average, than they do
under the true language.
"""

import argparse
import csv
import itertools
import math
import random
from pathlib import Path

import gramc

LEARNED_WITHIN = 0.25


def excess(lines, options):
    known, tested = ([line for line in lines if line["split"] == s] for s in ("train", "test"))
    texts = [line["text"] for line in known for _ in range(int(line["amount"]))]
    random.Random(0).shuffle(texts)
    result = gramc.run(
        options.grammar,
        {"text": texts + [line["text"] for line in tested]},
        at=len(texts),
        params={} if options.open else {"alphabet": lines[0]["alphabet"]},
        seconds=options.seconds,
        seed=options.seed,
        threads=1,
        progress=False,
    )
    scores = {line["row"]: line["log_density"] for line in result.scores}
    chances = [float(line["amount"]) for line in tested]
    costs = (
        chance * (math.log(chance) - scores.get(row, -math.inf))
        for row, chance in enumerate(chances, len(texts))
    )
    return sum(costs) / sum(chances)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", type=Path)
    parser.add_argument("--seconds", type=float, default=15)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--grammar", default="formal_language")
    parser.add_argument("--open", action="store_true", help="leave the alphabet to the data")
    options = parser.parse_args()
    found = []
    with options.suite.open(encoding="utf-8-sig", newline="") as file:
        for name, lines in itertools.groupby(csv.DictReader(file), lambda line: line["language"]):
            found.append(excess(list(lines), options))
            print(f"{name:22} {found[-1]:6.2f}", flush=True)
    print(f"{sum(each <= LEARNED_WITHIN for each in found)} of {len(found)} are learned")


if __name__ == "__main__":
    main()
