"""Which moves a grammar has at each production, and how often each is tried."""

import itertools
from collections import Counter
from collections.abc import Hashable, Mapping

from gramc.compiler.description import Grammar, Production
from gramc.compiler.types import INT, REAL

MOVE_WEIGHTS: Mapping[str, float] = {
    "regenerate": 4,
    "wrap": 3,
    "unwrap": 3,
    "relabel": 1.5,
    "swap": 0.5,
    "walk": 12,
}
"""Among the moves that apply where a proposal lands."""


def own_slots(production: Production) -> list[int]:
    """The children that can stand where their parent does."""
    children = enumerate(production.children)
    return [slot for slot, child in children if child.nonterminal == production.nonterminal]


def swappable_pairs(production: Production) -> list[tuple[int, int]]:
    places = [(child.nonterminal, sorted(child.binds)) for child in production.children]
    pairs = itertools.combinations(range(len(places)), 2)
    return [(first, second) for first, second in pairs if places[first] == places[second]]


def outline(production: Production) -> Hashable:
    """Equal for productions that can take each other's place and keep the children."""
    children = tuple(
        (child.nonterminal, tuple(sorted(child.binds))) for child in production.children
    )
    return production.nonterminal, children


def applicable_moves(grammar: Grammar) -> list[list[str]]:
    """For each production, the moves that can change a node of it."""
    outlines = Counter(map(outline, grammar.productions))
    wrappable = {
        production.nonterminal for production in grammar.productions if own_slots(production)
    }
    return [
        [
            name
            for name, applies in {
                "regenerate": True,
                "wrap": production.nonterminal in wrappable,
                "unwrap": own_slots(production),
                "relabel": production.children and outlines[outline(production)] > 1,
                "swap": swappable_pairs(production),
                "walk": grammar.nonterminals[production.nonterminal].constant in (INT, REAL),
            }.items()
            if applies
        ]
        for production in grammar.productions
    ]


def move_names(grammar: Grammar) -> list[str]:
    used = {name for names in applicable_moves(grammar) for name in names}
    return [name for name in MOVE_WEIGHTS if name in used]
