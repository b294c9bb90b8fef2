"""Whether a model's expression is a sum of terms with coefficients, for scouts to solve for.

It goes by the text alone. A wrong answer would mislead a search, and change no score.
"""

from collections.abc import Collection, Set
from dataclasses import replace

from gramc.compiler.check.scope import Checker
from gramc.compiler.contract.description import Grammar, Production
from gramc.compiler.syntax import declarations as d
from gramc.compiler.syntax import nodes as s


def with_linear_children(grammar: Grammar, checker: Checker, relative: Collection[int]) -> Grammar:
    """Marks each production's `linear` children, if every expression comes down to coefficients.

    Those are constants that may be of any size, whose nonterminals are `relative`.
    """
    declared = (p for each, _ in checker.declared.grammars.values() for p in each.productions)
    bodies = {p.span: p.body for p in declared if isinstance(p, d.Production)}
    kinds, productions = grammar.nonterminals, list(grammar.productions)

    def linear_children(production: Production, body: s.Node) -> tuple[int, ...]:
        children = production.children
        constants = {child.name for child in children if child.nonterminal in relative}
        trees = {child.name for child in children if kinds[child.nonterminal].is_grammar}
        names = _linear_in(body, constants, trees)
        mentions = sum(isinstance(node, s.Name) and node.text in names for node in s.walk(body))
        slots = (slot for slot, child in enumerate(children) if child.name in names)
        return tuple(slots) if mentions == len(names) else ()

    reached = [each.nonterminal for each in grammar.latents if not kinds[each.nonterminal].constant]
    if len(reached) != 1:
        return grammar
    for nonterminal in reached:
        for number, production in enumerate(productions):
            if production.nonterminal == nonterminal:
                body = bodies.get(production.span)
                if not (slots := linear_children(production, body) if body else ()):
                    return grammar
                productions[number] = replace(production, linear=slots)
                below = {production.children[slot].nonterminal for slot in slots}
                reached += below.difference(reached, relative)
    return replace(grammar, productions=tuple(productions))


def _linear_in(node: s.Node, constants: Set[str], trees: Set[str]) -> Set[str]:
    """A factor of each term of the sum, and a constant where there is a choice. Empty if none."""
    match node:
        case s.Name(text=name):
            return {name} & (constants | trees)
        case (
            s.Prefix(operator="-", operand=inner)
            | s.Block(statements=(inner,))
            | s.Binary(left=inner, operator="/")
        ):
            return _linear_in(inner, constants, trees)
        case s.Binary(operator="+" | "-" | "*"):
            left, right = (_linear_in(side, constants, trees) for side in (node.left, node.right))
            if node.operator == "*":
                return right if not left or (right and right <= constants) else left
            return left and right and left | right
    return set()
