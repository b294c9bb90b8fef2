"""Continues a column past the end of the data, for `--ahead`."""

import calendar
import math
from collections import Counter
from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import pairwise
from typing import Any

from gramc.compiler.description import Column
from gramc.compiler.diagnostics import GramcError
from gramc.compiler.types import DATE, INT, REAL, Value
from gramc.runtime.data.cells import required
from gramc.runtime.data.numerals import read_int
from gramc.runtime.data.safe_text import shown
from gramc.runtime.task import BLANK

_ROUNDING = 0.02  # of a step: 1949.083, 1949.167, 1949.25 are evenly spaced


def continued(task: str, column: Column, values: Sequence[Any], count: int) -> Sequence[Value]:
    if column.observed:
        return [BLANK] * count
    kind, steps = required(column.type), range(1, count + 1)
    try:
        if kind not in (INT, REAL, DATE):
            raise ValueError(f"a {column.type} has no next value")
        if len(values) < 2 or None in values:
            raise ValueError("it takes two rows or more, and no blanks, to tell the step")
        if kind == DATE:
            return _dates(values, steps)
        if kind == INT:
            step = _whole_step(values)
            return [read_int(values[-1] + step * index, ".") for index in steps]
        return _reals(values, steps)
    except (ValueError, OverflowError, GramcError) as cause:
        raise GramcError(
            f"--ahead cannot continue the column `{column.name}` of {shown(task)}: {cause}",
            hint="add the rows to the data yourself, and leave their observed cells blank",
        ) from None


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
    if last == dates[-2]:
        raise ValueError("its last two dates are the same")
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
    if step == timedelta(1) and skips_weekends:
        days = (last.weekday() + index for index in steps)
        return [last + timedelta(day + 2 * (day // 5) - last.weekday()) for day in days]
    return [last + step * index for index in steps]
