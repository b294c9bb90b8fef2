"""Maximum likelihood, in coordinates where every param may take any value."""

import dataclasses
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, special

Vector = NDArray[np.float64]
Objective = Callable[[Vector], tuple[float, Vector]]
"""A log likelihood and its gradient."""

TOLERANCE = 0.02  # the log likelihood that a fit may leave to be gained
_Z = 1.959964  # for 95% intervals
_REACH = 30.0  # further out, a param is at the end of its range
_ROUNDS, _ITERATIONS = 5, 200
_CURVATURE_STEP = 1e-3
_FLAT = 0.5  # below this curvature, the log likelihood is far from a parabola


@dataclass(frozen=True)
class Free:
    """A param to fit. Its coordinate is the logit or logarithm of its place in the range."""

    name: str
    start: float
    low: float
    high: float

    def value(self, coordinate: float) -> float:
        if math.isinf(self.low) and math.isinf(self.high):
            return float(coordinate) * self._unit
        if math.isfinite(self.low) and math.isfinite(self.high):
            share = special.expit(np.clip(coordinate, -_REACH, _REACH))
            return float(self.low + (self.high - self.low) * share)
        end = self.low if math.isfinite(self.low) else self.high
        growth = np.clip(coordinate if end == self.low else -coordinate, -_REACH, _REACH)
        return end + (self.start - end) * math.exp(growth)

    @property
    def origin(self) -> float:
        """The coordinate of `start`."""
        if math.isfinite(self.low) and math.isfinite(self.high):
            share = (self.start - self.low) / (self.high - self.low)
            return float(special.logit(share if 0 < share < 1 else np.clip(share, 0.01, 0.99)))
        return self.start / self._unit if math.isinf(self.low) and math.isinf(self.high) else 0.0

    @property
    def _unit(self) -> float:
        return max(abs(self.start), 1.0)


@dataclass(frozen=True)
class Peak:
    """`curvature` is minus the Hessian, and `gain` what a Newton step would still add."""

    point: Vector
    height: float
    curvature: Vector
    gain: float

    @property
    def is_reached(self) -> bool:
        return self.gain < TOLERANCE

    @property
    def covariance(self) -> Vector:
        sizes, axes = np.linalg.eigh(self.curvature)
        return np.asarray(axes / np.maximum(sizes, 1e-8) @ axes.T)


def climb(objective: Objective, start: Vector, curvature: Vector) -> tuple[Vector, float, Vector]:
    """BFGS, along axes that `curvature` makes round. Gives the point, height and gradient."""
    if not len(start):
        return start, *objective(start)
    axes = _round_axes(curvature)

    def descent(step: Vector) -> tuple[float, Vector]:
        height, gradient = objective(start + axes @ step)
        if not (math.isfinite(height) and np.isfinite(gradient).all()):
            return math.inf, np.zeros_like(step)
        return -height, -gradient @ axes

    options = {"gtol": 3e-3, "maxiter": _ITERATIONS}
    with np.errstate(all="ignore"):
        found = optimize.minimize(descent, 0 * start, jac=True, method="BFGS", options=options)
    point = start + axes @ found.x
    return point, *objective(point)


def maximise(objective: Objective, start: Vector, curvature: Vector | None = None) -> Peak:
    point = start
    if curvature is None:
        curvature = curvature_at(objective, point, objective(point)[1])
    for _ in range(_ROUNDS):
        point, height, gradient = climb(objective, point, curvature)
        curvature = curvature_at(objective, point, gradient)
        peak = Peak(point, height, curvature, gain_left(gradient, curvature))
        if peak.is_reached:
            break
    return peak


def curvature_at(
    objective: Objective, point: Vector, gradient: Vector, size: float = _CURVATURE_STEP
) -> Vector:
    steps = size * np.eye(len(point))
    rows = np.array([gradient - objective(point + step)[1] for step in steps]) / size
    rows = np.nan_to_num(rows.reshape(steps.shape), posinf=0, neginf=0)
    return np.asarray((rows + rows.T) / 2)


def sharpened(objective: Objective, peak: Peak) -> Peak:
    """With its curvature from both sides, as intervals need where some axes are nearly flat."""
    point = peak.point
    behind = curvature_at(objective, point, objective(point)[1], -_CURVATURE_STEP)
    return dataclasses.replace(peak, curvature=(peak.curvature + behind) / 2)


def gain_left(gradient: Vector, curvature: Vector) -> float:
    gain = float(np.sum((gradient @ _round_axes(curvature)) ** 2) / 2)
    return gain if math.isfinite(gain) else math.inf


def _round_axes(curvature: Vector) -> Vector:
    sizes, axes = np.linalg.eigh(curvature)
    return np.asarray(axes / np.sqrt(np.maximum(np.abs(sizes), 1.0)))


def wald_interval(middle: float, variance: float) -> tuple[float, float]:
    reach = _Z * math.sqrt(max(variance, 0.0))
    return middle - reach, middle + reach


def interval(objective: Objective, peak: Peak, at: int) -> tuple[float, float]:
    """Wald's interval of one coordinate, or where that is flat, as far as the likelihood holds."""
    middle = float(peak.point[at])
    if peak.curvature[at, at] > _FLAT:
        return wald_interval(middle, peak.covariance[at, at])

    def margin(coordinate: float) -> float:
        point = peak.point.copy()
        point[at] = coordinate
        return float(np.nan_to_num(objective(point)[0] - peak.height + _Z**2 / 2, neginf=-1e9))

    low, high = (
        math.copysign(math.inf, end)
        if margin(end) >= 0
        else float(optimize.brentq(margin, middle, end, xtol=1e-3))
        for end in (min(middle, 0) - _REACH, max(middle, 0) + _REACH)
    )
    return low, high
