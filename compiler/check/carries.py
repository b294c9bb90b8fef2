"""`carry name = first then next`: what one stage hands to the next."""

from collections.abc import Sequence

from gramc.compiler import typed as t
from gramc.compiler.check.conversions import check_as
from gramc.compiler.check.functions import lower
from gramc.compiler.check.scope import Scope
from gramc.compiler.check.values import Meaning, declare, initial_value, meaning_of, require_settled
from gramc.compiler.contract.diagnostics import Code
from gramc.compiler.contract.types import UNIT
from gramc.compiler.effects import effects_of, reach_from
from gramc.compiler.library import Effect
from gramc.compiler.syntax import declarations as d


@declare.register
def _carry(declaration: d.Carry, home: Scope) -> Meaning:
    """It is a `let` that is set in the first stage only."""
    name, span = declaration.name.text, declaration.name.span
    first = initial_value(declaration.value, declaration.type, home)
    require_settled(first, span)
    variable = home.checker.define(name, "let", first, span)
    setter = home.checker.globals[variable]
    assert setter is not None and setter.body is not None
    setter.body = t.when(lower("_is_first_stage", home, span), setter.body)
    return variable


def carrying(homes: Sequence[Scope]) -> t.Function | None:
    """Moves every `carry` on by one stage, all at once. None if there is none."""
    computed: list[t.Expression] = []
    stored: list[t.Expression] = []
    for home in homes:
        for node in home.module.declarations:
            if isinstance(node, d.Carry):
                variable = meaning_of(node, home, node.name.span)
                assert isinstance(variable, t.Global)
                value, held = (
                    check_as(node.then, home, variable.type),
                    t.Local(variable.type, "next"),
                )
                _require_no_data(value, node, home)
                computed.append(t.Let(UNIT, held, value))
                stored.append(t.Assign(UNIT, variable, held))
    return t.Function("carry", (), UNIT, None, t.sequence(*computed, *stored)) if stored else None


def _require_no_data(value: t.Expression, node: d.Carry, home: Scope) -> None:
    """A later stage works the value out again, and has only the earlier one's hypothesis."""
    reached = reach_from(value, home.checker.globals)
    barred = {Effect.READS_DATA, Effect.TAKES_ROW, Effect.OBSERVES, Effect.DRAWS}
    task = (v for key, v in home.checker.declared.values.items() if isinstance(key, d.Field))
    if barred & {*effects_of(reached)} or any(variable in reached for variable in task):
        hint = "it may use the unknowns, params, side tables and other carried values"
        raise Code.EFFECT("a `carry` cannot use a stage's data, or chance", node.span, hint)
