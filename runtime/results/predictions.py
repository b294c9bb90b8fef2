"""What was predicted of a task's rows, as columns.

A real column is an array of floats, with NaN for a blank. Any other holds stored cells, or None.
"""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gramc.compiler.contract.description import Column, Description
from gramc.compiler.contract.types import REAL
from gramc.runtime.inference.importance_weights import log_mean_exp
from gramc.runtime.inference.predictive import RowForecast, predicted_fields
from gramc.runtime.interface import Reals
from gramc.runtime.results.stored_values import Stored, encode
from gramc.runtime.task import BLANK, Task

Cells = NDArray[Any]
Rows = NDArray[np.intp]


def column_of(cells: Sequence[Any], field: Column) -> Cells:
    return np.array(cells, float) if field.type == REAL else np.fromiter(cells, object, len(cells))


def cells_of(column: Cells) -> list[Any]:
    """Python's own values, with None for a blank."""
    cells: list[Any] = column.tolist()
    return [x if x == x else None for x in cells] if column.dtype.kind == "f" else cells


@dataclass(frozen=True, eq=False)
class Lines:
    """The lines of `predictions.csv`: each is one component of a row's distribution.

    A row's lines lie together. A blank value stands for all the values that are not listed.
    """

    row: Rows
    weight: Reals
    values: Mapping[str, Cells]  # by field
    scales: Mapping[str, Reals]  # by real field

    @staticmethod
    def from_table(fields: Sequence[Column], table: Mapping[int, Sequence[Any]]) -> "Lines":
        """From each row's lines, whose cells are in the order of `columns`."""
        lines = [line for own in table.values() for line in own]
        values, scales, at = {}, {}, 0
        for field in fields:
            at += 1
            values[field.name] = column_of([line[at] for line in lines], field)
            if field.type == REAL:
                at += 1
                scales[field.name] = column_of([line[at] for line in lines], field)
        rows = np.array(list(table), np.intp).repeat(list(map(len, table.values())))
        return Lines(rows, np.array([line[0] for line in lines], float), values, scales)

    @property
    def columns(self) -> list[Cells]:
        """The weight, then each field's value, and after a real one its scale."""
        columns = [self.weight]
        for name, values in self.values.items():
            columns += [values, self.scales[name]] if name in self.scales else [values]
        return columns

    def by_row(self, *columns: Cells) -> dict[int, Sequence[Any]]:
        """Each row's lines, as tuples of their cells in those columns."""
        return _by_row(self.row, columns)

    def marginal(self, name: str) -> dict[int, Sequence[Any]]:
        """For each row that lists the field: its weights and values, and scales if it is real."""
        values = self.values[name]
        if name not in self.scales:
            listed, columns = np.not_equal(values, np.array(None)), [self.weight, values]
        else:
            scales = np.where(np.isnan(self.scales[name]), 0.0, self.scales[name])
            listed, columns = ~np.isnan(values), [self.weight, values, scales]
        return _by_row(self.row[listed], [column[listed] for column in columns])


def _by_row(rows: Rows, columns: Iterable[Cells]) -> dict[int, Sequence[Any]]:
    lines = tuple(zip(*map(cells_of, columns), strict=True))
    starts = (0, *((rows[1:] != rows[:-1]).nonzero()[0] + 1).tolist())[: len(lines)]
    numbers, spans = rows.tolist(), itertools.pairwise((*starts, len(lines)))
    return {numbers[start]: lines[start:end] for start, end in spans}


@dataclass(frozen=True, eq=False)
class Predictions:
    """The arrays have one entry for each predicted row, in ascending order."""

    row: Rows
    log_density: Reals  # of the row's observed cells together; blank if there are none
    observed: Mapping[str, Cells]  # the data, by field
    inputs: Mapping[int, Sequence[Stored]]  # the other columns of each row that has a blank cell
    lines: Lines

    def log_densities(self) -> dict[int, float]:
        known = ~np.isnan(self.log_density)
        return dict(zip(self.row[known].tolist(), self.log_density[known].tolist(), strict=True))

    def before(self, row: int) -> "Predictions":
        lines, rows = self.lines, self.row.searchsorted(row)
        count = lines.row.searchsorted(row)
        values = {name: cells[:count] for name, cells in lines.values.items()}
        scales = {name: cells[:count] for name, cells in lines.scales.items()}
        return Predictions(
            self.row[:rows],
            self.log_density[:rows],
            {name: cells[:rows] for name, cells in self.observed.items()},
            {at: cells for at, cells in self.inputs.items() if at < row},
            Lines(lines.row[:count], lines.weight[:count], values, scales),
        )


