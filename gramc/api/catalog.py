"""Finding a grammar's file, bundled or not, and the data that lies beside it."""

import os
import re
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Any

import gramc.grammars
from gramc.api.display import Table
from gramc.compiler.contract.diagnostics import GramcError, did_you_mean
from gramc.runtime.results.files import replace_together, saving

_BUNDLED = Path(gramc.grammars.__file__).parent
_MOST_BYTES = 10_000_000
_DATA_SUFFIXES = (".csv", ".tsv", ".json", ".jsonl", ".xlsx")


@dataclass(frozen=True)
class GrammarFile:
    """`name` is what messages call it."""

    path: Path
    name: str

    def __reduce__(self) -> tuple[Any, ...]:
        """A `Path` of one operating system does not unpickle on another."""
        return _file_at, (str(self.path), self.name)

    @property
    def is_bundled(self) -> bool:
        return self.path == _BUNDLED / self.name

    def read(self) -> str:
        return read_text(self.path)

    def beside(self, table: str = "") -> Path:
        """Where NAME.csv, or the side table NAME.TABLE.csv, would be."""
        return self.path.with_suffix(f".{table}.csv" if table else ".csv")


def _file_at(path: str, name: str) -> GrammarFile:
    return GrammarFile(Path(path), name)


def file_of_run(folder: str, name: str, is_bundled: bool | None) -> GrammarFile:
    """Where a saved run's grammar is. A bundled one has moved with gramc's installation.

    If the run does not say, it is bundled unless it still lies outside any Python package.
    """
    path = Path(folder, Path(name).name)
    if is_bundled is None:
        is_bundled = not os.path.exists(path) or (path.parent / "__init__.py").exists()
    if is_bundled and name in {each.name for each in _bundled().values()}:
        path = _BUNDLED / name
    return GrammarFile(path, name)


def read_text(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(_MOST_BYTES + 1)
    except OSError as error:
        raise GramcError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise GramcError(f"{path} is not UTF-8 text", hint="save it as UTF-8") from None
    if len(text) > _MOST_BYTES:
        raise GramcError(f"{path} is longer than the limit of {_MOST_BYTES:,} characters")
    return text


def locate(grammar: str | os.PathLike[str]) -> GrammarFile:
    """A bundled name wins over a file without a suffix; `./NAME` reaches that file."""
    bundled, path = _bundled(), Path(grammar)
    if isinstance(grammar, str) and grammar in bundled:
        return GrammarFile(bundled[grammar], f"{grammar}.gram")
    if not os.path.exists(path):
        nearby = [str(other) for other in path.parent.glob("*.gram")]
        hint = did_you_mean(str(path), [*bundled, *nearby], "`gramc list` shows the bundled ones")
        raise GramcError(f"there is no grammar file or bundled grammar `{path}`", hint=hint)
    if path.suffix.lower() in _DATA_SUFFIXES:
        hint = "name the grammar first, as in `gramc run lot points.csv`"
        raise GramcError(f"{path} is a data file, and not a grammar", hint=hint)
    return GrammarFile(path.absolute(), str(path))


def list_grammars() -> Table:
    """The bundled grammars, each with the first sentence of its opening comment."""
    rows = []
    for name, path in _bundled().items():
        comment = takewhile(lambda line: line.startswith("# "), read_text(path).splitlines())
        sentence = re.split(r"(?<=[.?]) (?=[A-Z])", " ".join(c[2:] for c in comment))[0]
        rows.append((name, sentence))
    return Table.of("", "name,summary", rows)


def new(file: str | os.PathLike[str], source: str = "boolean") -> list[Path]:
    """Copy a grammar to `file`, and its example data beside it. Returns the files written."""
    origin, path = locate(source), Path(file)
    origin.read()  # which refuses a source that is too long, or not text
    if not path.name:
        raise GramcError(f"`{file}` is not a file name")
    target = path if path.suffix == ".gram" else path.with_name(f"{path.name}.gram")
    copies = {target: origin.path}
    for data in sorted(origin.path.parent.glob("*.csv")):
        if data.name.startswith(f"{origin.path.stem}."):
            copies[target.with_suffix(data.name.removeprefix(origin.path.stem))] = data
    for copy in copies:
        if os.path.lexists(copy):
            raise GramcError(f"{copy} already exists", hint="choose another name")
    try:
        contents = {copy: original.read_bytes() for copy, original in copies.items()}
    except OSError as error:
        raise GramcError(f"cannot read {error.filename}: {error.strerror}") from None
    with saving(target.parent):
        target.parent.mkdir(parents=True, exist_ok=True)
    replace_together(contents)
    return list(copies)


def _bundled() -> dict[str, Path]:
    return {path.stem: path for path in sorted(_BUNDLED.glob("*.gram"))}
