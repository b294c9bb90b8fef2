"""The chances of each size of expression, which `sized.gram` draws by."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from gramc.compiler.contract.description import Grammar

MOST_SIZE = 24  # productions


def size_tables(
    grammar: Grammar, chances: Sequence[float], limit: int
) -> list[NDArray[np.float64]]:
    """By production, slot and size: the chance for the children from that slot on, together.

    Every kind of variable is taken to be in scope. A constant or a list of rules has size 0.
    """
    count = min(limit, MOST_SIZE) + 1
    sizes = np.zeros((len(grammar.nonterminals), count))
    sizes[:, 0] = [not nonterminal.is_grammar for nonterminal in grammar.nonterminals]
    children = [np.zeros((len(p.children) + 1, count)) for p in grammar.productions]
    for tails in children:
        tails[-1, 0] = 1
    for size in range(count - 1):
        for production, chance, tails in zip(grammar.productions, chances, children, strict=True):
            for slot, child in reversed(list(enumerate(production.children))):
                tails[slot, size] = sizes[child.nonterminal, : size + 1] @ tails[slot + 1, size::-1]
            if grammar.nonterminals[production.nonterminal].is_grammar:
                sizes[production.nonterminal, size + 1] += chance * tails[0, size]
    return children
