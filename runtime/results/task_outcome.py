"""One task's records, with its repeats taken as an equal mixture."""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from gramc.runtime.inference.importance_weights import log_mean_exp
from gramc.runtime.inference.methods.workspace import Json
from gramc.runtime.results.stored_values import Stored

ALL_DIGITS = 17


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
        """Each stop, as each repeat that made it has it."""
        return _side_by_side((record["stops"] for record in self.records.values()), "trials")

    def last_stops(self) -> tuple[Json, ...]:
        return tuple(record["stops"][-1] for record in self.records.values())

    def rows(self) -> Iterator[Json]:
        repeats = (
            [row for stop in r["stops"] for row in stop["rows"]] for r in self.records.values()
        )
        return map(_mix_rows, _side_by_side(repeats, "row"))

    def blank_rows(self) -> Iterator[tuple[Json, ...]]:
        """Each row with a blank cell, as each repeat saw it at its last stop."""
        return _side_by_side((stop["blanks"] for stop in self.last_stops()), "row")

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


def _side_by_side(repeats: Iterable[Iterable[Json]], key: str) -> Iterator[tuple[Json, ...]]:
    by_key = defaultdict(list)
    for entry in itertools.chain.from_iterable(repeats):
        by_key[entry[key]].append(entry)
    return (tuple(by_key[number]) for number in sorted(by_key))


def digits_of(entry: Json) -> int:
    """The significant digits that a listed hypothesis's reals need, to score as they do."""
    return int(entry.get("digits", ALL_DIGITS))


def shown_text(entry: Json) -> str:
    """Of a hypothesis at a last stop."""
    return str(entry["rounded" if "digits" in entry else "hypothesis"])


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


def _mix_rows(repeats: Sequence[Json]) -> Json:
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
