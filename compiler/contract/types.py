"""The types of the language. Each docstring gives the Python value that stands for one.

Declared types are nominal: `module` tells apart two of one name, and is empty for the main file.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

from gramc.compiler.contract.signatures import Signature, Sort


@dataclass(frozen=True)
class Primitive:
    """`int`, `float`, `bool`, or a `str` of one character."""

    name: str

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class EnumType:
    """The variant's name, a `str`."""

    name: str
    variants: tuple[str, ...]
    module: str = ""

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class KeyType:
    """A row of the side table `table`: the text of its key, a `str`."""

    name: str
    table: str

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class ListType:
    """A `tuple` of elements; a `str` for `STRING`."""

    element: "Type"

    def __str__(self) -> str:
        return "String" if self.element == CHAR else f"List<{self.element}>"


@dataclass(frozen=True)
class SetType:
    """A `frozenset` of enum variants, table keys, or integers in `range(SET_CAPACITY)`."""

    element: "Type"

    def __str__(self) -> str:
        return f"Set<{self.element}>"


@dataclass(frozen=True)
class TupleType:
    """A `tuple`."""

    items: tuple["Type", ...]

    def __str__(self) -> str:
        return f"({', '.join(map(str, self.items))})"


@dataclass(frozen=True)
class OptionalType:
    """`None`, or the value."""

    inner: "Type"

    def __str__(self) -> str:
        return f"{self.inner}?"


@dataclass(frozen=True)
class RecordType:
    """A `tuple` of the fields in order; a `datetime.datetime` for `DATE`."""

    name: str
    fields: tuple[tuple[str, "Type"], ...]
    module: str = ""

    def __hash__(self) -> int:
        return hash(self.name)

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class TermType(RecordType):
    """A term of a signature: a `tuple` of one `tuple`, its symbols (see `signatures.py`).

    The `sort` binds the cells of a file, and not the model's code. None leaves them unchecked.
    """

    signature: Signature = field(default=Signature("", ()))
    sort: Sort | None = field(default=None, compare=False)

    __hash__ = RecordType.__hash__


@dataclass(frozen=True)
class KeyedType(RecordType):
    """`Real for Input`: a sealed list with an item for each key, so that no read of it can fail.

    Only a row's field makes one, and the runtime knows that field as the list.
    """

    key: KeyType = field(kw_only=True)

    __hash__ = RecordType.__hash__

    @property
    def items(self) -> "Type":
        return self.fields[0][1]


@dataclass(frozen=True)
class TreeType:
    """An expression of a grammar. It never appears in data."""

    name: str
    arguments: tuple["Type", ...] = ()

    def __str__(self) -> str:
        listed = ", ".join(map(str, self.arguments))
        return f"{self.name}<{listed}>" if listed else self.name


@dataclass(frozen=True)
class ClosureType:
    """One function value, told from all others by `identity`. It never appears in data."""

    identity: int
    captures: tuple[tuple[str, "Type"], ...]

    def __str__(self) -> str:
        return "a function"


@dataclass(frozen=True)
class PointerType:
    """A raw address, for trusted modules only."""

    target: "Type"

    def __str__(self) -> str:
        return f"Pointer<{self.target}>"


Type = (
    Primitive
    | EnumType
    | KeyType
    | ListType
    | SetType
    | TupleType
    | OptionalType
    | RecordType
    | TreeType
    | ClosureType
    | PointerType
)

INT = Primitive("Int")
REAL = Primitive("Real")
BOOL = Primitive("Bool")
CHAR = Primitive("Char")
ROW = Primitive("Row")
NEVER = Primitive("Never")  # the type of `fail`, and of the elements of `[]`
UINT16 = Primitive("UInt16")  # the narrow integers are storage only: they are read as Int
UINT32 = Primitive("UInt32")
VECTOR = Primitive("Vector")  # `VECTOR_WIDTH` Reals in registers, for the library's own loops
UNIT = TupleType(())
STRING = ListType(CHAR)
DATE = RecordType("Date", (("days", REAL),), "core")  # days since 1970-01-01
SIMPLE = (INT, REAL, BOOL, CHAR)
CONTAINERS = (ListType, SetType, OptionalType, TupleType)

SET_CAPACITY = 128
VECTOR_WIDTH = 8

Value = object
"""A Python value of some `Type`. All are hashable."""


def types_within(kind: Type) -> Iterator[Type]:
    """The type, and those of all the values that one of its values holds."""
    yield kind
    match kind:
        case ListType(inner) | SetType(inner) | OptionalType(inner):
            yield from types_within(inner)
        case TupleType(items):
            yield from (part for item in items for part in types_within(item))
        case RecordType(fields=fields):
            yield from (part for _, item in fields for part in types_within(item))


def is_data(kind: Type) -> bool:
    """Whether a Python value, and so a cell of a file, can stand for the type."""
    allowed = (*CONTAINERS, RecordType, EnumType, KeyType)
    return all(
        (isinstance(part, allowed) and not isinstance(part, KeyedType)) or part in SIMPLE
        for part in types_within(kind)
    )
