"""The most that a model's `prior` statements can add, where their text shows it."""

import functools
import itertools
import math
from collections.abc import Mapping

from gramc.compiler import typed as t
from gramc.compiler.contract.description import Param
from gramc.compiler.contract.types import BOOL, INT
from gramc.compiler.library import Role
from gramc.compiler.primitives import Op

Interval = tuple[float, float]

_ANY = (-math.inf, math.inf)
_MOST_CALLS = 500


def most_log_prior_terms(prior: t.Function, params: Mapping[str, Param]) -> float:
    """With every param at its default. Infinite if no bound is found."""
    assert prior.body is not None
    bounds = _Bounds({f"param {name}": param.default for name, param in params.items()})
    total = 0.0
    bounds.definitions |= {n.variable: n.value for n in t.walk(prior.body) if isinstance(n, t.Let)}
    for node in t.walk(prior.body):
        if isinstance(node, t.Call) and node.function.facts.role is Role.ADDS_TO_PRIOR:
            total += bounds.of(node.arguments[0], {})[1]
    return math.inf if math.isnan(total) else total


class _Bounds:
    def __init__(self, inputs: Mapping[str, object]) -> None:
        self._inputs, self._calls = inputs, 0
        self.definitions: dict[t.Local, t.Expression] = {}

    def of(self, node: t.Expression, known: Mapping[t.Local, Interval]) -> Interval:
        match node:
            case _ if node.type == BOOL:
                return 0.0, 1.0
            case t.Constant(value=value):
                return (float(value or 0),) * 2
            case t.Global(name=name) if isinstance(given := self._inputs.get(name), int | float):
                return (float(given),) * 2
            case t.Local(mutable=False, is_matched=False) if (
                node in self.definitions and node not in known
            ):
                return self.of(self.definitions[node], known)
            case t.Local():
                return known.get(node, _ANY)
            case t.Block(statements=(*opening, last)):
                self.definitions |= {s.variable: s.value for s in opening if isinstance(s, t.Let)}
                return self.of(last, known)
            case t.If(then=first, otherwise=second) | t.Catch(body=first, otherwise=second):
                return _hull([*self.of(first, known), *self.of(second, known)])
            case t.Operation(op=Op.TO_REAL | Op.REINTERPRET, operands=(operand,)):
                is_number = node.op is Op.TO_REAL or operand.type == BOOL
                return self.of(operand, known) if is_number else _ANY
            case t.Operation(op=Op.DIVIDE, type=kind) if kind == INT:  # which rounds
                return _ANY
            case t.Operation(op=op, operands=(left, right)):
                return _combined(op, self.of(left, known), self.of(right, known))
            case t.Call():
                return self._of_call(node, known)
        return _ANY

    def _of_call(self, call: t.Call, known: Mapping[t.Local, Interval]) -> Interval:
        function = call.function
        self._calls += 1
        if function.facts.least is not None:
            return function.facts.least, math.inf
        if function.body is None or function.is_recursive or self._calls > _MOST_CALLS:
            return _ANY
        if any(isinstance(node, t.Return) for node in t.walk(function.body)):
            return _ANY
        of = functools.partial(self.of, known=known)
        return self.of(
            function.body, dict(zip(function.parameters, map(of, call.arguments), strict=True))
        )


def _combined(op: Op, left: Interval, right: Interval) -> Interval:
    if op is Op.ADD:
        return _hull([left[0] + right[0], left[1] + right[1]])
    if op is Op.SUBTRACT:
        return _hull([left[0] - right[1], left[1] - right[0]])
    if op is Op.DIVIDE and (right[0] > 0 or right[1] < 0):
        op, right = Op.MULTIPLY, (1 / right[1], 1 / right[0])
    if op is Op.MULTIPLY:
        return _hull([a and b and a * b for a, b in itertools.product(left, right)])
    return _ANY


def _hull(values: list[float]) -> Interval:
    return _ANY if any(map(math.isnan, values)) else (min(values), max(values))
