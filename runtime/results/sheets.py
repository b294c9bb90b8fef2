"""The tables of a run: for each, its columns and the rows that one task gives it."""

import bisect
import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from gramc.compiler.contract.description import Column
from gramc.compiler.contract.types import INT, REAL, STRING
from gramc.runtime.inference.methods.workspace import Json
from gramc.runtime.results.intervals import central_interval, median_and_interval
from gramc.runtime.results.run_header import Header
from gramc.runtime.results.stored_values import Stored
from gramc.runtime.results.task_outcome import Outcome, ranked_hypotheses

TASK = Column("task", STRING)
_ROW = Column("row", INT)
_REPEAT = Column("repeat", INT)
HYPOTHESIS = Column("hypothesis", STRING)
_SCORES = ("log_prior", "log_likelihood", "posterior")
_PREFIX = "data_"


@dataclass(frozen=True)
class Sheet:
    columns: tuple[Column, ...]
    rows: Callable[[Outcome], Iterable[Sequence[Stored]]]


def sheets_of(header: Header) -> dict[str, Sheet]:
    """By the name of the file, less `.csv`."""
    sheets = {
        "hypotheses": _hypotheses(header),
        "predictions": Sheet(
            prediction_columns(header.fields), lambda o: prediction_rows(o.name, o.rows())
        ),
        "scores": Sheet(
            score_columns(header.fields), lambda o: score_rows(o.name, o.rows(), header.fields)
        ),
    }
    if header.has_blanks or any(field.observed and field.type == REAL for field in header.fields):
        sheets["forecasts"] = _forecasts(header)
    if header.settings.repeat > 1:
        sheets |= {f"{name}_by_repeat": _by_repeat(sheet) for name, sheet in sheets.items()}
    pool = Sheet((TASK, HYPOTHESIS), lambda o: ([o.name, text] for text in o.pool()))
    return sheets | {"pool": pool}


def free_name(name: str, taken: Iterable[str]) -> str:
    return free_name(_PREFIX + name, taken) if name in taken else name


def prediction_columns(fields: Sequence[Column]) -> tuple[Column, ...]:
    columns = [TASK, _ROW, Column("weight", REAL)]
    scales = {f"{field.name}_sd" for field in fields if field.type == REAL}
    for field in fields:
        others = {other.name for other in fields if other is not field}
        taken = {_REPEAT.name, *(column.name for column in columns), *scales, *others}
        name = free_name(field.name, taken)
        columns.append(Column(name, field.type))
        if field.type == REAL:
            columns.append(Column(f"{name}_sd", REAL))
    return tuple(columns)


def prediction_rows(task: str, rows: Iterable[Json]) -> Iterator[list[Stored]]:
    return ([task, row["row"], *line] for row in rows for line in row["lines"])


def score_columns(fields: Sequence[Column]) -> tuple[Column, ...]:
    observed = [Column(f"observed_{f.name}", f.type) for f in fields if f.observed]
    predicted = [Column(f"predicted_{field.name}", field.type) for field in fields]
    return (TASK, _ROW, Column("log_density", REAL), *observed, *predicted)


def score_rows(task: str, rows: Iterable[Json], fields: Sequence[Column]) -> Iterator[list[Stored]]:
    reals = [field.type == REAL for field in fields]
    for row in rows:
        guesses, place = [], 1
        for real in reals:
            cells = [(line[0], line[place]) for line in row["lines"] if line[place] is not None]
            guesses.append(None if not cells else _median(cells) if real else _mode(cells))
            place += 2 if real else 1
        yield [task, row["row"], row["log_density"], *row["truth"], *guesses]


