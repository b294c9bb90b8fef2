"""Rows of text, from a delimited file or a worksheet: finds the header, or does without one."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice, permutations

from gramc.compiler.diagnostics import GramcError
from gramc.compiler.types import BOOL, DATE, INT, REAL, STRING, Type
from gramc.runtime.data.cells import is_textual, required
from gramc.runtime.data.columns import fits
from gramc.runtime.data.frame import Frame, Request
from gramc.runtime.data.limits import HEADER_REACH
from gramc.runtime.data.numerals import read_real
from gramc.runtime.data.safe_text import shown

_DECIMAL_MARK = re.compile(r"([.,])(?:\d\d?|\d{4,})$|^-?0([.,])\d")  # cannot group thousands
_MAX_FOOTERS = 10
_MAX_SHUFFLED = 7  # the most columns whose every order is tried


@dataclass(frozen=True)
class Grid:
    """The rows that are not empty, with trimmed cells, and the number of each in the source."""

    name: str
    unit: str
    rows: list[Sequence[str]]
    numbers: list[int]
    delimiter: str = ""


def best_header(rows: Sequence[Sequence[str]], request: Request) -> tuple[int, int]:
    """The most wanted names in a row, and that row's index. A title is wordier than a header."""
    merits = [(request.hits(row), -sum(map(bool, row))) for row in rows[:HEADER_REACH]]
    best = max(merits)
    return best[0], merits.index(best)


def usual_width(rows: Sequence[Sequence[str]]) -> int:
    """The commonest number of cells, without a last column that a trailing separator made."""
    counts = Counter(map(len, rows[:HEADER_REACH]))
    width = max(counts, key=lambda width: (counts[width], width))
    return width - (width > 2 and not any(any(row[width - 1 :]) for row in rows[:HEADER_REACH]))


def frame_of_grid(grid: Grid, request: Request) -> Frame:
    if not grid.rows:
        raise GramcError(f"{grid.name} is empty")
    header, start = _header(grid, request)
    rows, numbers = _body(grid, header, start)
    for _ in range(min(len(rows), _MAX_FOOTERS)):
        if _is_footer(rows, request.type_of(header[0]), len(header)):
            del rows[-1], numbers[-1]
    if _has_row_names(rows, len(header)) and not request.positions:
        header = ["", *header]
    for index, row in enumerate(rows):
        if len(row) != len(header):
            rows[index] = _resized(grid, row, numbers[index], len(header))

    def column(index: int) -> list[str]:
        return [row[index] if index < len(row) else "" for row in rows]

    frame = request.frame(grid.name, grid.unit, numbers, header, column)
    comma = _expects_decimal_comma(frame, request, grid.delimiter)
    return replace(frame, is_text=True, expects_decimal_comma=comma)


def _expects_decimal_comma(frame: Frame, request: Request, delimiter: str) -> bool:
    """Whether `1.234` may be a thousand and more, going by the file's other numbers."""
    marks = {
        found[1] or found[2]
        for name, kind in request.fields.items()
        if kind and required(kind) == REAL
        for cell in frame.cells.get(name, ())[:HEADER_REACH]
        if (found := _DECIMAL_MARK.search(str(cell)))
    }
    return "," in marks or (delimiter == ";" and not marks)


def _header(grid: Grid, request: Request) -> tuple[Sequence[str], int]:
    """The names of the columns, and the index of the first row of data."""
    rows = grid.rows
    hits, best = best_header(rows, request)
    if hits and not request.positions:
        return rows[best], best + 1
    wide = usual_width(rows) > 1
    start = next((i for i, row in enumerate(rows) if not wide or not _is_remark(row)), 0)
    if request.positions:
        names, width = request.positions, max(map(len, rows))
        if width < len(names):
            raise GramcError(f"--columns names {len(names)} columns, but {grid.name} has {width}")
        if _has_numbers(rows[:start], names, request):
            start = 0
        return names, start + _is_header(rows[start], names, request)
    guessed = _names_by_type(rows[start : start + HEADER_REACH], request)
    if guessed is None:
        return rows[start], start + 1
    return guessed, 0 if _has_numbers(rows[:start], guessed, request) else start


def _is_remark(row: Sequence[str]) -> bool:
    return row[0].startswith("#") or not any(row[1:])


def _has_numbers(rows: Sequence[Sequence[str]], names: Sequence[str], request: Request) -> bool:
    """Whether what looks like a title is data whose later cells are blank."""
    kind = request.type_of(names[0])
    return kind is not None and not is_textual(kind) and any(fits(row[:1], kind) for row in rows)


