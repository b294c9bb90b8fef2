"""The memory that a model's code runs on: its inputs, its rows and its arena."""

import bisect
import copy
import ctypes
import itertools
import weakref
from collections.abc import Iterator, Mapping
from typing import Any

from gramc.compiler.contract.diagnostics import GramcError, Span
from gramc.compiler.contract.layout import layout_of
from gramc.compiler.contract.types import INT, REAL, SET_CAPACITY, TupleType, Value
from gramc.runtime.binding.buffers import Arena, Buffer, lack_of_memory
from gramc.runtime.binding.linked_model import LinkedModel
from gramc.runtime.binding.memory import Memory, c_type
from gramc.runtime.hypothesis.notation import Notation
from gramc.runtime.task import BLANK, Task

_CALLBACK = ctypes.CFUNCTYPE(*[ctypes.c_int64] * 5)
_MOST_PATHS = 1 << 15
_STEPS_FOR_GAP = 256
_MOST_REALS, _MOST_COORDINATES, _MOST_PEAKS = 100, 1 << 23, 16  # see `branching.gram`
_LIMIT_WORDS = {
    "fuel": "the fuel of {:,} for one row ran out",
    "depth": "calls went more than {:,} deep, or filled the stack",
    "recursion": "the hypothesis called itself more than {:,} times",
    "memory": "lists took more than {:,} MB",
}


class Inputs:
    """A task and its params, in native form. Generated code never writes to them."""

    def __init__(self, model: LinkedModel, task: Task, params: Mapping[str, Value]) -> None:
        schema = model.description.schema
        tables = {table.name: task.tables.get(table.name, ()) for table in schema.tables}
        for table in schema.tables:
            if table.is_in_sets and len(tables[table.name]) > SET_CAPACITY:
                title = f"the table `{table.name}` has more rows than a set holds: {SET_CAPACITY}"
                raise GramcError(title, None, "use lists of its keys instead")
        self.task = task
        self.memory = Memory({name: [str(row[0]) for row in rows] for name, rows in tables.items()})
        self.row_type = TupleType((model.records["_RowHeader"], *(c.type for c in schema.columns)))
        self.rows = self.memory.store(self.row_type, _with_headers(task))
        gaps = list(_gap_starts(task, sum(c.observed for c in schema.columns)))
        reals = [at for at, column in enumerate(schema.columns) if column.type == REAL]
        joined = _joined(task, gaps, reals)
        self.leg_starts = gaps, list(joined)
        self.most_reals = min(max(joined.values(), default=0), _MOST_REALS)
        offsets = layout_of(self.row_type).offsets[1:]
        self.column_offsets = self.memory.store(INT, offsets), len(offsets)
        self.earlier_stages = (0, 0)
        if task.after:
            parse = Notation(model.description, self.memory.labels).parse
            bests = [self.memory.place(parse(text)) for text in task.after]
            self.earlier_stages = (self.memory.store(INT, bests), len(bests))
        values: dict[str, object] = {f"param {name}": value for name, value in params.items()}
        values |= {
            f"task {c.name}": v for c, v in zip(schema.task_columns, task.fields, strict=False)
        }
        values |= {f"table {name}": rows for name, rows in tables.items()}
        self.globals = [
            (offset, self.memory.pack(kind, values.get(name)))
            for name, (offset, kind) in model.native.inputs.items()
        ]


def _with_headers(task: Task) -> list[tuple[object, ...]]:
    rows = []
    for trial, (start, end) in enumerate(itertools.pairwise(task.trial_starts)):
        for position in range(start, end):
            row = task.rows[position]
            blank = (
                sum(1 << at for at, cell in enumerate(row) if cell is BLANK) if BLANK in row else 0
            )
            rows.append(((position, trial, blank, 0), *row))
    return rows


def _gap_starts(task: Task, observed: int) -> Iterator[int]:
    """The first row of each run of trials with blank cells. Any known cell ends a run."""
    blanks = {at: row.count(BLANK) for at, row in enumerate(task.rows) if BLANK in row}
    starts = task.trial_starts
    for trial in sorted({bisect.bisect_right(starts, at) - 1 for at in blanks}):
        if not trial or any(
            blanks.get(at) != observed for at in range(*starts[trial - 1 : trial + 1])
        ):
            yield starts[trial]


def _joined(task: Task, gap_starts: list[int], reals: list[int]) -> dict[int, int]:
    """Runs of gaps with few enough blank Reals for one leg: their number, by the first row."""
    runs: dict[int, int] = {}
    for start, end in itertools.pairwise([*gap_starts, len(task.rows)]):
        count = sum(row[at] is BLANK for row in task.rows[start:end] for at in reals)
        latest = next(reversed(runs), start)
        first = latest if runs.get(latest, 0) + count <= _MOST_REALS else start
        runs[first] = runs.get(first, 0) + count
    return runs


