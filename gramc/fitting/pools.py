"""One task's saved pool, reduced to what differs between its hypotheses.

Hypotheses of one *class* predict alike, and their scores differ by a constant, so only one of them
is ever rescored. A *forecast* is one distinct prediction of one row, which many classes share.
"""

import functools
import itertools
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from gramc.compiler.contract.types import Value
from gramc.fitting.optimising import Vector
from gramc.runtime.interface import Hypothesis, Machine, Model, Population, Prediction
from gramc.runtime.task import Task

Values = Mapping[str, Value]

_GRAIN = 1e-7  # scores that differ by less are the same
_MIXER = np.int64(0x2545F4914F6CDD1D)


class TaskPool:
    def __init__(
        self,
        model: Model,
        task: Task,
        hypotheses: Sequence[Hypothesis],
        *,
        stops: Sequence[int],
        rows: Sequence[int],
        probes: Sequence[Values],
    ) -> None:
        """`rows` were responded to. Hypotheses are alike if they are so at all `probes`."""
        self._model, self._task = model, task
        self._spans = _spans(task, stops, rows)
        everyone = self._population(hypotheses)
        machines = [model.machine(task, params, keep=1) for params in probes]
        scores = np.concatenate([self._scores(machine, everyone) for machine in machines])
        probed = [self._digests(machine, everyone) for machine in machines]
        digests = functools.reduce(lambda total, each: total * _MIXER + each, probed)
        self._forecasts_vary = not np.array_equal(probed[0], probed[-1])
        self._predictions: list[tuple[int, Prediction]] = []

        offsets = np.nan_to_num(scores.max(0), neginf=0)
        profiles = np.rint(np.maximum(scores - offsets, -1e9) / _GRAIN).astype(np.int64)
        firsts, self.classes = _distinct(np.column_stack([profiles.T, digests]))
        self.log_priors: Vector = offsets - offsets[firsts][self.classes]
        """Of each hypothesis, less that of the first of its class."""
        self.firsts = [hypotheses[first] for first in firsts]

        self.forecast_rows: list[int] = []
        self.forecasts: list[NDArray[np.int32]] = []
        """For each stop, the number of the forecast that each class makes of each row."""
        self._sources: dict[tuple[int, int], dict[int, int]] = defaultdict(dict)
        columns = iter(digests[firsts].T)
        for stop, (_, asked) in enumerate(self._spans):
            numbers = []
            for row in asked:
                _, makers, which = np.unique(next(columns), return_index=True, return_inverse=True)
                numbers.append(which + len(self.forecast_rows))
                for maker in makers.tolist():
                    self._sources[stop, maker][row] = len(self.forecast_rows)
                    self.forecast_rows.append(row)
            self.forecasts.append(np.array(numbers, np.int32).T)

    def rescore(self, params: Values) -> tuple[Vector, list[tuple[int, Prediction]]]:
        """Log prior plus log likelihood by stop and class, and what each forecast holds."""
        machine = self._model.machine(self._task, params, keep=1)
        if self._forecasts_vary or not self._predictions:
            self._predictions = [
                (numbers[prediction.row], prediction)
                for (stop, maker), numbers in self._sources.items()
                for prediction in machine.predictor.predict(
                    self.firsts[maker], self._spans[stop][0]
                )
                if prediction.row in numbers
            ]
        return self._scores(machine, self._population(self.firsts)), self._predictions

    def _population(self, hypotheses: Sequence[Hypothesis]) -> Population:
        population = self._model.population(len(hypotheses))
        for index, hypothesis in enumerate(hypotheses):
            population[index] = hypothesis
        return population

    def _scores(self, machine: Machine, population: Population) -> Vector:
        scores = []
        for trials, _ in self._spans:
            machine.score(population, range(len(population)), trials.start)
            scores.append(population.log_prior + population.log_likelihood)
        return np.array(scores)

    def _digests(self, machine: Machine, population: Population) -> NDArray[np.int64]:
        starts = self._task.trial_starts
        return np.column_stack(
            [
                machine.predictor.digests(population, trials)[
                    :, np.subtract(asked, starts[trials.start])
                ]
                for trials, asked in self._spans
            ]
        )


def _spans(task: Task, stops: Sequence[int], rows: Sequence[int]) -> list[tuple[range, list[int]]]:
    """The trials that each stop predicts, with their rows that were responded to, if any."""
    ends, starts = [*stops[1:], task.trials], [task.trial_starts[stop] for stop in stops]
    grouped = itertools.groupby(rows, lambda row: bisect_right(starts, row) - 1)
    return [(range(stops[at], ends[at]), list(asked)) for at, asked in grouped]


def _distinct(rows: NDArray[np.int64]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The first of each distinct row, and each row's number among those."""
    numbers: dict[bytes, int] = {}
    classes = np.array([numbers.setdefault(row.tobytes(), len(numbers)) for row in rows])
    return np.unique(classes, return_index=True)[1], classes
