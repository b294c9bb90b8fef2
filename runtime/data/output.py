"""Values to natural Python objects, and to cells that `parse_value` reads back."""

import json
from datetime import datetime, time
from typing import Any

from gramc.compiler.contract import types
from gramc.compiler.contract.term_printing import natural_value
from gramc.compiler.contract.types import DATE, STRING, Type
from gramc.runtime.data.cells import ABSENT_WORDS, is_textual, required, variants_of
from gramc.runtime.task import BLANK


def to_python(value: Any, type: Type) -> Any:
    """Lists for lists and (sorted) sets, dicts for records, and None for a blank."""
    if value is None or value is BLANK:
        return None
    match type:
        case types.OptionalType():
            return to_python(value, type.inner)
        case types.ListType() if type != STRING:
            return [to_python(item, type.element) for item in value]
        case types.SetType():
            return sorted(value)
        case types.TupleType():
            return tuple(map(to_python, value, type.items))
        case types.TermType():
            return natural_value(value[0], type.signature)
        case types.RecordType() if type != DATE:
            fields = zip(type.fields, value, strict=True)
            return {name: to_python(item, kind) for (name, kind), item in fields}
    return value


def format_value(value: Any, type: Type) -> str:
    """The text of a cell. It is empty for BLANK alone."""
    if value is BLANK:
        return ""
    if value is None:
        return "null" if "none" in variants_of(required(type)) else "none"
    if isinstance(required(type), types.TermType):
        return str(to_python(value, type))
    if isinstance(value, datetime):
        return _iso(value)
    if isinstance(value, str) and not (is_textual(type) and _needs_quotes(value, type)):
        return value
    if isinstance(value, float):
        return str(float(value))
    return json.dumps(to_python(value, type), ensure_ascii=False, default=_iso)


def _needs_quotes(text: str, type: Type) -> bool:
    reads_as_none = type != required(type) and text.lower() in ABSENT_WORDS
    return text in ("", "NA") or text != text.strip() or text[0] == '"' or reads_as_none


def _iso(moment: datetime) -> str:
    is_day = moment.time() == time() and moment.tzinfo is None
    return moment.date().isoformat() if is_day else moment.isoformat()
