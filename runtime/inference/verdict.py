"""Whether a stop's results can be trusted, and if not, why."""

from gramc.runtime.inference.evidence import Evidence
from gramc.runtime.inference.weighing import Estimate

TELLING_GAIN, TELLING_HEADROOM = 2.0, 8.0


def shortfall(estimate: Estimate, *, is_last: bool) -> float:
    """How many times as many steps the chains would need to be as precise as is wanted."""
    error = estimate.mass.error if estimate.mass else 0.0
    if is_last:
        return max(error / 0.1, estimate.blur / 0.04) ** 2
    return max(error / 1.0, estimate.blur / 0.2) ** 2


def doubts(
    estimate: Estimate, evidence: Evidence | None, late_gain: float, *, is_last: bool
) -> list[str]:
    return []
