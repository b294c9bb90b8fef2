"""Terms and rules as text, spelled as in Rule et al. (2018). `rule_reading.py` reads it back."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from gramc.compiler.contract.signatures import NUMERAL, VARIABLE, Signature, fold

_VARIABLES = "xyzuvw"


class _Shown(NamedTuple):
    text: str
    is_ground: bool = True
    is_list: bool = False  # in square brackets


def term_texts(symbols: Sequence[int], signature: Signature) -> list[str]:
    empty, cons = signature.list_parts or (None, None)

    def show(operator: int, number: int, parts: tuple[_Shown, ...]) -> _Shown:
        if operator == VARIABLE:
            return _Shown(f"{_VARIABLES[number : number + 1] or f'x{number + 1}'}_", False)
        if operator == NUMERAL:
            return _Shown(str(number))
        name = signature.operators[operator].name
        if not parts:
            return _Shown(name, is_list=operator == empty)
        if operator == cons and parts[0].is_ground and parts[1].is_list:
            rest = "]" if parts[1].text == "[]" else f", {parts[1].text[1:]}"
            return _Shown(f"[{parts[0].text}{rest}", is_list=True)
        text = f"{name}({' '.join(part.text for part in parts)})"
        return _Shown(text, all(part.is_ground for part in parts))

    return [shown.text for shown in fold(symbols, signature, show)]


def rules_text(symbols: Sequence[int], signature: Signature) -> str:
    sides = term_texts(symbols, signature)
    return " ".join(
        f"{left} = {right};" for left, right in zip(sides[::2], sides[1::2], strict=True)
    )


def natural_value(symbols: Sequence[int], signature: Signature) -> Any:
    """An `int` for a numeral, a `list` for nested lists of them, and text for any other term."""
    empty, cons = signature.list_parts or (None, None)

    def value(operator: int, number: int, parts: tuple[Any, ...]) -> Any:
        if operator == cons and parts[0] is not None and isinstance(parts[1], list):
            return [parts[0], *parts[1]]
        return number if operator == NUMERAL else [] if operator == empty else None

    found = next(iter(fold(symbols, signature, value)), None)
    return "".join(term_texts(symbols, signature)) if found is None else found
