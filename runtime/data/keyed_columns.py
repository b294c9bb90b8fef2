"""Fields such as `x: Real for Input`, which gather all the other columns of one type.

Files, in and out, have a column for each key. A task's rows hold the cells as one list, and the
columns' names are the keys of one of its tables.
"""

from collections.abc import Callable, Mapping, Sequence
from itertools import islice
from typing import Any

from gramc.compiler.contract.description import Column, Schema
from gramc.compiler.contract.types import ListType, Type
from gramc.runtime.task import Row

ColumnNames = Mapping[str, Sequence[str]]
"""By field, the names of the columns that it gathers."""


def names_in(schema: Schema, tables: Mapping[str, Sequence[Row]]) -> dict[str, tuple[str, ...]]:
    return {
        field: tuple(str(row[0]) for row in tables[table.name])
        for field, table in schema.keyed.items()
    }


def element_of(column: Column) -> Type:
    assert isinstance(column.type, ListType)
    return column.type.element


def item_name(field: str, name: str) -> str:
    """What the reader calls one gathered column. No declared field can have such a name."""
    return f"{field}[{name}]"


def spread_columns(
    columns: Sequence[Column], names: ColumnNames, name_of: Callable[[str, str], str]
) -> tuple[Column, ...]:
    """With a column for each key in place of a field that gathers them."""
    spread: list[Column] = []
    for column in columns:
        if column.name in names:
            kind = element_of(column)
            spread += (Column(name_of(column.name, name), kind) for name in names[column.name])
        else:
            spread.append(column)
    return tuple(spread)


def spread_row(
    row: Sequence[Any],
    columns: Sequence[Column],
    names: ColumnNames,
    items_of: Callable[[Any], Sequence[Any]] = tuple,
) -> tuple[Any, ...]:
    """The cells under `spread_columns`."""
    pairs = zip(row, columns, strict=True)
    return tuple(x for cell, c in pairs for x in (items_of(cell) if c.name in names else [cell]))


def gathered_row(row: Row, columns: Sequence[Column], names: ColumnNames) -> Row:
    """The inverse of `spread_row`."""
    cells = iter(row)
    return tuple(
        tuple(islice(cells, len(names[c.name]))) if c.name in names else next(cells)
        for c in columns
    )
