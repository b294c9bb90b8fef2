"""One model's fit: its params with their intervals, and its score on held-out tasks."""

import dataclasses
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gramc.compiler.diagnostics import GramcError
from gramc.compiler.types import Value
from gramc.fitting.likelihood import Likelihood
from gramc.fitting.optimising import (
    TOLERANCE,
    Objective,
    Peak,
    Vector,
    climb,
    gain_left,
    interval,
    maximise,
)
from gramc.runtime.native.responses import Outcomes


class Estimated(NamedTuple):
    name: str
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Estimate:
    """`held_out` scores each response under the fit to the other folds. `count` is AIC's k."""

    likelihood: Likelihood
    params: list[Estimated]
    count: int
    outcomes: Outcomes
    held_out: Outcomes | None
    converged: bool
    point: Vector
    learned: Mapping[str, Value] = dataclasses.field(default_factory=dict)


def fit_responses(likelihood: Likelihood, folds: NDArray[np.intp]) -> Estimate:
    """The response model alone. `folds` has each response's fold."""
    start = np.array([free.origin for free in likelihood.free])
    learner = likelihood.learner.origin if likelihood.learner else []
    _require_possible(likelihood, np.concatenate([start, learner]))
    objective = likelihood.objective(folds >= 0, with_learner=False)
    peak = maximise(objective, start)

    def outcomes(point: Vector) -> Outcomes:
        return likelihood.outcomes(np.concatenate([point, learner]))

    held_out, converged = cross_validate(likelihood, peak, folds, outcomes, with_learner=False)
    return Estimate(
        likelihood,
        list(response_params(likelihood, objective, peak)),
        len(start),
        outcomes(peak.point),
        held_out,
        converged and peak.is_reached,
        peak.point,
    )


def response_params(
    likelihood: Likelihood, objective: Objective, peak: Peak
) -> Iterator[Estimated]:
    for at, free in enumerate(likelihood.free):
        low, high = interval(objective, peak, at)
        yield Estimated(
            free.name,
            free.value(peak.point[at]),
            free.low if low < peak.point[at] - 30 else free.value(low),
            free.high if high > peak.point[at] + 30 else free.value(high),
        )


def cross_validate(
    likelihood: Likelihood,
    peak: Peak,
    folds: NDArray[np.intp],
    outcomes: Callable[[Vector], Outcomes],
    *,
    with_learner: bool,
) -> tuple[Outcomes | None, bool]:
    """Each fold's outcomes under a fit to the others, and whether all those fits converged."""
    if not folds.any():
        return None, True
    table, converged = np.zeros((len(Outcomes._fields), len(folds))), True
    for fold in np.unique(folds):
        held = folds == fold
        objective = likelihood.objective(~held, with_learner=with_learner)
        curvature = peak.curvature * np.mean(~held)
        point, _, gradient = climb(objective, peak.point, curvature)
        if gain_left(gradient, curvature) >= TOLERANCE:
            again = maximise(objective, point)
            point, converged = again.point, converged and again.is_reached
        table[:, held] = np.array(outcomes(point))[:, held]
    return Outcomes(*table), converged


def _require_possible(likelihood: Likelihood, point: Vector) -> None:
    impossible = np.flatnonzero(np.isinf(likelihood.outcomes(point).log_likelihood))
    if len(impossible):
        first = likelihood.responses[impossible[0]]
        raise GramcError(
            f"{first.frame.place(first.position)}: the response model fails on this response, or "
            f"gives it no chance; that holds for {len(impossible):,} in all",
            hint="allow lapses, so that any answer is possible",
        )
