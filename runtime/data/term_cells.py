"""A cell that holds a term of a signature: a number, a list, or a term written out."""

import functools
import re
from collections.abc import Callable

from gramc.compiler.contract.diagnostics import GramcError, Source, Span
from gramc.compiler.contract.signatures import (
    LARGEST_NUMERAL,
    NUMERAL,
    Signature,
    Sort,
    fold,
    symbols_of,
)
from gramc.compiler.contract.types import TermType, Value
from gramc.runtime.data.data_limits import MAX_NESTING
from gramc.runtime.data.safe_text import printable, shown

_OTHER_LIST = re.compile(r"c?\([0-9,\s]*\)|[0-9]+[,;\s][0-9,;\s]*")  # as other lists may be written

_Items = list[tuple[int, int]]


def read_term(cell: object, type: TermType, plain: Callable[[object], object]) -> Value:
    """`plain` turns other libraries' numbers and arrays into Python's."""

    def text_of(item: object, depth: int) -> str:
        item = plain(item)
        if isinstance(item, list | tuple) and depth < MAX_NESTING:
            return f"[{', '.join(text_of(inner, depth + 1) for inner in item)}]"
        if isinstance(item, bool):
            return str(item).lower()
        if isinstance(item, str | int | float):
            return str(item).strip().removesuffix(".0")
        raise GramcError(f"{shown(cell)} is not a term")

    try:
        text = text_of(cell, 0)
        if type.signature.list_parts and _OTHER_LIST.fullmatch(text):
            text = f"[{' '.join(re.findall('[0-9]+', text))}]"
        return (_symbols(text, type.signature, type.sort),)
    except GramcError as error:
        title = f"{shown(cell)} is not a term of `{type.name}`: {printable(error.title)}"
        raise GramcError(title, hint=error.hint) from None


@functools.lru_cache(maxsize=4096)
def _symbols(text: str, signature: Signature, sort: Sort | None) -> tuple[int, ...]:
    """`succ(2)` is the numeral 3, as it is in every normal form."""
    from gramc.compiler.contract.rule_reading import read_term

    def items(operator: int, number: int, parts: tuple[_Items, ...]) -> _Items:
        inner, value = parts[0][0] if parts else (None, 0)
        if operator == signature.successor and inner == NUMERAL and value < LARGEST_NUMERAL:
            return [(NUMERAL, value + 1)]
        return [(operator, number), *(item for part in parts for item in part)]

    symbols = read_term(Span(Source("the cell", text), 0, len(text)), signature, sort)
    return tuple(symbols_of(fold(symbols, signature, items)[0], signature))
