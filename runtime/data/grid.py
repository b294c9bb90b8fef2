"""Rows of text, from a delimited file or a worksheet: finds the header, or does without one."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice, permutations

from gramc.compiler.diagnostics import GramcError
from gramc.compiler.types import BOOL, DATE, INT, REAL, STRING
from gramc.runtime.data.cells import fold, is_textual, required
from gramc.runtime.data.columns import fits
from gramc.runtime.data.frame import Frame, Request
from gramc.runtime.data.limits import HEADER_REACH
from gramc.runtime.data.safe_text import shown

_MAX_SHUFFLED = 7  # the most columns whose every order is tried


@dataclass(frozen=True)
class Grid:
    """The rows that are not empty, with trimmed cells, and the number of each in the source."""

    name: str
    unit: str
    rows: list[Sequence[str]]
    numbers: list[int]
    delimiter: str = ""


def header_hits(rows: Sequence[Sequence[str]], request: Request) -> list[int]:
    return [request.hits(row) for row in rows[:HEADER_REACH]]


def usual_width(rows: Sequence[Sequence[str]]) -> int:
    counts = Counter(map(len, rows[:HEADER_REACH]))
    return max(counts, key=lambda width: (counts[width], width), default=0)


def frame_of_grid(grid: Grid, request: Request) -> Frame:
    if not grid.rows:
        raise GramcError(f"{grid.name} is empty")
    header, start = _header(grid, request)
    rows, numbers = _body(grid, header, start)
    if _has_row_names(rows, len(header)) and not request.positions:
        header = ["", *header]
    if max(map(len, rows), default=0) > len(header):
        for index, row in enumerate(rows):
            if len(row) > len(header):
                rows[index] = _narrowed(grid, row, numbers[index], len(header))

    def column(index: int) -> list[str]:
        return [row[index] if index < len(row) else "" for row in rows]

    frame = request.frame(grid.name, grid.unit, numbers, header, column)
    return replace(frame, is_text=True, expects_decimal_comma=grid.delimiter == ";")


def _header(grid: Grid, request: Request) -> tuple[Sequence[str], int]:
    """The names of the columns, and the index of the first row of data."""
    rows, hits = grid.rows, header_hits(grid.rows, request)
    best = hits.index(max(hits))
    if max(hits) and not request.positions:
        return rows[best], best + 1
    wide = usual_width(rows) > 1
    start = next((i for i, row in enumerate(rows) if not wide or not _is_remark(row)), 0)
    if request.positions:
        names = request.positions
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
    kind = request.fields.get(names[0])
    return kind is not None and not is_textual(kind) and any(fits(row[:1], kind) for row in rows)


def _is_header(row: Sequence[str], names: Sequence[str], request: Request) -> bool:
    """Whether the first row, under names that the user gave, holds names of its own."""
    if (
        request.hits(row)
        >= len([name for name in request.fields if name not in request.optional])
        > 0
    ):
        return True
    kinds = {fold(name): required(kind) for name, kind in request.fields.items() if kind}
    typed = [(cell, kinds.get(fold(name), STRING)) for name, cell in zip(names, row, strict=False)]
    telling = [(cell, kind) for cell, kind in typed if kind in (INT, REAL, DATE, BOOL)]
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
    shuffles = permutations(kinds) if width <= _MAX_SHUFFLED else iter([tuple(kinds)])
    shuffled = list(shuffles)
    for depth in (HEADER_REACH, 1):  # If only the first row fits, the bad cell is reported later.
        fitting = {
            (index, name)
            for index, cells in enumerate(columns)
            for name, kind in kinds.items()
            if kind is None or fits(cells[:depth], kind)
        }
        orders = list(islice((each for each in shuffled if fitting >= set(enumerate(each))), 2))
        if len(orders) == 1 or (orders and orders[0] == shuffled[0]):
            return orders[0]
    return None


def _body(grid: Grid, header: Sequence[str], start: int) -> tuple[list[Sequence[str]], list[int]]:
    """The rows from `start`, without comments or the repeated headers of files joined together."""
    rows, wide = grid.rows, len(header) > 1
    kept = [
        index
        for index, row in enumerate(islice(rows, start, None), start)
        if not (wide and (row == header or (row[0][:2] == "# " and len(row) < len(header))))
    ]
    return [rows[index] for index in kept], [grid.numbers[index] for index in kept]


def _has_row_names(rows: Sequence[Sequence[str]], width: int) -> bool:
    """R's `write.table` numbers the rows in a column that the header leaves out."""
    return any(row[-1] for row in rows) and all(
        len(row) == width + 1 and row[0] == str(number) for number, row in enumerate(rows, 1)
    )


def _narrowed(grid: Grid, row: Sequence[str], number: int, width: int) -> Sequence[str]:
    """A row longer than the header, with lists that were typed without quotes put back together."""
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
        raise GramcError(
            f"{grid.name}, {grid.unit} {number}: {len(row)} cells, but there are {width} columns",
            hint=f"put double quotes around a cell that holds {shown(grid.delimiter)}",
        )
    return joined
