"""The log likelihood of people's responses, as a function of the params that are fitted."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from gramc.compiler.contract.description import Column
from gramc.compiler.contract.types import REAL, Value
from gramc.fitting.optimising import Free, Objective, Vector
from gramc.fitting.pooled_learner import PooledLearner
from gramc.responses.candidates import Candidate, Place
from gramc.responses.joining import Joined, Response
from gramc.responses.response_models import standard_params
from gramc.runtime.response_interface import CaseLines, Outcomes
from gramc.runtime.task import BLANK, Row

_PARAM_STEP = 1e-4
_WEIGHT_STEP = 1e-6


def cases_of(responses: Sequence[Response]) -> list[Place]:
    """The rows that were responded to."""
    return sorted({response.place for response in responses})


class Likelihood:
    """A point is the coordinates of the response model's params, then those of the learner's."""

    def __init__(
        self,
        joined: Joined,
        responses: Sequence[Response],
        fixed: Mapping[str, Value],
        learner: PooledLearner | None = None,
    ) -> None:
        candidate, model = joined.candidate, joined.model
        self._joined, self._fixed = joined, fixed
        self.responses, self.cases, self.learner = responses, cases_of(responses), learner
        numbers = {place: number for number, place in enumerate(self.cases)}
        self.case_of = np.array([numbers[response.place] for response in responses])
        self._lines = (
            learner.lines
            if learner
            else {
                f: CaseLines.of([candidate.components(f, c) for c in self.cases])
                for f in model.predicted
            }
        )
        self._scorer = model.scorer(
            stimuli=[_stimulus(candidate, place) for place in self.cases],
            predictions=self._lines,
            responses=[(numbers[response.place], response.answer) for response in responses],
        )
        declared = model.description.params
        self.values = {param.name: param.default for param in declared}
        if joined.is_standard:
            answers = [response.answer for response in responses]
            self.values |= standard_params(model, answers, self._centres())
        self.values |= fixed
        self.free = [
            Free(param.name, float(self.values[param.name]), *param.range)  # type: ignore[arg-type]
            for param in declared
            if param.range and param.name not in fixed
        ]

    def sampled_at(self, point: Vector) -> "Likelihood":
        """With the learner's posteriors sampled afresh at that point."""
        assert self.learner is not None
        learner = self.learner.sampled_at(point[len(self.free) :])
        return Likelihood(self._joined, self.responses, self._fixed, learner)

    def _centres(self) -> list[list[float]]:
        """For each response, the centre of each real field's first line."""
        reals = [lines for field, lines in self._lines.items() if field.type == REAL]
        firsts = [np.reshape(r.values, (-1, 2))[r.starts[self.case_of], 0] for r in reals]
        return list(np.transpose(firsts).tolist())

    def _score(self, point: Vector) -> Outcomes:
        free = {each.name: each.value(at) for each, at in zip(self.free, point, strict=False)}
        return self._scorer.score(self.values | free)

    def _predict(self, point: Vector) -> None:
        if self.learner:
            for field, weights in self.learner.predict(point[len(self.free) :]).items():
                self._scorer.weights[field][:] = weights

    def outcomes(self, point: Vector) -> Outcomes:
        self._predict(point)
        return self._score(point)

    def objective(self, chosen: NDArray[np.bool_], *, with_learner: bool) -> Objective:
        """Over the `chosen` responses. Without the learner, it stays as `outcomes` last set it."""

        def terms(point: Vector) -> Vector:
            return np.where(chosen, self._score(point).log_likelihood, 0.0)

        def objective(point: Vector) -> tuple[float, Vector]:
            if with_learner:
                self._predict(point)
            here = terms(point)
            if not np.isfinite(here).all():
                return -np.inf, np.zeros(len(point))
            steps = _PARAM_STEP * np.eye(len(self.free), len(point))
            gradient = np.array(
                [np.sum(terms(point + step) - terms(point - step)) for step in steps]
            ) / (2 * _PARAM_STEP)
            if not (with_learner and self.learner):
                return float(here.sum()), gradient
            slopes = {field: self._slopes(field, point, here, chosen) for field in self._lines}
            log_prior, learned = self.learner.gradient(slopes)
            return float(here.sum()) + log_prior, np.concatenate([gradient, learned])

        return objective

    def _slopes(
        self, field: Column, point: Vector, here: Vector, chosen: NDArray[np.bool_]
    ) -> Vector:
        """The derivative by each line's weight.

        A response reads its own case only, so the n-th lines of all cases change at once. They are
        lowered, since the weights may sum to less than 1 and never to more.
        """
        weights, starts = self._scorer.weights[field], self._lines[field].starts
        slopes, lengths = np.zeros(len(weights)), np.diff(starts)
        for nth in range(lengths.max()):
            lines = starts[:-1][lengths > nth] + nth
            kept = weights[lines]
            weights[lines] = kept * (1 - _WEIGHT_STEP)
            drops = here - np.where(chosen, self._score(point).log_likelihood, 0.0)
            weights[lines] = kept
            by_case = np.bincount(self.case_of, drops, len(lengths))[lengths > nth]
            slopes[lines] = by_case / np.maximum(kept * _WEIGHT_STEP, 1e-200)
        return slopes


def _stimulus(candidate: Candidate, place: Place) -> tuple[Row, Row]:
    task, row = candidate.tasks[place[0]], place[1]
    previous = task.rows[row - 1] if row else (BLANK,) * len(task.rows[row])
    return (*task.fields, *task.rows[row]), (*task.fields, *previous)
