"""What the checker hands to the passes and the emitter."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from gramc.compiler import typed as t
from gramc.compiler.contract.description import Callback
from gramc.compiler.contract.diagnostics import GramcError, Span
from gramc.compiler.contract.types import RecordType


@dataclass(frozen=True, kw_only=True)
class Observation:
    """An `observe`. `scoring` runs for every cell that is scored; `occasional` code does not."""

    span: Span
    scoring: t.Expression = t.NOTHING
    occasional: tuple[t.Expression, ...] = ()


@dataclass(frozen=True, kw_only=True)
class ModelCode:
    """The parts of a model, before they are joined to the library's entry points."""

    likelihood: t.Function
    prior: t.Function | None
    given: t.Function
    carrying: t.Function | None
    globals: Mapping[t.Global, t.Function | None]
    observations: Sequence[Observation]
    # In the order drawn: each constant's distribution, and what reads it if the model names it.
    constants: Sequence[tuple[t.Function, t.Function | None]]


@dataclass(frozen=True)
class Guards:
    """The library functions that bound recursion. Each `enter` may stop; `leave` undoes it."""

    enter_function: t.Function
    leave_function: t.Function
    enter_hypothesis: t.Function
    leave_hypothesis: t.Function
    enter_child: t.Function


@dataclass(frozen=True)
class Program:
    """Typed code. The machine's memory is the `machine` record followed by the globals."""

    entries: tuple[t.Function, ...]
    machine: RecordType
    globals: Mapping[t.Global, t.Function | None]
    guards: Guards
    records: Mapping[str, RecordType]
    faults: tuple[GramcError, ...]
    callbacks: tuple[Callback, ...]
    size_limit: int = 0  # of an expression, and so the deepest that productions can nest
