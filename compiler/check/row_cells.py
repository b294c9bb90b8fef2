"""The externs by which the library compares two rows, whose types it cannot name."""

from gramc.compiler import typed as t
from gramc.compiler.check import data_declarations
from gramc.compiler.check.functions import lower
from gramc.compiler.check.scope import Checker, Scope

_ON_CELLS = {"_hash_cells": "hash", "_same_cells": "_identical"}


def cell_externs(checker: Checker) -> dict[str, t.Expression]:
    """The body of each: a call of a library function, on a tuple of cells for each row."""
    library, span = Scope(checker, checker.library), checker.library.declarations[0].span
    columns = range(len(data_declarations.column_names(checker)))

    def cells(row: t.Expression) -> t.Expression:
        return t.packed([data_declarations.cell(row, column, checker) for column in columns])

    return {
        name: lower(function, library, span, *map(cells, checker.links.externs[name].parameters))
        for name, function in _ON_CELLS.items()
    }
