"""One model's fit: its params with their intervals, and its score on held-out tasks."""

import dataclasses
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gramc.compiler.contract.diagnostics import GramcError
from gramc.compiler.contract.types import Value
from gramc.fitting.likelihood import Likelihood
from gramc.fitting.optimising import (
    TOLERANCE,
    Free,
    Objective,
    Peak,
    Vector,
    climb,
    curvature_at,
    gain_left,
    interval,
    maximise,
    sharpened,
)
from gramc.fitting.pooled_learner import PooledLearner
from gramc.runtime.response_interface import Outcomes

_RESCORINGS = 30
_SAMPLINGS = 5
_WANTED_RETAINED, _LEAST_RETAINED = 0.9, 0.5  # of the samples' effective size
_MOST_DOUBTED = 0.2  # of the stops; some good ones are doubted too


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

    @property
    def unsettled(self) -> float:
        """The share of the learner's posteriors that are not settled, or 0 if they are few."""
        learner = self.likelihood.learner
        return learner.doubted if learner and learner.doubted > _MOST_DOUBTED else 0.0

    @property
    def is_sound(self) -> bool:
        return self.converged and not self.unsettled


def fit_responses(likelihood: Likelihood, folds: NDArray[np.intp]) -> Estimate:
    """The response model alone. `folds` has each response's fold."""
    start = np.array([free.origin for free in likelihood.free])
    learner = likelihood.learner.origin if likelihood.learner else np.zeros(0)
    _require_possible(likelihood, np.concatenate([start, learner]))
    objective = likelihood.objective(folds >= 0, with_learner=False)
    peak = sharpened(objective, maximise(objective, start))

    def outcomes(point: Vector) -> Outcomes:
        return likelihood.outcomes(np.concatenate([point, learner]))

    def fitted_to(chosen: NDArray[np.bool_]) -> tuple[Outcomes, bool]:
        point, converged = _refit(likelihood, peak, chosen, with_learner=False)
        return outcomes(point), converged

    held_out, converged = _cross_validate(folds, fitted_to)
    return Estimate(
        likelihood,
        list(_ranged(likelihood.free, objective, peak)),
        len(start),
        outcomes(peak.point),
        held_out,
        converged and peak.is_reached,
        peak.point,
    )


def fit_learner(before: Estimate, folds: NDArray[np.intp]) -> Estimate:
    """The learner and the response model together, starting from the response model's own fit."""
    likelihood, split, everyone = before.likelihood, len(before.point), folds >= 0
    learner = _learner_of(likelihood)
    peak = _maximise_by_rescoring(
        likelihood, everyone, np.concatenate([before.point, learner.origin])
    )
    # Even where little of the effective size is lost: it cannot show what a sample wholly lacks.
    if learner.is_sampled:
        likelihood, peak = _maximise_by_sampling(likelihood, everyone, peak.point, _WANTED_RETAINED)
        learner = _learner_of(likelihood)
    objective = likelihood.objective(everyone, with_learner=True)
    peak = sharpened(objective, peak)

    def fitted_to(chosen: NDArray[np.bool_]) -> tuple[Outcomes, bool]:
        point, converged = _refit(likelihood, peak, chosen, with_learner=True)
        if learner.retained(point[split:]) < _WANTED_RETAINED:
            own, top = _maximise_by_sampling(likelihood, chosen, point, _LEAST_RETAINED)
            return own.outcomes(top.point), top.is_reached
        with learner.exactly_at(point[split:]):
            return likelihood.outcomes(point), converged

    held_out, converged = _cross_validate(folds, fitted_to)
    weights = learner.weights.estimates(
        peak.point[split:][learner.is_weight],
        peak.covariance[split:, split:][np.ix_(learner.is_weight, learner.is_weight)],
    )
    params = [*_ranged([*likelihood.free, *learner.others], objective, peak)]
    learned = [*params[split:], *(Estimated(*each) for each in weights)]
    return Estimate(
        likelihood,
        params[:split] + learned,
        len(peak.point) - learner.weights.redundant,
        likelihood.outcomes(peak.point),
        held_out,
        converged and peak.is_reached,
        peak.point,
        learner.changed | {param.name: param.value for param in learned},
    )


def _learner_of(likelihood: Likelihood) -> PooledLearner:
    assert likelihood.learner is not None
    return likelihood.learner


