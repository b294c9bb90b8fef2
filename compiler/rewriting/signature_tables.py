"""Signatures and rules as the constant tables of `stdlib/terms.gram`."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from gramc.compiler.contract.signatures import (
    NUMERAL,
    VARIABLE,
    Operator,
    RuleSpace,
    Signature,
    Sort,
    symbols_of,
)
from gramc.compiler.rewriting.node_builder import NodeBuilder
from gramc.compiler.syntax import nodes as s

_LARGEST_COMPILED_SIDE = 40


class Block(NamedTuple):
    """One `rules` declaration."""

    name: s.Name
    symbols: list[int]

    def sides(self) -> Iterator[tuple[int, ...]]:
        start = 0
        while start < len(self.symbols):
            yield tuple(self.symbols[start : (start := start + (self.symbols[start] >> 48))])

    @property
    def heads(self) -> set[int]:
        return {left[0] & 255 for left in list(self.sides())[::2]}

    @property
    def is_compiled(self) -> bool:
        """Rules that share a left side flip coins, and large ones gain nothing from being code."""
        sides = list(self.sides())
        is_small = 0 < max(map(len, sides), default=0) <= _LARGEST_COMPILED_SIDE
        return is_small and len(set(sides[::2])) == len(sides[::2])


def bits(operators: Iterable[int]) -> int:
    """A set of operators as an Int, whose last bit is its sign."""
    return sum(-(2**63) if operator == 63 else 1 << operator for operator in set(operators))


def sort_arities(signature: Signature) -> dict[str, int]:
    wholes = (whole for o in signature.operators for whole in (o.result, *o.arguments))
    sorts = (sort for whole in wholes for sort in _parts(whole))
    return {sort.name: len(sort.arguments) for sort in sorts if not sort.is_variable}


def signature_table(build: NodeBuilder, signature: Signature, blocks: Sequence[Block]) -> s.Node:
    operators, arities = signature.operators, sort_arities(signature)
    present = range(NUMERAL if signature.numerals else NUMERAL + 1, len(operators))

    def giving(name: str) -> int:
        results = ((number, operators[number].result) for number in present)
        return bits(n for n, sort in results if sort.is_variable or sort.name == name)

    choice, yes, no = signature.choice_parts or (-1, -1, -1)
    defined = {choice}.union(*(block.heads for block in blocks))
    no_rules = Block(build.name("no_rules"), [])
    return build.call(
        "_Signature",
        name=signature.name,
        operators=[_operator_entry(build, operator, list(arities)) for operator in operators],
        sort_names=list(arities),
        sort_arities=list(arities.values()),
        results=list(map(giving, arities)),
        visible=bits(number for number in present if not operators[number].is_hidden),
        leaves=bits(number for number in present if not operators[number].arguments),
        constructors=bits(number for number in present if number not in defined),
        numerals=signature.numerals,
        successor=signature.successor or -1,
        choice=choice,
        yes=yes,
        no=no,
        blocks=[_block_entry(build, *pair) for pair in enumerate([no_rules, *blocks])],
    )


def _operator_entry(build: NodeBuilder, operator: Operator, names: list[str]) -> s.Node:
    parts = [p for whole in (operator.result, *operator.arguments[::-1]) for p in _parts(whole)]
    variables = list(dict.fromkeys(sort.name for sort in parts if sort.is_variable))
    code = [-1 - variables.index(p.name) if p.is_variable else names.index(p.name) for p in parts]
    return build.call("_Operator", len(operator.arguments), len(variables), code)


def _block_entry(build: NodeBuilder, number: int, block: Block) -> s.Node:
    sides = list(block.sides())
    marked = [
        symbol | (number << 8) * (at == 0 and side % 2 == 0)
        for side, symbols in enumerate(sides)
        for at, symbol in enumerate(symbols)
    ]
    used = bits(symbol & 255 for right in sides[1::2] for symbol in right)
    return build.call("_Block", marked, bits(block.heads), used, block.is_compiled)


def splits_table(build: NodeBuilder, space: RuleSpace, blocks: Iterable[Block]) -> s.Node:
    """For each argument of each head, its constants paired with its recursive constructors."""
    signature, entries = space.signature, []
    defined = set(space.heads).union(*(block.heads for block in blocks))
    constructors = [
        (number, operator)
        for number, operator in enumerate(signature.operators)
        if number != VARIABLE and number not in defined and not operator.is_hidden
    ]

    def call(head: int, slot: int, inner: list[tuple[int, int]], later: int) -> list[int]:
        """The head on variables, but for one argument. Those after it start at `later`."""
        after = range(later, later + len(signature.operators[head].arguments) - slot - 1)
        items = [(head, 0), *_variables(range(slot)), *inner, *_variables(after)]
        return symbols_of(items, signature)

    for head in space.heads:
        for slot, sort in enumerate(signature.operators[head].arguments):
            fitting = [(n, o) for n, o in constructors if o.result.name == sort.name]
            for base in (number for number, operator in fitting if not operator.arguments):
                for number, operator in fitting:
                    later = slot + len(operator.arguments)
                    pattern = [(number, 0), *_variables(range(slot, later))]
                    left = call(head, slot, [(base, 0)], slot), call(head, slot, pattern, later)
                    entries += [
                        build.call(
                            "_Split", *left, call(head, slot, _variables([slot + at]), later)
                        )
                        for at, part in enumerate(operator.arguments)
                        if part == operator.result
                    ]
    return build.node(entries)


def _variables(numbers: Iterable[int]) -> list[tuple[int, int]]:
    return [(VARIABLE, number) for number in numbers]


def _parts(sort: Sort) -> Iterator[Sort]:
    yield sort
    for argument in sort.arguments:
        yield from _parts(argument)
