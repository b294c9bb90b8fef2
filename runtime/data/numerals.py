"""Numbers as people write them, under a given decimal mark."""

import math
import re
from decimal import Decimal, InvalidOperation
from numbers import Real

from gramc.compiler.contract.diagnostics import GramcError
from gramc.runtime.data.safe_text import shown

_SPACERS = " '\u2019\xa0\u202f\u2009"  # these group thousands under either mark
_NUMBER = {
    mark: re.compile(
        rf"(?P<sign>[+-]?)(?P<whole>[1-9]\d{{0,2}}(?:[{group}{_SPACERS}]\d{{3}})+|\d*)"
        rf"(?:[{mark}](?P<fraction>\d*))?(?P<exponent>[eE][+-]?\d+)?(?P<percent>\s?%)?"
    )
    for mark, group in (".,", ",.")
}
_INT_LIMIT = 2**63


class Numeral(str):
    """The text of what a workbook or JSON stores as a number, whose mark is always a point."""

    __slots__ = ()  # a large file has millions


def _exact(cell: object, mark: str) -> Decimal:
    if isinstance(cell, str):
        mark = "." if type(cell) is Numeral else mark
        found = _NUMBER[mark].fullmatch(cell.strip().replace("\u2212", "-"))
        if found and (found["whole"] or found["fraction"]):
            whole = re.sub(r"\D", "", found["whole"])
            digits = f"{whole}.{found['fraction'] or ''}"
            try:
                exponent = int((found["exponent"] or "e0")[1:]) - 2 * bool(found["percent"])
                return Decimal(f"{found['sign']}{digits}e{exponent}")
            except (InvalidOperation, ValueError):
                raise GramcError(f"{shown(cell)} is out of range") from None
        if re.fullmatch(r"-?\d+:-?\d+", cell):
            hint = 'write a range out, as in 1 2 3; in R, use sapply(column, paste, collapse = " ")'
            raise GramcError(f"{shown(cell)} is a range or a time, and not a number", hint=hint)
    elif isinstance(cell, Real | Decimal) and not isinstance(cell, bool):
        number = Decimal(cell if isinstance(cell, int | Decimal) else float(cell))
        if number.is_finite():
            return number
    raise GramcError(f"{shown(cell)} is not a finite number")


def read_real(cell: object, mark: str) -> float:
    if type(cell) is float and math.isfinite(cell):
        return cell
    if isinstance(cell, str) and "_" not in cell and (mark == "." or "." not in cell):
        try:
            if math.isfinite(number := float(cell if mark == "." else cell.replace(",", "."))):
                return number
        except ValueError:
            pass
    if not math.isfinite(number := float(_exact(cell, mark))):
        raise GramcError(f"{shown(cell)} is too large for a Real")
    return number


def read_int(cell: object, mark: str) -> int:
    if type(cell) is str and len(cell) < 19 and cell.isdecimal():
        return int(cell)
    number = cell if type(cell) is int else _exact(cell, mark)
    if not -_INT_LIMIT <= number < _INT_LIMIT:
        raise GramcError(f"{shown(cell)} is too large for an Int, which has 64 bits")
    if number != int(number):
        raise GramcError(f"{shown(cell)} is not a whole number")
    return int(number)