def _maximise_by_sampling(
    likelihood: Likelihood, chosen: NDArray[np.bool_], point: Vector, wanted: float
) -> tuple[Likelihood, Peak]:
    """Sample the posteriors at the point and climb, until the peak retains the `wanted` share.

    Sampling noise may keep it from that. Then the last peak at which the samples held will do.
    """
    found = None
    for _ in range(_SAMPLINGS):
        likelihood = likelihood.sampled_at(point)
        peak = _maximise_by_rescoring(likelihood, chosen, point)
        point = peak.point
        retained = _learner_of(likelihood).retained(point[len(likelihood.free) :])
        if retained >= _LEAST_RETAINED:
            found = likelihood, peak
        if retained >= wanted:
            break
    if found:
        return found
    whose = "the learner's fit" if chosen.all() else "the learner's fit to one fold"
    raise GramcError(
        f"{whose} does not settle: after {_SAMPLINGS} fresh samples of the posteriors, it still "
        f"moves to params where only {retained:.0%} of their effective size is left",
        hint="run again with more `--steps` and a larger `--keep`, or fit fewer params",
    )


def _maximise_by_rescoring(
    likelihood: Likelihood, chosen: NDArray[np.bool_], point: Vector
) -> Peak:
    """Levenberg-Marquardt: climb on the learner's linear expansion, rescore there, and repeat.

    At the expansion's centre the objective and its gradient are exact.
    """
    objective, learner = likelihood.objective(chosen, with_learner=True), _learner_of(likelihood)
    if not learner.others:
        return maximise(objective, point)
    split = len(point) - len(learner.origin)
    expanded = np.concatenate([np.zeros(split, bool), ~learner.is_weight])
    height, gradient = objective(point)
    curvature, damping = curvature_at(objective, point, gradient), 0.3

    def damped(at: Vector) -> tuple[float, Vector]:
        level, slope = objective(at)
        return level - pull @ (at - point) ** 2 / 2, slope - pull * (at - point)

    for _ in range(_RESCORINGS):
        pull = damping * expanded * np.maximum(np.abs(np.diag(curvature)), 1)
        moved, promised, _ = climb(damped, point, curvature + np.diag(pull))
        with learner.exactly_at(moved[split:]):
            reached = objective(moved)[0]
        share = (reached - height) / max(promised - height, 1e-9)
        damping = damping / 5 if share > 0.7 else damping if share > 0.3 else 4 * damping + 0.01
        if reached > height:
            learner.expand(moved[split:])
            point, (height, gradient) = moved, objective(moved)
            curvature = curvature_at(objective, point, gradient)
        if gain_left(gradient, curvature) < TOLERANCE:
            break
    return Peak(point, height, curvature, gain_left(gradient, curvature))


def _ranged(frees: Sequence[Free], objective: Objective, peak: Peak) -> Iterator[Estimated]:
    for at, free in enumerate(frees):
        low, high = interval(objective, peak, at)
        yield Estimated(
            free.name,
            free.value(peak.point[at]),
            free.low if low == -np.inf else free.value(low),
            free.high if high == np.inf else free.value(high),
        )


def _cross_validate(
    folds: NDArray[np.intp], fitted_to: Callable[[NDArray[np.bool_]], tuple[Outcomes, bool]]
) -> tuple[Outcomes | None, bool]:
    """Each fold's outcomes under a fit to the others, and whether all those fits converged."""
    if not folds.any():
        return None, True
    table, converged = np.zeros((len(Outcomes._fields), len(folds))), True
    for fold in np.unique(folds):
        held = folds == fold
        outcomes, is_reached = fitted_to(~held)
        table[:, held], converged = np.array(outcomes)[:, held], converged and is_reached
    return Outcomes(*table), converged


def _refit(
    likelihood: Likelihood, peak: Peak, chosen: NDArray[np.bool_], *, with_learner: bool
) -> tuple[Vector, bool]:
    """From the peak of all responses to that of the chosen ones, and whether it was reached."""
    objective = likelihood.objective(chosen, with_learner=with_learner)
    curvature = peak.curvature * np.mean(chosen)
    point, _, gradient = climb(objective, peak.point, curvature)
    if gain_left(gradient, curvature) < TOLERANCE:
        return point, True
    again = maximise(objective, point)
    return again.point, again.is_reached


def _require_possible(likelihood: Likelihood, point: Vector) -> None:
    impossible = np.flatnonzero(np.isinf(likelihood.outcomes(point).log_likelihood))
    if len(impossible):
        first = likelihood.responses[impossible[0]]
        raise GramcError(
            f"{first.frame.place(first.position)}: the response model fails on this response, or "
            f"gives it no chance; that holds for {len(impossible):,} in all",
            hint="allow lapses, so that any answer is possible",
        )
