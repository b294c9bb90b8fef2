"""What is drawn of one task, and the views of it that the data's types call for."""

import dataclasses
import enum
import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from gramc.compiler.contract.description import Column
from gramc.compiler.contract.types import DATE, REAL
from gramc.runtime.results.stored_values import Stored, encode
from gramc.runtime.results.task_outcome import Outcome
from gramc.runtime.task import Task

Lines = Sequence[Sequence[Any]]
"""As a run stores them: a weight, then each field's cell, and after a real one its scale."""


@dataclass(frozen=True)
class Case:
    """Everything is by row. People's answers have the form of lines, weighted by their counts."""

    task: Task
    columns: Sequence[Column]
    model: Mapping[int, Lines]
    people: Mapping[int, Lines]
    log_densities: Mapping[int, float]
    outcome: Outcome | None  # None for bare predictions
    # By real field, the median and interval of each blank cell, given all the data.
    forecasts: Mapping[str, Mapping[int, tuple[float, ...]]] = dataclasses.field(
        default_factory=dict
    )

    def trial(self, row: int) -> int:
        """The number of trials seen when that row is predicted."""
        return bisect_right(self.task.trial_starts, row) - 1

    def cell(self, row: int, column: int | None) -> Any:
        if column is None:
            return None
        return encode(self.task.rows[row][column], self.columns[column].type)


class Kind(enum.Enum):
    PATH = enum.auto()  # two reals, as a point
    SERIES = enum.auto()  # one real
    CHOICE = enum.auto()  # any other value


@dataclass(frozen=True)
class View:
    """Fields drawn together, with their `places` in a line and their `columns` in the data."""

    kind: Kind
    fields: tuple[Column, ...]
    places: tuple[int, ...]
    columns: tuple[int | None, ...]  # None for a query

    @property
    def name(self) -> str:
        return ", ".join(field.name for field in self.fields)

    def point(self, case: Case, row: int) -> tuple[float, ...] | None:
        cells = tuple(case.cell(row, column) for column in self.columns)
        return None if None in cells else cells

    def points(self, lines: Lines) -> list[tuple[float, tuple[float, ...]]]:
        found = ((line[0], tuple([line[place] for place in self.places])) for line in lines)
        return [(weight, point) for weight, point in found if weight and None not in point]

    def answers(self, case: Case) -> dict[int, Lines]:
        """People's lines for these fields. They may have been asked about other fields only."""
        return {row: lines for row, lines in case.people.items() if self.points(lines)}

    def shares(self, lines: Lines) -> dict[Stored, float]:
        """Of each value. None has the share of those that are not listed."""
        total, shares = sum(line[0] for line in lines), defaultdict[Stored, float](float)
        for line in lines if total else ():
            shares[line[self.places[0]]] += line[0] / total
        return shares

    def measure(self, case: Case, row: int, lines: Lines) -> float | None:
        """How well `lines` predict that row: see `measure_name`."""
        if (truth := self.point(case, row)) is None:
            return None
        if self.kind is Kind.CHOICE:
            shares = self.shares(lines)
            return shares.get(truth[0], 0.0) if shares else None
        unit = 1.0
        if self.kind is Kind.PATH:
            before = self.point(case, row - 1) if row else None
            unit = math.dist(truth, before) if before else 0.0
        misses = [(math.dist(point, truth), weight) for weight, point in self.points(lines)]
        return weighted_median(misses) / unit if misses and unit else None

    @property
    def measure_name(self) -> str:
        return {
            Kind.PATH: "Miss, relative to the true step",
            Kind.SERIES: f"Miss in {self.name}",
            Kind.CHOICE: f"Probability of the true {self.name}",
        }[self.kind]


def views_of(columns: Sequence[Column], fields: Sequence[Column]) -> list[View]:
    """Two observed reals are a path, unless a date or a real input gives them an axis."""
    numbers = {column.name: number for number, column in enumerate(columns) if column.observed}
    views, place = [], 1
    for field in fields:
        is_real = field.type == REAL
        column = numbers[field.name] if field.observed else None
        views.append(View(Kind.SERIES if is_real else Kind.CHOICE, (field,), (place,), (column,)))
        place += 2 if is_real else 1
    reals = [view for view in views if view.kind is Kind.SERIES and view.fields[0].observed]
    if len(reals) != 2 or any(c.type in (REAL, DATE) and not c.observed for c in columns):
        return views
    x, y = reals
    path = View(Kind.PATH, x.fields + y.fields, x.places + y.places, x.columns + y.columns)
    return [path, *(view for view in views if view not in reals)]


def weighted_median(pairs: Iterable[tuple[float, float]]) -> float:
    """Of values and their weights. One particle can predict any distance away, and spoil a mean."""
    ordered = sorted(pairs)
    rest = sum([weight for _, weight in ordered]) / 2
    for value, weight in ordered:
        if (rest := rest - weight) <= 0:
            return value
    return ordered[-1][0]
