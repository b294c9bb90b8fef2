"""Signatures, and terms as the flat symbols that `stdlib/terms.gram` reads."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

T = TypeVar("T")

VARIABLE, NUMERAL = 0, 1  # the first two operators of every signature
MOST_OPERATORS = 64  # a set of them is the bits of an Int
MOST_SYMBOLS = 4096  # in one term
LARGEST_NUMERAL = 2**40 - 1


@dataclass(frozen=True)
class Sort:
    """The type of a term. A name in lower case is a variable, and `a'1` is a copy of `a`."""

    name: str
    arguments: tuple["Sort", ...] = ()

    @property
    def is_variable(self) -> bool:
        return not self.name[0].isupper()

    def __str__(self) -> str:
        listed = ", ".join(map(str, self.arguments))
        return f"{self.name}<{listed}>" if listed else self.name.partition("'")[0]


ANY = Sort("a")


@dataclass(frozen=True)
class Operator:
    name: str
    arguments: tuple[Sort, ...] = ()
    result: Sort = ANY
    is_hidden: bool = False  # learned rules do not mention it, until other rules define it for them


@dataclass(frozen=True)
class Signature:
    """It declares the numerals `range(numerals)`, which have the sort of the operator `NUMERAL`.

    Some operators have a part to play because of their name and shape; each is None if absent.
    """

    name: str
    operators: tuple[Operator, ...]
    numerals: int = 0

    def __hash__(self) -> int:
        return hash(self.name)

    @functools.cached_property
    def numbers(self) -> dict[str, int]:
        return {o.name: number for number, o in enumerate(self.operators) if number > NUMERAL}

    def _shaped(self, name: str, arity: int) -> int | None:
        number = self.numbers.get(name)
        return number if number and len(self.operators[number].arguments) == arity else None

    @functools.cached_property
    def successor(self) -> int | None:
        """`succ` on the numerals' sort, whose values are then machine integers."""
        number, sort = self._shaped("succ", 1), self.operators[NUMERAL].result
        if not number or not self.numerals:
            return None
        operator = self.operators[number]
        return number if (operator.arguments, operator.result) == ((sort,), sort) else None

    @functools.cached_property
    def list_parts(self) -> tuple[int, int] | None:
        """`[]` and `cons`, whose terms are written in square brackets."""
        empty, cons = self._shaped("[]", 0), self._shaped("cons", 2)
        return (empty, cons) if empty and cons else None

    @functools.cached_property
    def choice_parts(self) -> tuple[int, int, int] | None:
        """`if`, `true` and `false`. Such an `if` rewrites only the branch that it takes."""
        choice, yes, no = self._shaped("if", 3), self._shaped("true", 0), self._shaped("false", 0)
        return (choice, yes, no) if choice and yes and no else None


class Term(NamedTuple):
    """`number` is a numeral's value, or a variable's place in the order of first occurrence."""

    operator: int
    number: int = 0
    arguments: tuple["Term", ...] = ()


@dataclass(frozen=True)
class RuleSpace:
    """The lists of rules whose left sides begin with one of the operators `heads`."""

    signature: Signature
    heads: tuple[int, ...]


def symbols_of(items: Sequence[tuple[int, int]], signature: Signature) -> list[int]:
    """From (operator, number) in prefix order. The size of each subterm is above those two."""
    symbols: list[int] = []
    sizes: list[int] = []
    for operator, number in reversed(items):
        sizes.append(1 + sum(sizes.pop() for _ in signature.operators[operator].arguments))
        symbols.append(operator | number << 8 | sizes[-1] << 48)
    return symbols[::-1]


def fold(
    symbols: Sequence[int], signature: Signature, make: Callable[[int, int, tuple[T, ...]], T]
) -> list[T]:
    """`make(operator, number, arguments)` of each whole term, from the leaves up."""
    stack: list[T] = []
    for symbol in reversed(symbols):
        arguments = tuple(stack.pop() for _ in signature.operators[symbol & 255].arguments)
        stack.append(make(symbol & 255, symbol >> 8 & LARGEST_NUMERAL, arguments))
    return stack[::-1]
