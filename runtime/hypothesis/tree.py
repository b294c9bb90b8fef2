"""A hypothesis decoded: a tree for each unknown, over the flat nodes that native code reads."""

import struct
from typing import NamedTuple

import numpy as np

from gramc.compiler.contract.description import Grammar


class Node(NamedTuple):
    """A `_Node` of `core.gram`. Linking a model checks that they agree."""

    production: int
    size: int  # in nodes, with all those below it
    scope: int
    value: int  # a constant's bits, a variable's number from the innermost, or a symbol of a rule


_CODES = "HHIq"
NODE = struct.Struct(f"={_CODES}")
NODE_ARRAY = np.dtype(list(zip(Node._fields, _CODES, strict=True)))
_BITS, _REAL = struct.Struct("=q"), struct.Struct("=d")


def real_of(bits: int) -> float:
    return float(_REAL.unpack(_BITS.pack(bits))[0])


def bits_of(number: float) -> int:
    return int(_BITS.unpack(_REAL.pack(number))[0])


def nodes_of(hypothesis: bytes) -> list[Node]:
    return [tuple.__new__(Node, fields) for fields in NODE.iter_unpack(hypothesis)]  # the quickest


class Tree:
    """The node `at`, and all below it. `scope` has the types of its variables, outermost first."""

    __slots__ = ("_grammar", "_nodes", "at", "node", "nonterminal", "production", "scope")

    def __init__(
        self, grammar: Grammar, nodes: list[Node], at: int, scope: tuple[int, ...]
    ) -> None:
        self._grammar, self._nodes, self.at, self.scope = grammar, nodes, at, scope
        self.node = node = nodes[at]
        self.production = production = grammar.productions[node.production]
        self.nonterminal = grammar.nonterminals[production.nonterminal]

    @property
    def end(self) -> int:
        return self.at + self.node.size

    def children(self) -> list["Tree"]:
        found, at = [], self.at + 1
        for child in self.production.children:
            found.append(Tree(self._grammar, self._nodes, at, self.scope + child.binds))
            at += self._nodes[at].size
        return found

    def part_of(self, hypothesis: bytes) -> bytes:
        """The bytes of its own nodes."""
        size = len(hypothesis) // len(self._nodes)
        return hypothesis[size * self.at : size * self.end]

    def symbols(self) -> list[int]:
        """Of a list of rewrite rules."""
        return [node.value for node in self._nodes[self.at + 1 : self.end]]

    def binder(self) -> int:
        """Of a variable: its place in `scope`."""
        places = [at for at, kind in enumerate(self.scope) if kind == self.production.variable]
        return places[-1 - self.node.value]


def trees_of(grammar: Grammar, hypothesis: bytes) -> dict[str, Tree]:
    """By the name of the unknown."""
    nodes, found, at = nodes_of(hypothesis), {}, 0
    for latent in grammar.latents:
        found[latent.name] = Tree(grammar, nodes, at, ())
        at += nodes[at].size
    return found
