"""Signatures, and terms as the flat symbols that `stdlib/terms.gram` reads."""

import functools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

VARIABLE, NUMERAL = 0, 1  # the first two operators of every signature
MOST_OPERATORS = 64  # a set of them is the bits of an Int
MOST_SYMBOLS = 4096  # in one term
LARGEST_NUMERAL = 2**40 - 1


class Sort(NamedTuple):
    """The type of a term. A name that begins in lower case, or with `'`, is a variable."""

    name: str
    arguments: tuple["Sort", ...] = ()

    @property
    def is_variable(self) -> bool:
        return not self.name[0].isupper()

    def __str__(self) -> str:
        listed = ", ".join(map(str, self.arguments))
        return f"{self.name}<{listed}>" if listed else self.name.partition("'")[0] or "a"


ANY = Sort("a")


class Operator(NamedTuple):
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
        fits = number and self.numerals and self.operators[number][1:3] == ((sort,), sort)
        return number if fits else None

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


Rule = tuple[Term, Term]


@dataclass(frozen=True)
class RuleSpace:
    """The lists of rules whose left sides begin with one of the operators `heads`."""

    signature: Signature
    heads: tuple[int, ...]


def subterms(term: Term) -> Iterator[Term]:
    """In prefix order."""
    pending = [term]
    while pending:
        yield (item := pending.pop())
        pending += reversed(item.arguments)


def symbols_of(terms: Iterable[Term]) -> list[int]:
    """A symbol has the operator in 8 bits, the number in 40, and then the size of its subterm."""
    symbols: list[int] = []
    sizes: list[int] = []
    for item in reversed([inner for term in terms for inner in subterms(term)]):
        sizes.append(1 + sum(sizes.pop() for _ in item.arguments))
        symbols.append(item.operator | item.number << 8 | sizes[-1] << 48)
    return symbols[::-1]


def terms_of(symbols: Sequence[int], signature: Signature) -> list[Term]:
    stack: list[Term] = []
    for symbol in reversed(symbols):
        operator = symbol & 255
        arguments = tuple(stack.pop() for _ in signature.operators[operator].arguments)
        stack.append(Term(operator, symbol >> 8 & LARGEST_NUMERAL, arguments))
    return stack[::-1]
