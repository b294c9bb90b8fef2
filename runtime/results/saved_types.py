"""A model's columns and types as `run.json` holds them: `{"ListType": [{"Primitive": ["Int"]}]}`.

The table below is the format, and folders on users' disks depend on it. If a class or a field is
renamed, its saved name and place stay. A new field goes last, and needs a default for the folders
that lack it.
"""

from typing import Any

from gramc.compiler.contract import description, signatures, types

FORMS: dict[str, tuple[type, tuple[str, ...]]] = {
    "Schema": (description.Schema, ("columns", "task_columns", "tables", "trial_column")),
    "Table": (description.Table, ("name", "columns", "is_in_sets")),
    "Column": (description.Column, ("name", "type", "observed")),
    "Primitive": (types.Primitive, ("name",)),
    "EnumType": (types.EnumType, ("name", "variants", "module")),
    "KeyType": (types.KeyType, ("name", "table")),
    "ListType": (types.ListType, ("element",)),
    "SetType": (types.SetType, ("element",)),
    "TupleType": (types.TupleType, ("items",)),
    "OptionalType": (types.OptionalType, ("inner",)),
    "RecordType": (types.RecordType, ("name", "fields", "module")),
    "TermType": (types.TermType, ("name", "fields", "module", "signature", "sort")),
    "Signature": (signatures.Signature, ("name", "operators", "numerals")),
    "Operator": (signatures.Operator, ("name", "arguments", "result", "is_hidden")),
    "Sort": (signatures.Sort, ("name", "arguments")),
}
"""By saved name: the class, and its fields in the order that they are saved."""

_NAMES = {kind: name for name, (kind, _) in FORMS.items()}


def write_types(value: object) -> object:
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, tuple):
        return [write_types(item) for item in value]
    name = _NAMES[type(value)]
    return {name: [write_types(getattr(value, field)) for field in FORMS[name][1]]}


def read_types(plain: object) -> Any:
    if isinstance(plain, list):
        return tuple(map(read_types, plain))
    if isinstance(plain, dict):
        ((name, parts),) = plain.items()
        kind, fields = FORMS[name]
        return kind(**dict(zip(fields, map(read_types, parts), strict=False)))
    return plain
