"""The raw cells that a model needs from one source, and how they are found by name."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from gramc.compiler.diagnostics import GramcError, did_you_mean
from gramc.compiler.types import STRING, OptionalType, Type
from gramc.runtime.data.cells import fold, label, plain, required
from gramc.runtime.data.limits import MAX_ROWS, check_size
from gramc.runtime.data.safe_text import printable, shown


@dataclass(frozen=True)
class Frame:
    """Cells by field. Row `i` came from the `unit` numbered `numbers[i]`, such as line 7."""

    name: str
    unit: str
    numbers: Sequence[int]
    cells: Mapping[str, Sequence[object]]
    headers: Mapping[str, str]
    is_text: bool = False  # cells were typed, so that quotes and `NA` have a meaning
    expects_decimal_comma: bool = False

    def __len__(self) -> int:
        return len(self.numbers)

    def place(self, row: int) -> str:
        return f"{self.name}, {self.unit} {self.numbers[row]}"

    def error(self, row: int, name: str, cause: str, hint: str = "") -> GramcError:
        return GramcError(
            f"{self.place(row)}, column {shown(self.headers[name])}: {cause}", hint=hint
        )


@dataclass(frozen=True)
class Request:
    """The fields to find, in the order that a file without a header is taken to have them.

    A field that only labels rows has no type. `positions` and `renames` come from `--columns`.
    """

    fields: Mapping[str, Type | None]
    optional: Collection[str] = ()
    positions: Sequence[str] = ()
    renames: Mapping[str, str] = field(default_factory=dict)
    where: Mapping[str, Sequence[str]] = field(default_factory=dict)
    encoding: str | None = None

    def with_columns(self, columns: Sequence[str]) -> "Request":
        entries = [entry.partition("=") for entry in columns]
        names = {fold(name): name for name in self.fields} | {name: name for name in self.fields}
        positions = [name.strip() for name, equals, _ in entries if not equals]
        renames = {}
        for name, header in ((name, header) for name, equals, header in entries if equals):
            known = names.get(name, names.get(fold(name)))
            if known is None:
                hint = did_you_mean(name, self.fields, "write FIELD=HEADER, the model's name first")
                raise GramcError(f"--columns: the model has no field {shown(name)}", hint=hint)
            renames[known] = header.strip()
        return replace(self, positions=positions, renames=renames)

    def hits(self, row: Sequence[str]) -> int:
        """How many of the wanted names `row` holds."""
        wanted = {fold(self.renames.get(name, name)) for name in self.fields}
        return len((wanted - {""}).intersection(map(fold, row)))

    def type_of(self, header: str) -> Type | None:
        """The type of the field, if any, that a column of this name would fill."""
        wanted = {fold(self.renames.get(name, name)): kind for name, kind in self.fields.items()}
        return wanted.get(fold(header))

    def locate(self, source: str, header: Sequence[str]) -> dict[str, int]:
        """The position of each field. An exact name wins over one that is spelled otherwise."""
        found = {}
        for name in self.fields:
            wanted = self.renames.get(name, name)
            places = [index for index, text in enumerate(header) if text == wanted] or [
                index
                for index, text in enumerate(header)
                if fold(text) == fold(wanted) != "" and text not in self.fields
            ]
            if len(places) > 1:
                raise GramcError(f"{source} has {len(places)} columns named {shown(wanted)}")
            if places:
                found[name] = places[0]
            elif name not in self.optional or name in self.renames:
                raise self._missing(source, name, header)
        # A column of an optional type may be left out, but a slip must not pass for that.
        unused = [text for index, text in enumerate(header) if index not in found.values()]
        left_out = [
            name
            for name, kind in self.fields.items()
            if isinstance(kind, OptionalType) and name not in found
        ]
        for name in [n for n in left_out if did_you_mean(n, unused)] or left_out * (not found):
            raise self._missing(source, name, header)
        return found

    def _missing(self, source: str, name: str, header: Sequence[str]) -> GramcError:
        wanted = self.renames.get(name, name)
        listed = ", ".join(map(shown, header[:12])) + (", ..." if len(header) > 12 else "")
        unused = [text for text in header if text not in self.fields]
        hint = printable(did_you_mean(wanted, unused) + f" Choose one with --columns {name}=HEADER")
        if not self.hits(header):
            hint += f", or name them all in order, as in --columns {','.join(self.fields)}"
        return GramcError(
            f"{source} has no column {shown(wanted)}; it has {listed}", hint=hint.strip()
        )

    def frame(
        self,
        name: str,
        unit: str,
        numbers: Sequence[int],
        header: Sequence[str],
        column: Callable[[int], Sequence[object]],
    ) -> Frame:
        """The wanted columns, without the rows that are empty in every column."""
        check_size(name, len(numbers), MAX_ROWS, "rows")
        places = self.locate(name, header)
        cells = {key: column(index) for key, index in places.items()}
        kinds = [required(kind) for kind in self.fields.values() if kind is not None]
        void = ("", '""') if any(kind != STRING for kind in kinds) else ()
        empty: Sequence[int] = range(len(numbers))
        fetched = {index: cells[key] for key, index in places.items()}
        for index in range(len(header)):
            if empty:
                given = fetched.get(index) or column(index)
                empty = [row for row in empty if _is_void(plain(given[row]), void)]
        dropped = set(empty)
        for key, index in Request(dict.fromkeys(self.where)).locate(name, header).items():
            texts = enumerate(map(label, column(index)))
            dropped.update(row for row, text in texts if text not in self.where[key])
        if dropped:
            kept = sorted(set(range(len(numbers))) - dropped)
            numbers = [numbers[row] for row in kept]
            cells = {key: [given[row] for row in kept] for key, given in cells.items()}
        if not numbers:
            raise GramcError(f"{name} has no rows of data")
        return Frame(name, unit, numbers, cells, {key: header[i] for key, i in places.items()})


def _is_void(cell: object, void: Collection[str]) -> bool:
    return cell is None or (isinstance(cell, str) and cell in void)
