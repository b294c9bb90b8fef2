"""Stored cells as CSV."""

from collections.abc import Iterable, Sequence
from typing import TextIO

from gramc.compiler.contract.description import Column
from gramc.compiler.contract.types import BOOL
from gramc.runtime.data import format_value, write_csv
from gramc.runtime.results.stored_values import Stored


def write_header(file: TextIO, columns: Sequence[Column]) -> None:
    write_csv(file, [column.name for column in columns], ())


def write_rows(file: TextIO, rows: Iterable[Sequence[Stored]]) -> None:
    spelled = ([format_value(c, BOOL) if type(c) is bool else c for c in row] for row in rows)
    write_csv(file, None, spelled)
