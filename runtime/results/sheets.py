"""The tables of a run: for each, its columns and the rows that one task gives it."""

import bisect
import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from gramc.compiler.description import Column
from gramc.compiler.types import INT, REAL, STRING
from gramc.runtime.methods.base import Json
from gramc.runtime.results.cells import Stored
from gramc.runtime.results.header import Header
from gramc.runtime.results.intervals import central_interval
from gramc.runtime.results.outcome import Outcome, ranked_hypotheses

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
    if any(field.observed and field.type == REAL for field in header.fields):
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
    """Rows with a blank cell: their inputs, then the median and interval of each observed real."""
    places, place = {}, 1
    for field in header.fields:
        if field.observed and field.type == REAL:
            places[field.name] = place
        place += 2 if field.type == REAL else 1
    columns = [TASK, _ROW]
    inputs = [column for column in header.schema.columns if not column.observed]
    outputs = [Column(name + end, REAL) for name in places for end in ("", "_low", "_high")]
    for column in (*inputs, *outputs):
        taken = {_REPEAT.name, *(earlier.name for earlier in columns)}
        columns.append(Column(free_name(column.name, taken), column.type))

    def summary(lines: list[list[Any]], at: int) -> Sequence[Stored]:
        parts = [(line[0], line[at], line[at + 1]) for line in lines if line[at] is not None]
        if not parts:
            return None, None, None
        return _median([part[:2] for part in parts]), *central_interval(parts)

    def rows(outcome: Outcome) -> Iterator[list[Stored]]:
        for row in outcome.rows():
            if "inputs" in row:
                cells = (cell for at in places.values() for cell in summary(row["lines"], at))
                yield [outcome.name, row["row"], *row["inputs"], *cells]

    return Sheet(tuple(columns), rows)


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
