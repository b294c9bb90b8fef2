"""One task's records, with its repeats taken as an equal mixture."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from gramc.runtime.methods.base import Json
from gramc.runtime.predictive import log_mean_exp
from gramc.runtime.results.cells import Stored


@dataclass(frozen=True)
class Outcome:
    """`records` holds the finished repeats, by number. `errors` says why others failed."""

    name: str
    records: dict[int, Json]
    errors: tuple[str, ...] = ()

    def repeats(self) -> Iterator[tuple[int, "Outcome"]]:
        for repeat, record in self.records.items():
            yield repeat, Outcome(self.name, {repeat: record})

    def stops(self) -> Iterator[tuple[Json, ...]]:
        """Each stop, as every repeat has it."""
        return zip(*(record["stops"] for record in self.records.values()), strict=True)

    def last_stops(self) -> tuple[Json, ...]:
        return tuple(record["stops"][-1] for record in self.records.values())

    def rows(self) -> Iterator[Json]:
        for stop in self.stops():
            by_row = defaultdict(list)
            for repeat in stop:
                for row in repeat["rows"]:
                    by_row[row["row"]].append(row)
            for number in sorted(by_row):
                yield _mix_rows(by_row[number])

    def log_evidence(self) -> float | None:
        """The log of the mean, since it is the evidence itself that each repeat has unbiased."""
        logs = [stop["log_evidence"] for stop in self.last_stops()]
        return None if not logs or None in logs else log_mean_exp(logs, len(logs))

    def counter(self, name: str) -> Counter[str]:
        return sum((Counter(r["counters"][name]) for r in self.records.values()), Counter())

    def pool(self) -> list[str]:
        """Every hypothesis that was among the best at some stop."""
        stops = (stop for record in self.records.values() for stop in record["stops"])
        return list(dict.fromkeys(text for stop in stops for text in stop["pool"]))


def score_of(entry: Json) -> float:
    return float(entry["log_prior"] + entry["log_likelihood"])


def ranked_hypotheses(stop: tuple[Json, ...], has_reals: bool) -> list[Json]:
    if len(stop) == 1:
        return list(stop[0]["hypotheses"])
    best: dict[int, Json] = {}
    masses: dict[int, float] = defaultdict(float)
    for entry in sorted((e for repeat in stop for e in repeat["hypotheses"]), key=score_of)[::-1]:
        best.setdefault(entry["shape"], entry)
        masses[entry["shape"]] += entry["posterior"] / len(stop)
    ranked = [entry | {"posterior": masses[shape]} for shape, entry in best.items()]
    if has_reals:
        ranked.sort(key=lambda entry: -round(entry["posterior"], 12))
    return ranked


def _mix_rows(repeats: list[Json]) -> Json:
    if len(repeats) == 1:
        return repeats[0]
    weights: dict[tuple[Stored, ...], float] = defaultdict(float)
    for repeat in repeats:
        for weight, *cells in repeat["lines"]:
            weights[tuple(cells)] += weight
    total = math.fsum(weights.values())
    unlisted_last = sorted(weights, key=lambda c: (all(x is None for x in c), -weights[c]))
    logs = [repeat["log_density"] for repeat in repeats if repeat["log_density"] is not None]
    return repeats[0] | {
        "lines": [[weights[cells] / total, *cells] for cells in unlisted_last],
        "log_density": log_mean_exp(logs, len(logs)) if logs else None,
    }
