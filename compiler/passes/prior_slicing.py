"""A model's statements, sorted into the code of its likelihood and the code of its prior.

The two run apart, so each takes along whatever it needs of the other.
"""

from collections.abc import Collection, Sequence

from gramc.compiler import typed as t
from gramc.compiler.effects import (
    effects_of,
    is_state,
    reach_from,
    variables_changed,
    variables_read,
)
from gramc.compiler.library import Effect, Role
from gramc.compiler.program import CheckedModel

Statements = Sequence[t.Expression]

OF_A_PRIOR = frozenset([Effect.READS_UNKNOWN, Effect.READS_STATE])


def slice_model(model: CheckedModel) -> None:
    model.likelihood.body = t.sequence(*_likelihood_slice(model.statements, model.terms))
    if model.prior:
        model.prior.body = t.sequence(*_prior_slice(model.statements, model.terms))


def _likelihood_slice(statements: Statements, terms: Collection[t.Expression]) -> Statements:
    """All but the terms of the prior. One that changes what later code reads is run, unscored."""
    kept: list[t.Expression] = []
    for statement in reversed(statements):
        if statement not in terms:
            kept.insert(0, statement)
        elif (changed := variables_changed(statement)) and changed & variables_read(
            t.sequence(*kept)
        ):
            is_scored = (
                isinstance(statement, t.Call)
                and statement.function.facts.role is Role.ADDS_TO_PRIOR
            )
            kept[:0] = [*t.operands(statement), t.NOTHING] if is_scored else [statement]
    return kept


def _prior_slice(statements: Statements, terms: Collection[t.Expression]) -> Statements:
    """The terms, with each earlier statement that sets or changes a variable that they read.

    `state` that a term changes itself may be its scratch space, so what the rows do to it is not
    held against the term.
    """
    kept: list[t.Expression] = []
    needed: set[t.Expression] = set()
    scratch: set[t.Expression] = set()
    for statement in reversed(statements):
        declared = {node.variable for node in t.walk(statement) if isinstance(node, t.Let)}
        changed = variables_changed(statement)
        if statement in terms:
            scratch |= set(filter(is_state, changed))
            needed |= variables_read(statement) - set(filter(is_state, changed))
        elif needed & (declared | changed):
            needed |= variables_read(statement)
        elif scratch & changed and OF_A_PRIOR.issuperset(effects_of(reach_from(statement))):
            needed |= variables_read(statement) - scratch
        else:
            continue
        kept.insert(0, statement)
    return kept
