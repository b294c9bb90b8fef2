"""Sends each kind of source to its reader."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

from gramc.compiler.diagnostics import GramcError
from gramc.runtime.data.delimited import read_delimited
from gramc.runtime.data.frame import Frame, Request
from gramc.runtime.data.grid import frame_of_grid
from gramc.runtime.data.limits import MAX_BYTES, check_size
from gramc.runtime.data.records import frame_of_object, read_json
from gramc.runtime.data.safe_text import printable


class DataFrame(Protocol):
    """A pandas data frame, known without importing pandas."""

    @property
    def columns(self) -> Any: ...

    def items(self) -> Any: ...


FilePath = str | os.PathLike[str]
DataSource = (
    FilePath | Sequence[FilePath] | Sequence[Mapping[str, Any]] | Mapping[str, Any] | DataFrame
)

_OTHER_FORMATS = (
    ".xls",
    ".ods",
    ".numbers",
    ".parquet",
    ".rds",
    ".rdata",
    ".mat",
    ".sav",
    ".gz",
    ".zip",
)


def load(source: DataSource, request: Request, name: str = "the data") -> dict[str, Frame]:
    """One frame for each file, by its stem, or by its path where two files share a stem."""
    given: Any = [source] if isinstance(source, str | os.PathLike) else source
    listed = isinstance(given, list | tuple) and given
    if not listed or not all(isinstance(each, str | os.PathLike) for each in given):
        return {"data": frame_of_object(name, source, request)}
    paths = [Path(each) for each in given]
    distinct = len({path.stem for path in paths}) == len(paths)
    frames, seen = {}, set()
    for path in paths:
        frames[path.stem if distinct else path.as_posix()] = _read_file(path, request)
        if path.resolve() in seen:
            raise GramcError(f"{printable(str(path))} is given twice")
        seen.add(path.resolve())
    return frames


def _read_file(path: Path, request: Request) -> Frame:
    name, suffix = printable(str(path)), path.suffix.lower()
    if suffix in _OTHER_FORMATS:
        raise GramcError(f"{name}: {suffix} files are not read", hint="save it as .csv or .xlsx")
    try:
        check_size(name, path.stat().st_size, MAX_BYTES, "bytes")
        with path.open("rb") as file:
            # A pipe has no size to ask for, and a bounded read reserves all of its bound.
            content = file.read(-1 if path.is_file() else MAX_BYTES + 1)
    except (OSError, ValueError) as error:
        raise GramcError(f"cannot read {name}: {getattr(error, 'strerror', error)}") from None
    check_size(name, len(content), MAX_BYTES, "bytes")
    if suffix in (".xlsx", ".xlsm"):
        from gramc.runtime.data.workbook import read_workbook

        return frame_of_grid(read_workbook(name, content, request), request)
    try:
        text = content.decode(request.encoding or "utf-8").removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        hint = 'name its encoding with --encoding, or save it as UTF-8 (in Excel, "CSV UTF-8")'
        raise GramcError(
            f"{name}, line {line}: this is not {request.encoding or 'UTF-8'} text", hint=hint
        ) from None
    except LookupError:
        raise GramcError(f"--encoding: there is no text encoding {request.encoding!r}") from None
    lines = suffix in (".jsonl", ".ndjson")
    unnamed = suffix not in (".csv", ".tsv") and re.match(r'\s*(?:\[\s*)?\{\s*"', text)
    if lines or suffix == ".json" or unnamed:
        return read_json(name, text, request, one_per_line=lines)
    return frame_of_grid(read_delimited(name, text, request), request)
