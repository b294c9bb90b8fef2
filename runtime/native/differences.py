"""The respects in which pairs of hypotheses differ, for whole populations at once."""

import numpy as np
from numpy.typing import NDArray

from gramc.compiler.description import Grammar
from gramc.compiler.types import INT, REAL
from gramc.runtime.native.population import NativePopulation
from gramc.runtime.weights import Reals

_PRODUCTION_BITS = 0xFFFF  # of a node's first word; its second is its value


def differences(
    grammar: Grammar, before: NativePopulation, after: NativePopulation, which: NDArray[np.intp]
) -> dict[str, Reals]:
    """After minus before: in length, in order, and in the count and values of each production."""
    width = int(max(side.length[which].max(initial=1) for side in (before, after)))
    old, new = (_Nodes(grammar, side, which, width) for side in (before, after))
    found = {"the number of nodes": (new.lengths - old.lengths).astype(float)}

    differs = (old.productions != new.productions) | (old.bits != new.bits)
    first = np.arange(len(which)), differs.argmax(axis=1)
    relabelled = new.productions[first] - old.productions[first]
    found["the first production that differs"] = relabelled.astype(float)
    found["the first value that differs"] = np.where(
        relabelled, 0.0, new.values[first] - old.values[first]
    )

    counts, values, sizes = (b - a for a, b in zip(old.totals(), new.totals(), strict=True))
    for number, production in enumerate(grammar.productions):
        nonterminal = grammar.nonterminals[production.nonterminal]
        name = f"`{production.name}`"
        if nonterminal.constant is None:
            name += f" in {nonterminal.name}"
        respects = {f"the count of {name}": counts}
        if nonterminal.constant is not None or production.variable is not None:
            respects[f"the value of {name}"] = values
        if nonterminal.constant in (INT, REAL):
            respects[f"the magnitude of {name}"] = sizes
        for respect, table in respects.items():  # a polymorphic production's forms share a name
            found[respect] = found.get(respect, 0) + table[:, number]
    return found


class _Nodes:
    """A row for each hypothesis. Past its end stands a production that does not exist."""

    def __init__(
        self, grammar: Grammar, population: NativePopulation, which: NDArray[np.intp], width: int
    ) -> None:
        words = population.node_words(which, width)
        self._padding = len(grammar.productions)
        self.lengths = population.length[which]
        present = np.arange(width) < self.lengths[:, None]
        self.productions = np.where(present, words[..., 0] & _PRODUCTION_BITS, self._padding)
        self.bits = np.where(present, words[..., 1], 0)
        kinds = [grammar.nonterminals[p.nonterminal].constant for p in grammar.productions]
        is_real = np.array([kind == REAL for kind in (*kinds, None)])
        self.values = np.where(is_real[self.productions], self.bits.view(np.float64), self.bits)

    def totals(self) -> list[Reals]:
        """By hypothesis and production: the nodes, their values, and their absolute values."""
        shape = len(self.lengths), self._padding + 1
        cells = (np.arange(shape[0])[:, None] * shape[1] + self.productions).ravel()
        values = self.values.ravel()
        return [
            np.bincount(cells, weights, shape[0] * shape[1])
            .reshape(shape)
            .astype(float, copy=False)
            for weights in (np.ones(len(cells)), values, np.abs(values))
        ]