class Context:
    """One `_Machine` record with the model's globals, conditioned on some number of trials."""

    def __init__(self, model: LinkedModel, inputs: Inputs, first_epoch: int) -> None:
        self._model, self._inputs = model, inputs
        self._statuses = model.variants("_Machine", "status")
        self._faulted = self._statuses.index("faulted")
        self._modes = model.variants("_Machine", "mode")
        self._error: BaseException | None = None
        self._trials: int | None = None
        limits, task = model.description.limits, inputs.task
        self._buffer = Buffer(model.native.machine_size)
        self._arena = Arena(limits.memory << 20)
        self._working = Buffer(len(task.rows) * layout_of(inputs.row_type).size)
        for offset, content in inputs.globals:
            self._buffer.bytes[offset : offset + len(content)] = content
        self.address = self._buffer.address
        self.fields: Any = c_type(model.records["_Machine"]).from_buffer(self._buffer.bytes)
        fields = self.fields
        fields.start, fields.end = self._arena.address, self._arena.address + self._arena.size
        fields.stored_rows, fields.row_count = inputs.rows, len(task.rows)
        fields.earlier_stages = inputs.earlier_stages
        fields.working_rows = self._working.address
        fields.fuel_limit, fields.depth_limit = limits.fuel, limits.depth
        fields.recursion_limit, fields.epoch = limits.recursion, first_epoch
        fields.true_row = -1
        self._paths: Buffer | None = None
        if inputs.leg_starts[0]:
            self.make_room_for_paths()
        if model.native.callbacks:
            itself = weakref.proxy(self)  # a circle of references would keep the arena mapped
            self._callback = _CALLBACK(lambda *arguments: itself._call_python(*arguments))
            fields.callback = ctypes.cast(self._callback, ctypes.c_void_p).value

    def make_room_for_paths(self) -> None:
        """See `paths.gram`."""
        if self._paths is None:
            records, gaps, fields = (
                self._model.records,
                len(self._inputs.leg_starts[0]),
                self.fields,
            )
            fields.step_room = 2 * (_MOST_PATHS + _STEPS_FOR_GAP * gaps)
            steps = layout_of(records["Step"]).size * (fields.step_room + 1)
            legs = layout_of(records["_Leg"]).size * (gaps + 1)
            reals = min(self._inputs.most_reals, max(_MOST_COORDINATES // fields.step_room, 4))
            fields.most_reals = reals
            coordinates = reals * (fields.step_room + 1 + _MOST_PEAKS * (reals + 5))
            self._paths = Buffer(steps + legs + layout_of(REAL).size * coordinates)
            fields.steps, fields.leg_room = self._paths.address, self._paths.address + steps
            fields.coordinate_room = fields.leg_room + legs
            fields.column_offsets = self._inputs.column_offsets

    def condition(self, trials: int) -> None:
        if trials == self._trials:
            return
        self._trials = None
        self.fields.trials, self.fields.conditioned = trials, self._inputs.task.trial_starts[trials]
        status = self._model.entries.prepare(self.address)
        self.raise_fault()
        if status:
            cause, span, _ = self.latest_failure()
            title = f"a top-level `let` or `given` failed after {trials} trials: {cause}"
            hint = "it must work on any amount of data, even with `seen` empty"
            raise GramcError(title, span, hint)
        self._ends = [self._leg_ends(each) for each in self._inputs.leg_starts]
        separate, joined = ((ctypes.addressof(ends), len(ends)) for ends in self._ends)
        self.fields.separate_ends, self.fields.joined_ends = separate, joined
        self._trials = trials

    def _leg_ends(self, starts: list[int]) -> "ctypes.Array[ctypes.c_int64]":
        known = self.fields.conditioned
        starts = starts[: bisect.bisect_left(starts, known)] if self.fields.has_blanks else []
        ends = [start for start in starts[1:] if start > self.fields.first] + [known] * bool(starts)
        return (ctypes.c_int64 * len(ends))(*ends)

    @property
    def status(self) -> str:
        return self._statuses[int(self.fields.status)]

    def latest_failure(self) -> tuple[str, Span | None, str | None]:
        """Its cause in words, its place, and its limit if it met one."""
        fields, description = self.fields, self._model.description
        span = description.places[fields.place - 1] if fields.place else None
        if fields.cause >= 0:
            return self._model.native.faults[fields.cause].title, span, None
        limit = self._statuses[-fields.cause]
        words = _LIMIT_WORDS[limit].format(getattr(description.limits, limit))
        return f"{words}; `limits {{ {limit} = ... }}` sets that limit", span, limit

    def run(self, nodes: int, mode: str, last: int) -> float:
        """The log likelihood by the careful copy through row `last`, with open cells centred."""
        fields = self.fields
        fields.hypothesis, fields.mode = nodes, self._modes.index(mode)
        fields.legs.length, fields.columns_used, fields.is_chained = 0, 0, False
        log_likelihood = self._model.entries.run_carefully(self.address, last)
        self.raise_fault()
        return float(log_likelihood)

    def require_all_observed(self) -> None:
        """After `run`: a model that came to its end must have observed every observed cell."""
        fields, inputs = self.fields, self._inputs
        if self.status != "finished" or not fields.remaining:
            return
        header, row_size = self._model.records["_RowHeader"], layout_of(inputs.row_type).size
        for row in range(fields.first, fields.last):
            pending = c_type(header).from_address(fields.rows + row * row_size).pending
            for at, column in enumerate(self._model.description.schema.columns):
                if pending >> at & 1:
                    raise GramcError(
                        f"the model ends without observing `{column.name}` "
                        f"in row {row} (counting from 0)",
                        self._model.description.observe_spans[at],
                        "observe it on every path, or say `fail` to rule the hypothesis out",
                    )

    def raise_fault(self) -> None:
        if self.fields.status == self._faulted:
            self.fields.status = 0
            error, self._error = self._error, None
            if error is None and self.fields.fault < 0:  # see `_commit` in `core.gram`
                raise lack_of_memory(self._arena.size)
            raise error or copy.copy(self._model.native.faults[self.fields.fault])

    def _call_python(self, machine: int, number: int, arguments: int, result: int) -> int:
        """An exception cannot cross native code, so it waits for `raise_fault`."""
        from gramc.runtime.binding.callbacks import answer

        try:
            callback = self._model.native.callbacks[number]
            status = answer(
                callback,
                self._model.functions,
                self._inputs.memory,
                self.fields,
                (arguments, result),
            )
        except BaseException as error:
            self._error, status = error, "faulted"
        return self._statuses.index(status)
