"""One task's records, with its repeats taken as an equal mixture."""

import functools
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from gramc.runtime.inference.importance_weights import log_mean_exp, normalised
from gramc.runtime.interface import Counters
from gramc.runtime.results.job_record import Listed, Record, Stop, summed
from gramc.runtime.results.predictions import Predictions, mixed, no_predictions
from gramc.runtime.results.run_header import Header


@dataclass(frozen=True)
class Outcome:
    """`records` holds the finished repeats, by number. `errors` says why others failed."""

    name: str
    header: Header
    records: dict[int, Record]
    errors: tuple[str, ...] = ()

    def repeats(self) -> Iterator[tuple[int, "Outcome"]]:
        for repeat, record in self.records.items():
            yield repeat, Outcome(self.name, self.header, {repeat: record})

    def listings(self) -> dict[int, Sequence[Listed]]:
        """The best hypotheses at each stop, by its trials."""
        stops = defaultdict(list)
        for record in self.records.values():
            for stop in record.stops:
                stops[stop.trials].append(stop)
        return {trials: self._ranked(stops[trials]) for trials in sorted(stops)}

    def last_listing(self) -> Sequence[Listed]:
        return self._ranked(self.last_stops())

    def last_stops(self) -> list[Stop]:
        return [record.stops[-1] for record in self.records.values()]

    @functools.cached_property
    def predictions(self) -> Predictions:
        repeats = [record.predictions for record in self.records.values()]
        return mixed(repeats or [no_predictions(self.header.fields)], self.header.fields)

    @functools.cached_property
    def counters(self) -> Counters:
        return summed(record.counters for record in self.records.values())

    def log_evidence(self) -> float | None:
        """The log of the mean, since it is the evidence itself that each repeat has unbiased."""
        logs = [stop.log_evidence for stop in self.last_stops() if stop.log_evidence is not None]
        return log_mean_exp(logs, len(logs)) if logs else None

    def log_evidence_error(self) -> float | None:
        """From the repeats' own errors, or from their spread if that is greater."""
        found = [stop.evidence for stop in self.last_stops() if stop.evidence]
        if not found or len(found) < len(self.records):
            return None
        logs = np.array([each.log for each in found])
        own = float(np.linalg.norm(normalised(logs) * [each.error for each in found]))
        return max(own, float(logs.std(ddof=1)) / math.sqrt(len(logs)) if len(logs) > 1 else 0)

    def pool(self) -> list[str]:
        """Every hypothesis that was among the best at some stop."""
        stops = (stop for record in self.records.values() for stop in record.stops)
        return list(dict.fromkeys(text for stop in stops for text in stop.pool))

    def _ranked(self, repeats: Sequence[Stop]) -> Sequence[Listed]:
        if len(repeats) == 1:
            return repeats[0].hypotheses
        best: dict[int, Listed] = {}
        masses: dict[int, float] = defaultdict(float)
        listed = (each for stop in repeats for each in stop.hypotheses)
        for each in sorted(listed, key=lambda each: each.log_joint)[::-1]:
            best.setdefault(each.shape, each)
            masses[each.shape] += each.posterior / len(repeats)
        ranked = [each._replace(posterior=masses[shape]) for shape, each in best.items()]
        if self.header.has_reals:
            ranked.sort(key=lambda each: -round(each.posterior, 12))
        return ranked
