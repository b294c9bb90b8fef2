"""The central interval of a predictive mixture."""

import math
from collections.abc import Sequence
from statistics import NormalDist

COVERAGE = 0.95
_HALVINGS = 200  # at most; one far component makes the first bracket very wide

Component = tuple[float, float, float]
"""A weight, a centre and a scale."""


def central_interval(components: Sequence[Component]) -> tuple[float, float]:
    """Each component is taken to be normal."""
    return _quantile(components, (1 - COVERAGE) / 2), _quantile(components, (1 + COVERAGE) / 2)


def _quantile(components: Sequence[Component], share: float) -> float:
    """By bisection. A mixture's quantile lies between those of its components."""
    z = NormalDist().inv_cdf(share)
    own = [centre + z * scale for _, centre, scale in components]
    low, high = min(own), max(own)
    wanted = share * sum(weight for weight, _, _ in components)
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        if high - low <= 1e-12 * abs(middle):
            break
        below = sum(
            weight * (math.erfc((centre - middle) / scale / math.sqrt(2)) / 2)
            if scale
            else weight * (centre <= middle)
            for weight, centre, scale in components
        )
        low, high = (middle, high) if below < wanted else (low, middle)
    return high
