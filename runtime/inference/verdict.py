"""Whether a stop's results can be trusted. `results/trust.py` has the words for each doubt."""

import math
from collections.abc import Iterator

import numpy as np

from gramc.compiler.contract.diagnostics import GramcError
from gramc.runtime.inference.evidence import UNKNOWN_ERROR, Evidence
from gramc.runtime.inference.importance_weights import log_sum_exp
from gramc.runtime.inference.posterior import Posterior
from gramc.runtime.inference.searching import Findings
from gramc.runtime.inference.weighing import Estimate
from gramc.runtime.inference.workspace import Workspace
from gramc.runtime.interface import Scored

# Each pair is for an earlier stop and for the last, whose evidence is the one reported.
_WANTED_ERROR, _WANTED_BLUR = (1.0, 0.1), (0.2, 0.04)
_MOST_ERROR, _MOST_BLUR = (UNKNOWN_ERROR, 0.5), (0.7, 0.1)
_LEAST_PROPOSALS = 2_000  # by the chains at the last stop, unless nearly all the prior is known
_LEADERS = 5
_NEARLY_ALL = 0.99
_MOST_SIMULATIONS, _FEWEST_SIMULATIONS, _SIMULATED_ROWS = 40, 8, 20_000
_MISFIT_SPREADS, _MISFIT_NATS = 4.0, 8.0


def shortfall(estimate: Estimate, *, is_last: bool) -> float:
    """How many times as many steps the chains need, to be as precise as is wanted."""
    error = estimate.mass.error if estimate.mass else 0.0
    few = is_last and _LEAST_PROPOSALS / max(estimate.proposals or 0, 1)
    return max(
        (error / _WANTED_ERROR[is_last]) ** 2, (estimate.blur / _WANTED_BLUR[is_last]) ** 2, few
    )


def doubts(
    workspace: Workspace,
    estimate: Estimate,
    evidence: Evidence | None,
    findings: Findings,
    posterior: Posterior,
    *,
    trials: int,
    is_last: bool,
) -> Iterator[str]:
    """A search that failed at an earlier stop shows at the last, or else in hindsight.py."""
    if estimate.proposals is None:  # an enumeration
        is_whole = estimate.diagnostics["prior_mass"] >= _NEARLY_ALL
        if estimate.blur > (0.3, 0.15)[is_last]:
            yield "partial"
    else:
        is_whole = is_last and _known_prior(workspace, trials) >= _NEARLY_ALL
        is_few = is_last and estimate.proposals < _LEAST_PROPOSALS and not is_whole
        if estimate.blur > _MOST_BLUR[is_last] or (is_few and trials):
            yield "unmixed"
        if is_last and (evidence is None or evidence.error >= _MOST_ERROR[is_last]):
            yield "rough"
    if is_last and not is_whole:
        best, shapes = posterior.ranked[0][0], findings.confirmed_shapes
        leaders = [(each.shape, mass) for each, mass in posterior.ranked[:_LEADERS]]
        held = sum(mass for _, mass in leaders)
        is_elsewhere = shapes is not None and held > 0.5 and sum(m for shape, m in leaders if shape in shapes) < held / 4
        if best.log_joint > findings.confirmed_height or is_elsewhere:
            yield "unconfirmed"
        if _is_misfit(workspace, best, trials):
            yield "misfit"


def _known_prior(workspace: Workspace, trials: int) -> float:
    """The share of the prior that the best hypotheses visited make up."""
    if workspace.model.description.has_reals:
        return 0.0
    known = workspace.threads.best(workspace.threads.keep)
    return math.exp(min(log_sum_exp(known.log_prior) - workspace.normaliser.at(trials).log, 0))


def _is_misfit(workspace: Workspace, best: Scored, trials: int) -> bool:
    """Whether it explains the data far worse than it does data of its own making.

    A search that has missed the answer often ends on an easy hypothesis that takes the data for
    noise, and every other search ends there too.
    """
    description, task = workspace.model.description, workspace.task
    is_searched = any(each.constant is None for each in description.grammar.nonterminals)
    if (
        not is_searched
        or description.observes_task
        or not trials
        or workspace.headroom(trials) < _MISFIT_NATS
    ):
        return False
    while task.trial_starts[trials] > _SIMULATED_ROWS // _FEWEST_SIMULATIONS and trials > 1:
        trials //= 2
    count = min(
        _MOST_SIMULATIONS, max(_SIMULATED_ROWS // task.trial_starts[trials], _FEWEST_SIMULATIONS)
    )
    seeds = workspace.streams.within(trials, "misfit").seeds(count).tolist()
    try:
        scores = np.array(
            workspace.threads.machine.predictor.typical_scores(best.hypothesis, trials, seeds)
        )
    except GramcError:  # the model may be at fault only on data that it was never meant for
        return False
    if len(scores := scores[np.isfinite(scores)]) < count / 2:
        return False
    gap = scores.mean() - workspace.scored([best.hypothesis], trials)[0].log_likelihood
    workspace.dbg2 = (gap, scores.std())
    return bool(gap > max(_MISFIT_SPREADS * scores.std(), _MISFIT_NATS))
