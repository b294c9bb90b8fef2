"""What a run was asked to do: the first part of `run.json`."""

import dataclasses
from dataclasses import dataclass
from typing import Any

from gramc.compiler import description, types
from gramc.compiler.description import Column, Schema
from gramc.compiler.rewriting import terms
from gramc.runtime.methods.base import Json
from gramc.runtime.results.cells import decode, encode
from gramc.runtime.settings import Settings

FORMAT = 1

PLAIN_READING: Json = dict.fromkeys(("by", "columns", "where", "encoding", "stage")) | {"ahead": 0}
"""The options that say how the data is read, with their values where a run does not give them."""

_CLASSES: dict[str, Any] = {
    name: value
    for module in (types, description, terms)
    for name, value in vars(module).items()
    if dataclasses.is_dataclass(value) and isinstance(value, type)
}


@dataclass(frozen=True)
class Header:
    """Enough to read the results without compiling. `folder` is where imports were looked up."""

    name: str
    text: str
    folder: str
    fingerprint: str  # of the grammar with all that it imports
    settings: Settings
    reading: Json  # with the keys of PLAIN_READING
    schema: Schema
    queries: tuple[Column, ...]
    params: tuple[Column, ...]
    has_reals: bool
    pool_digest: str | None = None

    @property
    def fields(self) -> tuple[Column, ...]:
        return (*(column for column in self.schema.columns if column.observed), *self.queries)

    def encoded_settings(self) -> Json:
        kinds = {param.name: param.type for param in self.params}
        params = {name: encode(value, kinds[name]) for name, value in self.settings.params.items()}
        return vars(self.settings) | {"at": list(self.settings.at), "params": params}

    def to_json(self) -> Json:
        return {
            "format": FORMAT,
            "settings": self.encoded_settings() | self.reading,
            "grammar": self.text,
            "model": {
                "name": self.name,
                "folder": self.folder,
                "fingerprint": self.fingerprint,
                "has_reals": self.has_reals,
                "pool_digest": self.pool_digest,
                "types": _to_plain((self.schema, self.queries, self.params)),
            },
        }

    @staticmethod
    def from_json(plain: Json) -> "Header":
        model, stored = dict(plain["model"]), dict(plain["settings"])
        schema, queries, params = _from_plain(model.pop("types"))
        reading = {name: stored.pop(name, absent) for name, absent in PLAIN_READING.items()}
        values = {p.name: decode(stored["params"][p.name], p.type) for p in params}
        stored.update(at=tuple(stored["at"]), params=values)
        return Header(
            text=plain["grammar"],
            settings=Settings(**stored),
            reading=reading,
            schema=schema,
            queries=queries,
            params=params,
            **model,
        )


def _to_plain(value: object) -> object:
    if isinstance(value, tuple):
        return [_to_plain(item) for item in value]
    if dataclasses.is_dataclass(value):
        parts = (getattr(value, field.name) for field in dataclasses.fields(value))
        return {type(value).__name__: [_to_plain(part) for part in parts]}
    return value


def _from_plain(plain: object) -> Any:
    if isinstance(plain, list):
        return tuple(map(_from_plain, plain))
    if isinstance(plain, dict):
        ((name, parts),) = plain.items()
        return _CLASSES[name](*map(_from_plain, parts))
    return plain
