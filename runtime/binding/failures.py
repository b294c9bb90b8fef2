"""Why a hypothesis is impossible, from what its evaluation left in the machine."""

import math
from collections.abc import Callable

from gramc.compiler.contract.diagnostics import GramcError
from gramc.runtime.binding.context import Context
from gramc.runtime.binding.linked_model import LinkedModel
from gramc.runtime.interface import Failure, Hypothesis


def prior_failure(
    model: LinkedModel,
    context: Context,
    hypothesis: Hypothesis,
    nodes: int,
    log_prior_of: Callable[[int], float],
) -> Failure | None:
    """`nodes` is the address of the hypothesis, and `log_prior_of` scores one node of it."""
    description = model.description
    for at, number in enumerate(node.production for node in model.node.unpack(hypothesis)):
        if log_prior_of(at) == -math.inf:
            production = description.grammar.productions[number]
            cause = f"the production `{production.name}` has weight zero here"
            if not description.grammar.nonterminals[production.nonterminal].is_grammar:
                cause = f"its prior gives the value of `{production.name}` no probability"
            return Failure(cause, production.span)
    context.fields.hypothesis = nodes
    log_terms = context.call(model.entries.log_prior_terms)
    return _latest(context, None, 0) if log_terms == -math.inf else None


def likelihood_failure(model: LinkedModel, context: Context, nodes: int) -> Failure | None:
    """On the trials that the context is conditioned on."""
    fields = context.fields
    fields.is_ruled_out = False
    if context.run(nodes, "explaining", fields.conditioned) > -math.inf:
        return _latest(context, None, fields.failures) if fields.failures > 0 else None
    try:
        context.require_all_observed()
    except GramcError as error:
        return Failure(error.title, error.span)
    if context.status == "finished":
        return Failure("the log likelihood overflows")
    spans = [span for span in model.description.observe_spans if span]
    row = fields.conditioned - math.ceil(fields.remaining / max(len(spans), 1))
    if fields.is_ruled_out or not fields.place:  # the library fails only while it observes
        row = fields.open_row
    found = _latest(context, row if fields.first <= row < fields.conditioned else None, 0)
    if fields.is_ruled_out:
        found = found._replace(is_undefined=math.isnan(fields.score))
    if found.row is not None and len(spans) == 1:
        found = found._replace(span=found.span or spans[0])
    tried = ", and no other values that were tried in the blank cells explain the data"
    return found._replace(cause=found.cause + tried * bool(fields.columns_used))


def _latest(context: Context, row: int | None, times_caught: int) -> Failure:
    cause, span, limit = context.latest_failure()
    culprit = context.fields.culprit
    return Failure(cause, span, row, culprit - 1 if culprit > 0 else None, limit, times_caught)
