"""Which moves a grammar has at each production, and how often each is tried."""

import itertools
from collections import Counter
from collections.abc import Hashable, Mapping

from gramc.compiler.contract.description import Grammar, Production
from gramc.compiler.contract.types import INT, REAL

JUMP = "jump"

_RULE_MOVES = {
    "add_rule": 2,
    "delete_rule": 1,
    "wrap_term": 6,
    "unwrap_term": 1,
    "add_example": 0.1,
    "drop_example": 0.1,
    "generalise": 0.3,
    "specialise": 0.5,
    "split_rule": 2,
    "join_rules": 3,
    "reorder": 0.5,
    "redraw_term": 6,
}

MOVE_WEIGHTS: Mapping[str, float] = {
    "regenerate": 4,
    "wrap": 3,
    "unwrap": 3,
    "relabel": 1.5,
    "swap": 0.5,
    "walk": 12,
    **_RULE_MOVES,
    JUMP: 0.05,
}
"""Among the moves that apply where a proposal lands. `JUMP` lands nowhere: see `jump_chance`."""

_PAIRS = (
    ("wrap", "unwrap"),
    ("add_rule", "delete_rule"),
    ("wrap_term", "unwrap_term"),
    ("add_example", "drop_example"),
    ("generalise", "specialise"),
    ("split_rule", "join_rules"),
)

INVERSES: Mapping[str, str] = {a: b for pair in _PAIRS for a, b in (pair, pair[::-1])}
"""The moves that another move undoes, and that are never accepted without it."""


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
        list(_RULE_MOVES)
        if grammar.nonterminals[production.nonterminal].rules
        else [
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
    return [name for name in MOVE_WEIGHTS if name in used or (used and name == JUMP)]


def jump_chance(weights: Mapping[str, float]) -> float:
    """Its weight stands beside 1 for all the other moves together."""
    weight = weights.get(JUMP, 0.0)
    return weight and weight / (weight + any(name != JUMP for name in weights))


def reversible_sets(grammar: Grammar) -> list[dict[str, float]]:
    """Each move with its inverse, and their weights: the least that makes a valid chain."""
    names = move_names(grammar)
    sets = (tuple(n for n in names if n in (name, INVERSES.get(name))) for name in names)
    return [{name: MOVE_WEIGHTS[name] for name in group} for group in dict.fromkeys(sets)]
