"""A block of rules as native functions, one for each operator that it defines.

They give what `stdlib/rewriting.gram` would give by reading the same rules, only sooner.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from gramc.compiler.contract.signatures import VARIABLE, Signature, Term, fold
from gramc.compiler.rewriting.node_builder import NodeBuilder
from gramc.compiler.syntax import declarations as d
from gramc.compiler.syntax import nodes as s


class CompiledRules(NodeBuilder):
    def __init__(self, name: s.Name, signature: Signature, symbols: Sequence[int]) -> None:
        super().__init__(name.span)
        self._name, self._signature = name.text, signature
        terms = fold(symbols, signature, Term)
        self._rules: dict[int, list[tuple[Term, Term]]] = {}
        for left, right in zip(terms[::2], terms[1::2], strict=True):
            self._rules.setdefault(left.operator, []).append((left, right))

    def dispatch(self, value: s.Node) -> Iterator[s.Node]:
        """Statements that return the normal form of `value`, if its operator has rules."""
        for operator in self._rules:
            slots = range(len(self._signature.operators[operator].arguments))
            arguments = (self.call("_argument", value, slot) for slot in slots)
            result = s.Return(self.span, self.call(self._function_of(operator), *arguments))
            yield self.when([self.equals(self.call("_operator", value), operator)], result)

    def functions(self) -> Iterator[d.Function]:
        """Each tries its rules in turn. One that leads to the same operator goes round a loop."""
        span = self.span
        for operator, rules in self._rules.items():
            slots = [self.name(f"a{slot}") for slot in range(len(rules[0][0].arguments))]
            tries = (self._rule(left, right, slots) for left, right in rules)
            stuck = s.Return(span, self._built(operator, slots))
            loop = s.While(
                span, self.node(True), s.Block(span, (self.call("_descend"), *tries, stuck))
            )
            parameters = {slot.text: "Int" for slot in slots}
            variables = (
                s.Let(span, self.name("var"), self.name(each), None, self.name(each))
                for each in parameters
            )
            function = self.function(
                self._function_of(operator), parameters, "Int", *variables, loop
            )
            yield replace(function, unsafe=True)  # `_descend` is all the fuel that a round spends

    def _function_of(self, operator: int) -> str:
        return f"_{self._name} {operator}"  # with a space, it hides no name of the library's

    def _rule(self, left: Term, right: Term, slots: Sequence[s.Name]) -> s.Node:
        span = self.span
        bound: list[s.Node] = []
        pairs = zip(left.arguments, slots, strict=True)
        tests = [test for pattern, slot in pairs for test in self._tests(pattern, slot, bound)]
        lets = (
            s.Let(span, self.name("let"), self._value(Term(VARIABLE, number)), None, value)
            for number, value in enumerate(bound)
        )
        if right.operator != left.operator:
            return self.when(tests, *lets, s.Return(span, self._value(right)))
        values = zip(slots, map(self._value, right.arguments), strict=True)
        updates = (s.Assign(span, slot, "", value) for slot, value in values)
        return self.when(tests, *lets, *updates, s.Jump(span, self.name("continue")))

    def _tests(self, pattern: Term, value: s.Node, bound: list[s.Node]) -> Iterator[s.Node]:
        operator, number, arguments = pattern
        if operator == VARIABLE and number == len(bound):
            bound.append(value)
        elif operator == VARIABLE:
            yield self.call("_same", bound[number], value)
        elif operator == self._signature.successor:
            yield self.call("_is_successor", value, operator)
            yield from self._tests(arguments[0], self.call("_predecessor", value), bound)
        elif not arguments:
            yield self.equals(value, operator | number << 8)
        else:
            yield self.equals(self.call("_operator", value), operator)
            for slot, argument in enumerate(arguments):
                yield from self._tests(argument, self.call("_argument", value, slot), bound)

    def _value(self, term: Term) -> s.Node:
        operator, number, _ = term
        parts, choice = list(map(self._value, term.arguments)), self._signature.choice_parts
        if operator == VARIABLE:
            return self.name(f"v{number}")
        if operator in self._rules:
            return self.call(self._function_of(operator), *parts)
        if operator == self._signature.successor:
            return self.call("_successor_of", parts[0], operator)
        if choice and operator == choice[0]:
            branches = (s.Lambda(self.span, (), part) for part in parts[1:])
            return self.call("_branch", parts[0], *choice, *branches)
        return self._built(operator | number << 8, parts)

    def _built(self, operator: int, arguments: Sequence[s.Node]) -> s.Node:
        if not arguments:
            return self.node(operator)
        return self.call(
            "_compound", operator, self.call("_keep", tuple(arguments)), len(arguments)
        )
