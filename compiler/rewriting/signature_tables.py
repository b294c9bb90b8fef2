"""Signatures and rules as source text for the constant tables of `stdlib/terms.gram`."""

import json
from collections.abc import Iterable, Iterator, Sequence

from gramc.compiler.contract.signatures import (
    NUMERAL,
    VARIABLE,
    Operator,
    RuleSpace,
    Signature,
    Sort,
    symbols_of,
)
from gramc.compiler.rewriting.code import is_compiled


def bits(operators: Iterable[int]) -> int:
    return sum(1 << operator for operator in set(operators))


def sides_of(rules: Sequence[int]) -> Iterator[Sequence[int]]:
    start = 0
    while start < len(rules):
        yield rules[start : (start := start + (rules[start] >> 48))]


def heads_of(rules: Sequence[int]) -> set[int]:
    return {left[0] & 255 for left in list(sides_of(rules))[::2]}


def sort_arities(signature: Signature) -> dict[str, int]:
    wholes = (whole for o in signature.operators for whole in (o.result, *o.arguments))
    sorts = (sort for whole in wholes for sort in _parts(whole))
    return {sort.name: len(sort.arguments) for sort in sorts if not sort.is_variable}


def signature_table(signature: Signature, blocks: Sequence[Sequence[int]]) -> str:
    operators, arities = signature.operators, sort_arities(signature)
    present = range(NUMERAL if signature.numerals else NUMERAL + 1, len(operators))

    def giving(name: str) -> str:
        results = ((number, operators[number].result) for number in present)
        return hex(bits(n for n, sort in results if sort.is_variable or sort.name == name))

    choice, yes, no = signature.choice_parts or (-1, -1, -1)
    defined = {choice}.union(*map(heads_of, blocks))
    fields = (
        json.dumps(signature.name),
        _listed(_operator_entry(operator, list(arities)) for operator in operators),
        _listed(map(json.dumps, arities)),
        _listed(arities.values()),
        _listed(map(giving, arities)),
        hex(bits(number for number in present if not operators[number].is_hidden)),
        hex(bits(number for number in present if not operators[number].arguments)),
        hex(bits(number for number in present if number not in defined)),
        *(signature.numerals, signature.successor or -1, choice, yes, no),
        _listed(_block_entry(number, rules) for number, rules in enumerate([[], *blocks])),
    )
    return f"_Signature({', '.join(map(str, fields))})"


def _operator_entry(operator: Operator, names: list[str]) -> str:
    parts = [s for whole in (operator.result, *operator.arguments[::-1]) for s in _parts(whole)]
    variables = list(dict.fromkeys(sort.name for sort in parts if sort.is_variable))
    code = (-1 - variables.index(s.name) if s.is_variable else names.index(s.name) for s in parts)
    return f"_Operator({len(operator.arguments)}, {len(variables)}, {_listed(code)})"


def _block_entry(number: int, rules: Sequence[int]) -> str:
    sides = list(sides_of(rules))
    marked = [
        symbol | (number << 8) * (at == 0 and side % 2 == 0)
        for side, symbols in enumerate(sides)
        for at, symbol in enumerate(symbols)
    ]
    used = bits(symbol & 255 for right in sides[1::2] for symbol in right)
    has_code = str(is_compiled(sides)).lower()
    return f"_Block({_listed(marked)}, {hex(bits(heads_of(rules)))}, {hex(used)}, {has_code})"


def splits_table(space: RuleSpace, defined: set[int]) -> str:
    """For each argument of each head, its constants paired with its recursive constructors."""
    signature, entries = space.signature, []
    constructors = [
        (number, operator)
        for number, operator in enumerate(signature.operators)
        if number != VARIABLE and number not in {*defined, *space.heads} and not operator.is_hidden
    ]

    def call(head: int, slot: int, inner: list[tuple[int, int]], later: int) -> str:
        """The head on variables, but for one argument. Those after it start at `later`."""
        after = range(later, later + len(signature.operators[head].arguments) - slot - 1)
        items = [(head, 0), *_variables(range(slot)), *inner, *_variables(after)]
        return _listed(symbols_of(items, signature))

    for head in space.heads:
        for slot, sort in enumerate(signature.operators[head].arguments):
            fitting = [(n, o) for n, o in constructors if o.result.name == sort.name]
            for base in (number for number, operator in fitting if not operator.arguments):
                for number, operator in fitting:
                    later = slot + len(operator.arguments)
                    pattern = [(number, 0), *_variables(range(slot, later))]
                    entries += [
                        f"_Split({call(head, slot, [(base, 0)], slot)}, "
                        f"{call(head, slot, pattern, later)}, "
                        f"{call(head, slot, _variables([slot + at]), later)})"
                        for at, part in enumerate(operator.arguments)
                        if part == operator.result
                    ]
    return _listed(entries)


def _variables(numbers: Iterable[int]) -> list[tuple[int, int]]:
    return [(VARIABLE, number) for number in numbers]


def _parts(sort: Sort) -> Iterator[Sort]:
    yield sort
    for argument in sort.arguments:
        yield from _parts(argument)


def _listed(items: Iterable[object]) -> str:
    return f"[{', '.join(map(str, items))}]"