def _is_header(row: Sequence[str], names: Sequence[str], request: Request) -> bool:
    """Whether the first row, under names that the user gave, holds names of its own."""
    if (
        request.hits(row)
        >= len([name for name in request.fields if name not in request.optional])
        > 0
    ):
        return True
    typed = [
        (cell, request.type_of(name) or STRING) for name, cell in zip(names, row, strict=False)
    ]
    telling = [(cell, kind) for cell, kind in typed if required(kind) in (INT, REAL, DATE, BOOL)]
    return bool(telling) and all(
        cell[:1].isalpha() and not fits([cell], kind) for cell, kind in telling
    )


def _names_by_type(rows: Sequence[Sequence[str]], request: Request) -> Sequence[str] | None:
    """The declared order if the cells fit it, or else the only order that they fit."""
    width = usual_width(rows)
    kinds = {name: kind for name, kind in request.fields.items() if kind or name != "file"}
    if len(kinds) != width:
        kinds = {name: kind for name, kind in kinds.items() if name not in request.optional}
    # Any header fits columns of text, so with only those there is no telling that it has none.
    if len(kinds) != width or all(kind is None or is_textual(kind) for kind in kinds.values()):
        return None
    columns = [[row[i] for row in rows if i < len(row)] for i in range(width)]
    fitting = {
        (index, name)
        for index, cells in enumerate(columns)
        for name, kind in kinds.items()
        if kind is None or fits(cells, kind)
    }
    declared = tuple(kinds)
    shuffles = permutations(declared) if width <= _MAX_SHUFFLED else ()
    orders = [order for order in shuffles if fitting.issuperset(enumerate(order))]
    if orders:
        return orders[0] if len(orders) == 1 or orders[0] == declared else None
    # The first row is data if any of it fits, and reading will then say which cell is at fault.
    typed = zip(rows[0], kinds.values(), strict=False)
    is_data = any(
        cell and kind and not is_textual(kind) and fits([cell], kind) for cell, kind in typed
    )
    return declared if is_data else None


def _body(grid: Grid, header: Sequence[str], start: int) -> tuple[list[Sequence[str]], list[int]]:
    """The rows from `start`, without comments or the repeated headers of files joined together."""
    rows, wide = grid.rows, len(header) > 1
    kept = [
        index
        for index, row in enumerate(islice(rows, start, None), start)
        if not (wide and (row == header or (row[0][:2] == "# " and len(row) < len(header))))
    ]
    return [rows[index] for index in kept], [grid.numbers[index] for index in kept]


def _is_footer(rows: Sequence[Sequence[str]], kind: Type | None, width: int) -> bool:
    """Whether the last row is a note, or totals that add up. `kind` is the first column's type."""
    first, *rest = rows[-1]
    if first.lower().rstrip(":") in ("total", "totals", "grand total", "sum"):
        return len(rows) > 2 and any(_adds_up(rows, index) for index in range(1, len(rows[-1])))
    if first == "```" and not any(rest):
        return True
    is_prose = " " in first and not first[0].isdigit()
    if width == 1 or any(rest) or not is_prose or (kind and fits([first], kind)):
        return False
    return not any(row[0] == first for row in islice(rows, len(rows) - 1))


def _adds_up(rows: Sequence[Sequence[str]], index: int) -> bool:
    cells = [row[index] for row in rows if any(row[index : index + 1])]
    for mark in ".," if rows[-1][index] else "":
        with suppress(GramcError):
            *parts, total = (read_real(cell, mark) for cell in cells)
            if sum(map(bool, parts)) > 1 and math.isclose(sum(parts), total, rel_tol=1e-4):
                return True
    return False


def _has_row_names(rows: Sequence[Sequence[str]], width: int) -> bool:
    """R's `write.table` numbers the rows in a column that the header leaves out."""
    return any(row[-1] for row in rows) and all(
        len(row) == width + 1 and row[0] == str(number) for number, row in enumerate(rows, 1)
    )


def _resized(grid: Grid, row: Sequence[str], number: int, width: int) -> Sequence[str]:
    """A row of another width than the header. Lists typed without quotes are put back together."""
    fault = f"{grid.name}, {grid.unit} {number}: {len(row)} cells, but there are {width} columns"
    if len(row) < width and grid.delimiter == " ":
        raise GramcError(fault, hint="spaces cannot show which cell is missing, so write NA there")
    if not any(row[width:]) or not grid.delimiter:
        return row
    cells: list[list[str]] = []
    depth = 0
    for cell in row:
        if depth <= 0:
            cells.append([])
            depth = 0
        cells[-1].append(cell)
        depth += sum(map(cell.count, "[{(")) - sum(map(cell.count, "]})"))
    joined = [grid.delimiter.join(parts) for parts in cells]
    if depth > 0 or any(joined[width:]):
        hint = f"put double quotes around a cell that holds {shown(grid.delimiter)}"
        raise GramcError(fault, hint=hint)
    return joined
