"""One task's samples, reduced to what differs between their hypotheses.

A *class* belongs to one stop. Its hypotheses predict alike there, and their scores differ by a
constant, so only one of them is ever rescored. A *forecast* is one distinct prediction of one row,
which many classes share.
"""

import functools
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gramc.fitting.optimising import Vector
from gramc.fitting.production_weights import Tallies
from gramc.fitting.stop_samples import StopSample, Values
from gramc.runtime.interface import Hypothesis, Machine, Model, Prediction
from gramc.runtime.populations import population_of, scores_of
from gramc.runtime.task import Task

_GRAIN = 1e-7  # scores that differ by less are the same
_MIXER = np.int64(0x2545F4914F6CDD1D)


class Classes(NamedTuple):
    """Those of one stop."""

    trials: range
    firsts: NDArray[np.intp]  # the hypothesis that is rescored for each
    log_sizes: Vector  # what to add to that one's score, for the whole class
    forecasts: NDArray[np.int32]  # by class and row, the number of the forecast


class TaskPool:
    def __init__(
        self,
        model: Model,
        task: Task,
        samples: Sequence[StopSample],
        *,
        probes: Sequence[Values],
        tallies: Tallies,
    ) -> None:
        """Hypotheses are alike if they are so at all `probes`. The classes join the `tallies`."""
        self._model, self._task = model, task
        self.stops: list[Classes] = []
        self.forecast_rows: list[int] = []
        self._sources: dict[tuple[range, Hypothesis], dict[int, int]] = defaultdict(dict)
        self._forecasts_vary = False
        self._predictions: list[tuple[int, Prediction]] = []
        self._firsts: dict[Hypothesis, int] = {}
        machines = [model.machine(task, params, keep=1) for params in probes]
        for sample in samples:
            self.stops.append(self._classes(sample, machines, tallies))

    def _classes(
        self, sample: StopSample, machines: Sequence[Machine], tallies: Tallies
    ) -> Classes:
        trials, everyone = sample.trials, population_of(self._model, sample.hypotheses)
        scores = np.array([scores_of(machine, everyone, trials.start) for machine in machines])
        asked = np.subtract(sample.rows, self._task.trial_starts[trials.start])
        probed = [machine.predictor.digests(everyone, trials)[:, asked] for machine in machines]
        digests = functools.reduce(lambda total, each: total * _MIXER + each, probed)
        self._forecasts_vary |= not np.array_equal(probed[0], probed[-1])

        offsets = np.nan_to_num(scores.max(0), neginf=0)
        profiles = np.rint(np.maximum(scores - offsets, -1e9) / _GRAIN).astype(np.int64)
        places, classes = _distinct(np.column_stack([profiles.T, digests]))
        log_masses = sample.log_multiplicities + offsets - offsets[places][classes]
        log_sizes = np.full(len(places), -np.inf)
        np.logaddexp.at(log_sizes, classes, log_masses)
        tallies.add(sample.hypotheses, classes, np.exp(log_masses - log_sizes[classes]))

        firsts, forecasts = [sample.hypotheses[place] for place in places], []
        for row, column in zip(sample.rows, digests[places].T, strict=True):
            _, makers, which = np.unique(column, return_index=True, return_inverse=True)
            forecasts.append(which + len(self.forecast_rows))
            for maker in makers.tolist():
                self._sources[trials, firsts[maker]][row] = len(self.forecast_rows)
                self.forecast_rows.append(row)
        numbers = [self._firsts.setdefault(first, len(self._firsts)) for first in firsts]
        return Classes(trials, np.array(numbers), log_sizes, np.array(forecasts, np.int32).T)

    def rescore(self, params: Values) -> tuple[Vector, list[tuple[int, Prediction]]]:
        """Each class's log of multiplicity * prior * likelihood, and what each forecast holds."""
        machine = self._model.machine(self._task, params, keep=1)
        if self._forecasts_vary or not self._predictions:
            self._predictions = [
                (numbers[prediction.row], prediction)
                for (trials, maker), numbers in self._sources.items()
                for prediction in machine.predictor.predict(maker, trials)
                if prediction.row in numbers
            ]
        firsts = population_of(self._model, list(self._firsts))
        scores = [
            scores_of(machine, firsts.take(stop.firsts), stop.trials.start) + stop.log_sizes
            for stop in self.stops
        ]
        return np.concatenate(scores), self._predictions


def _distinct(rows: NDArray[np.int64]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The first of each distinct row, and each row's number among those."""
    numbers: dict[bytes, int] = {}
    classes = np.array([numbers.setdefault(row.tobytes(), len(numbers)) for row in rows])
    return np.unique(classes, return_index=True)[1], classes