def no_predictions(fields: Sequence[Column]) -> Predictions:
    observed = {field.name: column_of((), field) for field in fields if field.observed}
    lines = Lines.from_table(fields, {})
    return Predictions(lines.row, np.zeros(0), observed, {}, lines)


def predictions_of(
    found: Sequence[RowForecast], description: Description, task: Task
) -> Predictions:
    lines = [line for forecast in found for line in forecast.lines]
    values, scales = {}, {}
    for at, field in enumerate(predicted_fields(description)):
        values[field.name] = column_of([encode(x[at][0], field.type) for x, _ in lines], field)
        if field.type == REAL:
            scales[field.name] = column_of([line[at][1] for line, _ in lines], field)
    rows = np.array([forecast.row for forecast in found], np.intp)
    line_rows = rows.repeat([len(forecast.lines) for forecast in found])
    data = {forecast.row: task.rows[forecast.row] for forecast in found}
    columns = description.schema.columns
    return Predictions(
        rows,
        np.array([forecast.log_density for forecast in found], float),
        {
            column.name: column_of([encode(row[at], column.type) for row in data.values()], column)
            for at, column in enumerate(columns)
            if column.observed
        },
        {at: inputs_of(row, columns) for at, row in data.items() if BLANK in row},
        Lines(line_rows, np.array([weight for _, weight in lines], float), values, scales),
    )


def inputs_of(row: Sequence[Any], columns: Sequence[Column]) -> list[Stored]:
    return [encode(cell, c.type) for cell, c in zip(row, columns, strict=True) if not c.observed]


def joined(parts: Sequence[Predictions]) -> Predictions:
    """One after another."""
    if len(parts) == 1:
        return parts[0]
    lines = [part.lines for part in parts]
    return Predictions(
        np.concatenate([part.row for part in parts]),
        np.concatenate([part.log_density for part in parts]),
        _joined_by_name([part.observed for part in parts]),
        {row: cells for part in parts for row, cells in part.inputs.items()},
        Lines(
            np.concatenate([part.row for part in lines]),
            np.concatenate([part.weight for part in lines]),
            _joined_by_name([part.values for part in lines]),
            _joined_by_name([part.scales for part in lines]),
        ),
    )


def _joined_by_name(parts: Sequence[Mapping[str, Cells]]) -> dict[str, Cells]:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def mixed(repeats: Sequence[Predictions], fields: Sequence[Column]) -> Predictions:
    """For each row, the equal mixture of the repeats that predict it."""
    if len(repeats) == 1:
        return repeats[0]
    whole = joined(repeats)
    rows, firsts, counts = np.unique(whole.row, return_index=True, return_counts=True)
    lines: dict[int, list[Any]] = {row: [] for row in rows.tolist()}
    logs: dict[int, list[float]] = {row: [] for row in lines}
    for repeat in repeats:
        for row, own in repeat.lines.by_row(*repeat.lines.columns).items():
            lines[row] += own
        for row, log_density in repeat.log_densities().items():
            logs[row].append(log_density)
    for row in rows[counts > 1].tolist():
        lines[row] = _merged(lines[row])
    return Predictions(
        rows,
        np.array([log_mean_exp(own, len(own)) if own else None for own in logs.values()], float),
        {name: cells[firsts] for name, cells in whole.observed.items()},
        whole.inputs,
        Lines.from_table(fields, lines),
    )


def _merged(lines: Iterable[tuple[Any, ...]]) -> list[tuple[Any, ...]]:
    weights: dict[tuple[Stored, ...], float] = defaultdict(float)
    for line in lines:
        weights[line[1:]] += line[0]
    total = math.fsum(weights.values())
    unlisted_last = sorted(weights, key=lambda c: (all(x is None for x in c), -weights[c]))
    return [(weights[cells] / total, *cells) for cells in unlisted_last]
