"""What the checker hands to the emitter."""

from collections.abc import Mapping
from dataclasses import dataclass

from gramc.compiler import typed as t
from gramc.compiler.contract.description import Callback
from gramc.compiler.contract.diagnostics import GramcError
from gramc.compiler.contract.types import RecordType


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
