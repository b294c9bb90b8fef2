"""Continues the unobserved columns past the end of the data, for `--ahead`."""

import calendar
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import pairwise
from typing import Any

from gramc.compiler.contract.description import Column
from gramc.compiler.contract.diagnostics import GramcError
from gramc.compiler.contract.types import DATE, INT, REAL, Type, Value
from gramc.runtime.data.cells import required
from gramc.runtime.data.numerals import read_int
from gramc.runtime.data.safe_text import shown
from gramc.runtime.task import BLANK, Row

_ROUNDING = 0.02  # of a step: 1949.083, 1949.167, 1949.25 are evenly spaced
_DAY, _CLOCK_CHANGE = timedelta(days=1), timedelta(hours=1)


def rows_ahead(task: str, rows: Sequence[Row], columns: Sequence[Column], count: int) -> list[Row]:
    """The rows after the latest one, with their observed cells blank."""
    if not count:
        return []
    inputs = [index for index, column in enumerate(columns) if not column.observed]
    inputs.sort(key=lambda index: required(columns[index].type) != DATE)
    added: list[Sequence[Value]] = [[BLANK] * count] * len(columns)
    points: list[Any] = [tuple(row[index] for index in inputs) for row in rows]
    try:
        for index in inputs:
            if required(columns[index].type) not in (INT, REAL, DATE):
                raise ValueError(f"a {columns[index].type} has no next value")
            if len(rows) < 2 or any(row[index] is None for row in rows):
                raise ValueError("it takes two rows or more, and no blanks, to tell the step")
        points = _in_order(points)
        for place, index in enumerate(inputs):
            values = [point[place] for point in points]
            added[index] = _continued(required(columns[index].type), values, range(1, count + 1))
    except (ValueError, OverflowError, GramcError) as cause:
        raise GramcError(
            f"--ahead cannot continue the column `{columns[index].name}` of {shown(task)}: {cause}",
            hint="add the rows to the data yourself, and leave their observed cells blank",
        ) from None
    return list(zip(*added, strict=True)) or [()] * count


def _in_order(points: list[tuple[Any, ...]]) -> list[tuple[Any, ...]]:
    """Rising and without repeats, by the first column that varies. Numbers may also count down."""
    distinct = sorted(set(points))
    is_dated = any(isinstance(value, datetime) for value in points[0])
    return points if len(distinct) == 1 or (points == distinct[::-1] and not is_dated) else distinct


def _continued(kind: Type, values: Sequence[Any], steps: range) -> Sequence[Value]:
    if kind == REAL:
        return _reals(values, steps)
    if kind == INT:
        step = _whole_step(values)
        return [read_int(values[-1] + step * index, ".") for index in steps]
    if any(before >= after for before, after in pairwise(values)):
        raise ValueError("its dates do not advance")
    for dates in _clock_readings(values):
        with suppress(ValueError):
            return [moment.replace(tzinfo=values[-1].tzinfo) for moment in _dates(dates, steps)]
    raise ValueError("its values are not evenly spaced")


def _clock_readings(dates: Sequence[datetime]) -> Iterator[list[datetime]]:
    """Naive times under which the dates may be evenly spaced. Each ends in the latest's own."""
    wall = [moment.replace(tzinfo=None) for moment in dates]
    elapsed = [wall[-1] - (dates[-1] - moment) for moment in dates]
    # A step of whole days is an hour off where the clocks change, in whatever zone it is written.
    days = [wall[-1] - _DAY * round((wall[-1] - moment) / _DAY) for moment in elapsed]
    shifts = {day - moment for day, moment in zip(days, elapsed, strict=True)}
    if len(shifts) == 2 and max(map(abs, shifts)) <= _CLOCK_CHANGE and len(set(days)) == len(days):
        yield days
    yield elapsed
    yield wall


def _whole_step(values: Sequence[Any], *, gaps: bool = False) -> Any:
    """The one difference. With `gaps`, the usual one, if the others are multiples of it."""
    differences = Counter(after - before for before, after in pairwise(values))
    step, times = differences.most_common(1)[0]
    if len(differences) > 1 and not (
        gaps
        and step
        and 2 * times > len(values)
        and all(not other % step and other / step > 0 for other in differences)
    ):
        raise ValueError("its values are not evenly spaced")
    return step


def _reals(values: Sequence[float], steps: range) -> list[float]:
    step = (values[-1] - values[0]) / (len(values) - 1)
    if any(
        abs(after - before - step) > _ROUNDING * abs(step) for before, after in pairwise(values)
    ):
        raise ValueError("its values are not evenly spaced")
    if not math.isfinite(values[-1] + step * steps[-1]):
        raise ValueError("its values would grow too large")
    return [float(f"{values[-1] + step * index:.15g}") for index in steps]


def _month_length(year: int, month: int) -> int:
    return calendar.monthrange(year, month)[1]


def _dates(dates: Sequence[datetime], steps: range) -> list[datetime]:
    last = dates[-1]
    ends = all(each.day == _month_length(each.year, each.month) for each in dates)
    day = 31 if ends else max(each.day for each in dates)

    def in_month(months: int) -> datetime:
        year, month = months // 12, months % 12 + 1
        return last.replace(year=year, month=month, day=min(day, _month_length(year, month)))

    months = [12 * each.year + each.month - 1 for each in dates]
    if all(each == in_month(number) for each, number in zip(dates, months, strict=True)):
        stride = _whole_step(months, gaps=True)
        return [in_month(months[-1] + stride * index) for index in steps]
    step = _whole_step(dates, gaps=True)
    skips_weekends = last - dates[0] > timedelta(7) and all(each.weekday() < 5 for each in dates)
    if step == _DAY and skips_weekends:
        days = (last.weekday() + index for index in steps)
        return [last + timedelta(day + 2 * (day // 5) - last.weekday()) for day in days]
    return [last + step * index for index in steps]
