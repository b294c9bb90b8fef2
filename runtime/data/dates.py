"""Dates as people write them, under a given order of day and month."""

import re
from datetime import UTC, date, datetime, time, timezone
from typing import Any

from gramc.compiler.contract.diagnostics import GramcError
from gramc.runtime.data.safe_text import shown

# Spelled out, since `calendar` and `strptime` would follow the machine's locale.
_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    name[:length]: number
    for number, name in enumerate(_MONTHS.split(), 1)
    for length in (3, 4, len(name))
}
_TIME = re.compile(
    r"(?:t|,? (?:at )?)(\d\d?)(:\d\d(?::\d\d(?:\.\d+)?)?) ?(?:([ap])\.?m\.?)?"
    r" ?(?:(z|utc|gmt)|([+-]\d\d(?::?\d\d)?))?$"
)
# `fromisoformat` alone would take the .30 of 14.30 for a fraction of a second.
_ISO = re.compile(
    r"\d{4}-?(?:\d\d-?\d\d|W\d\d(?:-?\d)?)"
    r"(?:[Tt _]\d\d(?::?\d\d(?::?\d\d(?:[.,]\d+)?)?|(?!-\d\d$))(?:Z|[+-][\d:]+)?)?"
)
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ")
_PART = re.compile(r"q[1-4]|[a-z]+|[0-9]+")
_HINT = "write dates as 2024-01-31, or 2024-01-31 14:30"


def read_date(cell: object, day_first: bool) -> datetime:
    """A time keeps its offset, as a fixed one, so that equal instants are equal values."""
    try:
        if isinstance(cell, datetime):
            moment = datetime.combine(cell.date(), cell.timetz())
        elif isinstance(cell, date):
            moment = datetime(cell.year, cell.month, cell.day)
        else:
            moment = _from_text(str(cell).strip(), day_first)
        offset = moment.utcoffset()
        return moment if offset is None else moment.astimezone(UTC).astimezone(timezone(offset))
    except (ValueError, OverflowError):
        raise GramcError(f"{shown(cell)} is not a date", hint=_HINT) from None


def without_offsets(value: Any) -> Any:
    """`value` with each date that has an offset as the naive time in UTC."""
    if isinstance(value, datetime) and value.tzinfo:
        return value.astimezone(UTC).replace(tzinfo=None)
    return tuple(map(without_offsets, value)) if isinstance(value, tuple) else value


def _from_text(text: str, day_first: bool) -> datetime:
    if _ISO.fullmatch(text):
        return datetime.fromisoformat(text)
    day = _WEEKDAY.sub("", " ".join(text.lower().split()))
    clock = time()
    if found := _TIME.search(day):
        hour, rest, half, universal, offset = found.groups()
        if half and int(hour) > 12:
            raise ValueError(text)
        hours = int(hour) % 12 + 12 * (half == "p") if half else int(hour)
        clock = time.fromisoformat(f"{hours:02}{rest}{'Z' if universal else offset or ''}")
        day = day[: found.start()]
    year, month, day_number = _year_month_day(day, day_first)
    if len(year) == 2:
        raise GramcError(f"{shown(text)} does not say its century", hint=_HINT)
    if len(year) != 4:
        raise ValueError(text)
    return datetime.combine(date(int(year), int(month), int(day_number)), clock)


def _year_month_day(text: str, day_first: bool) -> tuple[str, int | str, int | str]:
    text = re.sub(r"(?<=\d)(?:st|nd|rd|th)\b(?: of)?", "", text)
    if not re.fullmatch(r"[a-z0-9][a-z0-9 ,./-]*", text):
        raise ValueError(text)
    parts = _PART.findall(text)
    numbers = [part for part in parts if part.isdigit()]
    match [part for part in parts if not part.isdigit()], numbers:
        case [name], [year] if name in ("q1", "q2", "q3", "q4"):
            return year, 3 * int(name[1]) - 2, 1
        case [name], [year] if name in _MONTH_NUMBERS:
            return year, _MONTH_NUMBERS[name], 1
        case [name], [first, last] if name in _MONTH_NUMBERS:
            year, day = (first, last) if len(first) == 4 else (last, first)
            return year, _MONTH_NUMBERS[name], day
        case [], [year]:
            return year, 1, 1
        case [], [first, last] if "." not in text or len(last) == 4:  # 1949.5 is not May
            return (first, last, 1) if len(first) == 4 else (last, first, 1)
        case [], [year, month, day] if len(year) == 4:
            return year, month, day
        case [], [first, second, year]:
            return (year, second, first) if day_first or "." in text else (year, first, second)
    raise ValueError(text)
