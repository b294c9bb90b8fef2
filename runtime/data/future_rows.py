"""Continues the unobserved columns past the end of the data, for `--ahead`."""

import calendar
import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, timedelta
from fractions import Fraction
from itertools import pairwise
from typing import Any

from gramc.compiler.contract.description import Column
from gramc.compiler.contract.diagnostics import GramcError
from gramc.compiler.contract.types import DATE, INT, REAL, Type, Value
from gramc.runtime.data.cells import required
from gramc.runtime.data.numerals import read_int
from gramc.runtime.data.output import format_value
from gramc.runtime.data.safe_text import shown
from gramc.runtime.task import BLANK, Row

_ROUNDING = 0.02  # of a step: 1949.083, 1949.167, 1949.25 are evenly spaced
_DAY, _CLOCK_CHANGE, _TICK = timedelta(days=1), timedelta(hours=1), timedelta.resolution
_UNEVEN = "its values are not evenly spaced"
_MAX_SKIPPED = 1_000_000  # steps without a row, each of which is looked at
_CHANCE = 0.05  # below this, a slot is not skipped so often by accident
_WEEKEND = {5, 6}
_DAYS_OFF = ({6}, {4, 5}, {4, 5, 6})  # in other working weeks; Monday is 0

# A moment's slot in each cycle, such as Monday in the week, and which turn of the cycle it is in.
_CYCLES: dict[str, Callable[[datetime], tuple[Any, Any]]] = {
    "month": lambda moment: (moment.month, moment.year),
    "weekday": lambda moment: (moment.weekday(), moment.date()),
    "time of day": lambda moment: (moment.time(), moment.date()),
    "time of week": lambda moment: ((moment.weekday(), moment.time()), moment.date()),
}


def rows_ahead(task: str, rows: Sequence[Row], columns: Sequence[Column], count: int) -> list[Row]:
    """The rows after the latest one, with observed cells blank and any defaults filled in."""
    if not count:
        return []
    inputs = [index for index, c in enumerate(columns) if not c.observed and c.default is None]
    inputs.sort(key=lambda index: required(columns[index].type) != DATE)
    added: list[Sequence[Value]] = [[BLANK if c.observed else c.default] * count for c in columns]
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
            added[index] = _continued(required(columns[index].type), values, count)
    except (ValueError, OverflowError, GramcError) as error:
        cause = "its values would grow too large" if isinstance(error, OverflowError) else error
        raise GramcError(
            f"--ahead cannot continue the column `{columns[index].name}` of {shown(task)}: {cause}",
            hint="add the rows to the data yourself, and leave their observed cells blank",
        ) from None
    return list(zip(*added, strict=True)) or [()] * count


def _in_order(points: list[tuple[Any, ...]]) -> list[tuple[Any, ...]]:
    """Rising and without repeats, by the first column that varies. Numbers may also count down."""
    distinct = sorted(set(points))
    is_dated = any(isinstance(value, datetime) for value in points[0])
    falls = not is_dated and [*dict.fromkeys(points)] == distinct[::-1]
    return points if len(distinct) == 1 else distinct[::-1] if falls else distinct


def _continued(kind: Type, values: Sequence[Any], count: int) -> Sequence[Value]:
    if kind == DATE:
        if any(before >= after for before, after in pairwise(values)):
            raise ValueError("its dates do not advance")
        dates = itertools.islice(_dates(_clock_reading(values)), count)
        return [moment.replace(tzinfo=values[-1].tzinfo) for moment in dates]
    # From the digits as written, so that -0.2, -0.1 goes on with 0.
    first, last = Fraction(str(values[0])), Fraction(str(values[-1]))
    step = (last - first) / (len(values) - 1)
    usual = float(step) if kind == REAL else round(step)
    slack = _ROUNDING * abs(usual) if kind == REAL else 0
    if any(abs(after - before - usual) > slack for before, after in pairwise(values)):
        raise ValueError(_UNEVEN)
    numbers = [last + step * index for index in range(1, count + 1)]
    if kind == INT:
        return [read_int(int(number), ".") for number in numbers]
    if usual:  # What is below the step's twelfth digit is the rounding error of the data.
        numbers = [round(number, 12 - math.floor(math.log10(abs(usual)))) for number in numbers]
    return list(map(float, numbers))