def _forecasts(header: Header) -> Sheet:
    """Rows with a blank cell: their inputs, the observed reals, and the other observed fields."""
    observed = [field for field in header.fields if field.observed]
    order = sorted(range(len(observed)), key=lambda at: observed[at].type != REAL)
    columns = [TASK, _ROW]
    wanted = [column for column in header.schema.columns if not column.observed]
    for field in map(observed.__getitem__, order):
        ends = ("_low", "_high") if field.type == REAL else ("_probability",)
        wanted += [
            Column(field.name, field.type),
            *(Column(field.name + end, REAL) for end in ends),
        ]
    for column in wanted:
        taken = {_REPEAT.name, *(earlier.name for earlier in columns)}
        columns.append(Column(free_name(column.name, taken), column.type))

    def summary(repeats: list[Any], field: Column) -> Sequence[Stored]:
        known = [cell for cell in repeats if cell]
        if field.type == REAL:
            return median_and_interval(known) if known else (None, None, None)
        chances = [(chance / len(repeats), value) for cell in known for value, chance in cell]
        best = _mode(chances) if chances else None
        return best, sum(chance for chance, value in chances if value == best) or None

    def rows(outcome: Outcome) -> Iterator[list[Stored]]:
        for repeats in _blank_rows(outcome, header):
            parts = (summary([each["cells"][at] for each in repeats], observed[at]) for at in order)
            yield [outcome.name, repeats[0]["row"], *repeats[0]["inputs"], *itertools.chain(*parts)]

    return Sheet(tuple(columns), rows)


def real_forecasts(outcome: Outcome, header: Header) -> dict[str, dict[int, tuple[float, ...]]]:
    """The median and interval of each observed real, by its name and the row."""
    observed = [field for field in header.fields if field.observed]
    found: dict[str, dict[int, tuple[float, ...]]] = {
        f.name: {} for f in observed if f.type == REAL
    }
    for repeats in _blank_rows(outcome, header):
        for at, field in enumerate(observed):
            known = [each["cells"][at] for each in repeats if each["cells"][at]]
            if known and field.type == REAL:
                found[field.name][repeats[0]["row"]] = median_and_interval(known)
    return found


def _blank_rows(outcome: Outcome, header: Header) -> Iterator[tuple[Json, ...]]:
    has_them = all("blanks" in stop for stop in outcome.last_stops())
    return outcome.blank_rows() if has_them else _blanks_from_lines(outcome, header)


def _blanks_from_lines(outcome: Outcome, header: Header) -> Iterator[tuple[Json]]:
    """For a record that has only each row's prediction from the stop before it."""
    firsts = (record["stops"][0] for record in outcome.records.values())
    from_prior = {row["row"] for stop in firsts for row in stop["rows"]}
    for row in outcome.rows():
        if "inputs" in row and row["row"] not in from_prior:
            cells: list[object] = []
            place = 1
            for field in (field for field in header.fields if field.observed):
                lines = [line for line in row["lines"] if line[place] is not None]
                if field.type == REAL and lines:
                    low, high = central_interval([(x[0], x[place], x[place + 1]) for x in lines])
                    cells.append([low, _median([(x[0], x[place]) for x in lines]), high])
                else:
                    cells.append([[line[place], line[0]] for line in lines])
                place += 2 if field.type == REAL else 1
            yield (row | {"cells": cells},)


def _median(cells: list[tuple[float, float]]) -> Stored:
    """One improbable hypothesis can predict a number so large that it would swamp a mean."""
    ordered = sorted(cells, key=lambda cell: cell[1])
    masses = list(itertools.accumulate(weight for weight, _ in ordered))
    return ordered[bisect.bisect_left(masses, masses[-1] / 2)][1]


def _mode(cells: list[tuple[float, Stored]]) -> Stored:
    masses: dict[Stored, float] = defaultdict(float)
    for weight, value in cells:
        masses[value] += weight
    return max(masses, key=masses.__getitem__)


def _hypotheses(header: Header) -> Sheet:
    def rows(outcome: Outcome) -> Iterator[list[Stored]]:
        for stop in outcome.stops():
            best = ranked_hypotheses(stop, header.has_reals)[: header.settings.top]
            for rank, entry in enumerate(best, 1):
                scores = [entry[name] for name in _SCORES]
                yield [outcome.name, stop[0]["trials"], rank, entry["hypothesis"], *scores]

    places = (TASK, Column("trials", INT), Column("rank", INT), HYPOTHESIS)
    return Sheet((*places, *(Column(name, REAL) for name in _SCORES)), rows)


def _by_repeat(sheet: Sheet) -> Sheet:
    def rows(outcome: Outcome) -> Iterator[list[Stored]]:
        for repeat, alone in outcome.repeats():
            yield from ([task, repeat, *rest] for task, *rest in sheet.rows(alone))

    return Sheet((TASK, _REPEAT, *sheet.columns[1:]), rows)
