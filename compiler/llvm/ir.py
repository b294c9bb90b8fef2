"""A thin layer over the text of LLVM IR: types, values, and a function that is being written.

Writing text directly is several times quicker than building llvmlite's objects to print them.
"""

import functools
import struct
from typing import NamedTuple

from gramc.compiler.contract.layout import layout_of, parts_of
from gramc.compiler.contract.types import (
    BOOL,
    REAL,
    ROW,
    VECTOR,
    VECTOR_WIDTH,
    PointerType,
    TreeType,
    Type,
)


class Value(NamedTuple):
    type: str
    text: str

    def __str__(self) -> str:
        return f"{self.type} {self.text}"


@functools.cache
def type_of(kind: Type) -> str:
    parts = parts_of(kind)
    if parts is not None:
        return "{" + ", ".join(map(type_of, parts)) + "}"
    if kind == ROW or isinstance(kind, PointerType | TreeType):
        return "ptr"
    if kind == VECTOR:
        return f"<{VECTOR_WIDTH} x double>"
    return "i1" if kind == BOOL else "double" if kind == REAL else f"i{8 * layout_of(kind).size}"


def constant(kind: Type, number: float | None) -> Value:
    if number is None:
        return Value(type_of(kind), "zeroinitializer")
    if kind == REAL:
        return Value("double", "0x" + struct.pack(">d", number).hex())
    return Value(type_of(kind), str(int(number)))


class Body:
    """The blocks of one function. After a terminator comes a block that nothing reaches."""

    def __init__(self) -> None:
        self._slots: list[str] = []
        self._lines: list[str] = []
        self._count = 0
        self.block = "entry"

    def label(self) -> str:
        self._count += 1
        return f"b{self._count}"

    def value(self, kind: str, instruction: str) -> Value:
        self._count += 1
        self._lines.append(f"  %v{self._count} = {instruction}")
        return Value(kind, f"%v{self._count}")

    def do(self, instruction: str) -> None:
        self._lines.append(f"  {instruction}")

    def slot(self, kind: str) -> Value:
        """Stack memory. It is made in the entry block, so that a loop does not grow the stack."""
        self._count += 1
        self._slots.append(f"  %v{self._count} = alloca {kind}")
        return Value("ptr", f"%v{self._count}")

    def load(self, kind: str, address: Value) -> Value:
        """A Bool is read and written as a byte: LLVM does not vectorise loops over `i1`."""
        if kind == "i1":
            return self.value(kind, f"trunc {self.load('i8', address)} to i1")
        return self.value(kind, f"load {kind}, {address}")

    def store(self, value: Value, address: Value) -> None:
        if value.type == "i1":
            value = self.value("i8", f"zext {value} to i8")
        self.do(f"store {value}, {address}")

    def pack(self, kind: str, parts: list[Value]) -> Value:
        whole = Value(kind, "poison" if parts else "zeroinitializer")
        for index, part in enumerate(parts):
            whole = self.value(kind, f"insertvalue {whole}, {part}, {index}")
        return whole

    def part(self, kind: str, whole: Value, index: int) -> Value:
        return self.value(kind, f"extractvalue {whole}, {index}")

    def end(self, terminator: str, following: str | None = None) -> None:
        """Close this block, and open the next."""
        self.do(terminator)
        self.block = following or self.label()
        self._lines.append(f"{self.block}:")

    def jump(self, target: str, following: str | None = None) -> None:
        self.end(f"br label %{target}", following)

    def branch(self, condition: Value, yes: str, no: str, following: str) -> None:
        self.end(f"br {condition}, label %{yes}, label %{no}", following)

    def join(self, kind: str, arrivals: list[tuple[Value, str]]) -> Value:
        """The value that came from whichever of these blocks led here."""
        if kind == "{}":
            return Value(kind, "zeroinitializer")
        sources = ", ".join(f"[{value.text}, %{block}]" for value, block in arrivals)
        return self.value(kind, f"phi {kind} {sources}")

    def text(self) -> str:
        return "\n".join(["entry:", *self._slots, *self._lines, "  unreachable"])
