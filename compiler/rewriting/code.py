"""Background rules as source text for native functions, one for each operator.

They give what `stdlib/rewriting.gram` would give by reading the same rules, only sooner.
"""

from collections.abc import Iterator, Sequence

from gramc.compiler.contract.signatures import VARIABLE, Signature, Term, fold

_LARGEST_SIDE = 40


def is_compiled(sides: Sequence[Sequence[int]]) -> bool:
    """Rules that share a left side flip coins, and large ones gain nothing: both are left be."""
    lefts = [tuple(left) for left in sides[::2]]
    return len(set(lefts)) == len(lefts) and 0 < max(map(len, sides), default=0) <= _LARGEST_SIDE


class BlockWriter:
    """The function of operator n is named `prefix` and then n."""

    def __init__(self, prefix: str, signature: Signature, rules: Sequence[int]) -> None:
        self._prefix, self._signature = prefix, signature
        terms = fold(rules, signature, Term)
        self._rules: dict[int, list[tuple[Term, Term]]] = {}
        for left, right in zip(terms[::2], terms[1::2], strict=True):
            self._rules.setdefault(left.operator, []).append((left, right))

    def dispatch(self) -> Iterator[str]:
        """Statements that return the normal form of `value`, if its operator has rules."""
        for operator, rules in self._rules.items():
            arguments = [f"_argument(value, {at})" for at in range(len(rules[0][0].arguments))]
            call = self._call(operator, arguments)
            yield f"if _operator(value) == {operator} {{ return {call} }}"

    def functions(self) -> Iterator[str]:
        for operator, rules in self._rules.items():
            slots = range(len(rules[0][0].arguments))
            parameters = ", ".join(f"given{slot}: Int" for slot in slots)
            yield f"unsafe fn {self._prefix}{operator}({parameters}) -> Int {{"
            yield from (f"  var a{slot} = given{slot}" for slot in slots)
            yield "  while true {\n    _descend()"
            yield from (f"    {self._rule(*rule)}" for rule in rules)
            yield f"    return {_built(operator, [f'a{slot}' for slot in slots])}\n  }}\n}}"

    def _rule(self, left: Term, right: Term) -> str:
        bound: list[str] = []
        tests = [
            test
            for slot, pattern in enumerate(left.arguments)
            for test in self._tests(pattern, f"a{slot}", bound)
        ]
        statements = [f"let v{number} = {value}" for number, value in enumerate(bound)]
        if right.operator == left.operator:
            values = map(self._value, right.arguments)
            statements += [*(f"a{slot} = {value}" for slot, value in enumerate(values)), "continue"]
        else:
            statements.append(f"return {self._value(right)}")
        return f"if {' && '.join(tests) or 'true'} {{ {'; '.join(statements)} }}"

    def _tests(self, pattern: Term, value: str, bound: list[str]) -> Iterator[str]:
        operator, number, arguments = pattern
        if operator == VARIABLE and number == len(bound):
            bound.append(value)
        elif operator == VARIABLE:
            yield f"_same({bound[number]}, {value})"
        elif operator == self._signature.successor:
            yield f"_is_successor({value}, {operator})"
            yield from self._tests(arguments[0], f"_predecessor({value})", bound)
        elif not arguments:
            yield f"{value} == {operator | number << 8}"
        else:
            yield f"_operator({value}) == {operator}"
            for slot, argument in enumerate(arguments):
                yield from self._tests(argument, f"_argument({value}, {slot})", bound)

    def _value(self, term: Term) -> str:
        operator, number, _ = term
        parts, choice = list(map(self._value, term.arguments)), self._signature.choice_parts
        if operator == VARIABLE:
            return f"v{number}"
        if operator in self._rules:
            return self._call(operator, parts)
        if operator == self._signature.successor:
            return f"_successor_of({parts[0]}, {operator})"
        if choice and operator == choice[0]:
            numbers = ", ".join(map(str, choice))
            return f"_branch({parts[0]}, {numbers}, || {parts[1]}, || {parts[2]})"
        return _built(operator | number << 8, parts)

    def _call(self, operator: int, arguments: Sequence[str]) -> str:
        return f"{self._prefix}{operator}({', '.join(arguments)})"


def _built(operator: int, arguments: Sequence[str]) -> str:
    if not arguments:
        return str(operator)
    return f"_compound({operator}, _keep(({', '.join(arguments)})), {len(arguments)})"