def _clock_reading(dates: Sequence[datetime]) -> list[datetime]:
    """The naive times under which the dates are most regular. They end in the latest's own."""
    wall = [moment.replace(tzinfo=None) for moment in dates]
    elapsed = [wall[-1] - (dates[-1] - moment) for moment in dates]
    # A step of whole days is an hour off where the clocks change, in whatever zone it is written.
    days = [wall[-1] - _DAY * round((wall[-1] - moment) / _DAY) for moment in elapsed]
    shifts = {day - moment for day, moment in zip(days, elapsed, strict=True)}
    if len(shifts) == 2 and max(map(abs, shifts)) <= _CLOCK_CHANGE and len(set(days)) == len(days):
        return days

    def variety(times: list[datetime]) -> tuple[bool, int, int]:
        steps = {after - before for before, after in pairwise(times)}
        return min(steps) < _TICK, len(steps), len({moment.time() for moment in times})

    return min(elapsed, wall, key=variety)


def _dates(dates: Sequence[datetime]) -> Iterator[datetime]:
    """The dates that follow, on the coarsest grid of months or of time that holds `dates`."""
    last = dates[-1]
    day = 31 if all((each + _DAY).day == 1 for each in dates) else max(each.day for each in dates)

    def in_month(months: int) -> datetime:
        year, month = months // 12, months % 12 + 1
        length = calendar.monthrange(year, month)[1]
        return last.replace(year=year, month=month, day=min(day, length))

    places = [12 * each.year + each.month - 1 for each in dates]
    is_monthly = all(each == in_month(place) for each, place in zip(dates, places, strict=True))
    if not is_monthly:
        places = [(each - last) // _TICK for each in dates]
    at: Callable[[int], datetime] = in_month if is_monthly else lambda place: last + _TICK * place
    step = math.gcd(*(after - before for before, after in pairwise(places)))
    if (places[-1] - places[0]) // step > len(dates) + _MAX_SKIPPED:
        raise ValueError(_UNEVEN)
    gaps = [[*map(at, range(a + step, b, step))] for a, b in pairwise(places) if b - a > step]
    patterns = []
    for name, cycle in _CYCLES.items():
        if gaps and (name == "month" or not is_monthly):
            closed, unsettled = _pattern(name, dates, gaps)
            patterns.append((cycle, closed, unsettled))
            gaps = [left for gap in gaps if (left := [m for m in gap if cycle(m)[0] not in closed])]
    if gaps and 2 * (len(gaps) + 1) >= len(dates):  # more than a few dates are missing
        raise ValueError(_UNEVEN)
    for moment in map(at, itertools.count(places[-1] + step, step)):
        if not any(cycle(moment)[0] in closed for cycle, closed, _ in patterns):
            if any(cycle(moment)[0] in unsettled for cycle, _, unsettled in patterns):
                when = format_value(moment, DATE)
                raise ValueError(f"its gaps do not settle whether {when} has a row")
            yield moment


def _pattern(
    name: str, dates: Sequence[datetime], gaps: list[list[datetime]]
) -> tuple[set[Any], set[Any]]:
    """The slots of a cycle that the series leaves out as a rule, and those that it may."""
    cycle = _CYCLES[name]
    filled = set(map(cycle, dates))
    fills = Counter(slot for slot, _ in filled)
    skips = Counter(slot for gap in gaps for slot in {at for at, _ in {*map(cycle, gap)} - filled})
    slots, never = len(fills.keys() | skips.keys()), skips.keys() - fills.keys()
    rare = {slot for slot, times in skips.items() if times > fills[slot] + 1}
    # One rare slot is likelier to be an accident than many are.
    accidents = sum(skips[slot] for slot in skips.keys() - rare) + 1 / max(len(rare), 1)
    rate = accidents / (accidents + len(filled))
    regular = {slot for slot in rare if slots * rate ** skips[slot] < _CHANCE}
    closed, unsettled = regular & never, regular - never
    # One gap is taken for missing dates, unless it is as long as a night or falls on days off.
    if name == "weekday":
        closed |= _WEEKEND if never >= _WEEKEND else set()
        unsettled.update(*(days for days in _DAYS_OFF if never >= days))
    return closed, unsettled | (never if 3 * len(never - closed) >= slots else set())
