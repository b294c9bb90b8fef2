"""Syntax nodes for the code that a user's declaration stands for."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias

from gramc.compiler.contract.diagnostics import Span
from gramc.compiler.syntax import declarations as d
from gramc.compiler.syntax import nodes as s

Part: TypeAlias = "s.Node | int | str | Sequence[Part]"
"""A node, or a Python value that stands for a literal, a list or a tuple."""


class NodeBuilder:
    """Its nodes lie at the user's `span`. They are trusted, so they spend no fuel of their own."""

    def __init__(self, span: Span) -> None:
        self.span = replace(span, source=replace(span.source, trusted=True))

    def node(self, part: Part) -> s.Node:
        if isinstance(part, s.Node):
            return part
        if isinstance(part, bool):
            return self.name(str(part).lower())
        if isinstance(part, int | str):
            return s.Literal(self.span, part)
        kind = s.TupleOf if isinstance(part, tuple) else s.ListOf
        return kind(self.span, tuple(map(self.node, part)))

    def name(self, text: str) -> s.Name:
        return s.Name(self.span, text)

    def call(self, callee: str, /, *parts: Part, **named: Part) -> s.Node:
        labelled = [(None, p) for p in parts] + [(self.name(n), p) for n, p in named.items()]
        arguments = (s.Argument(self.span, label, self.node(part)) for label, part in labelled)
        return s.Call(self.span, self.name(callee), tuple(arguments))

    def equals(self, left: s.Node, right: int) -> s.Node:
        return s.Binary(self.span, left, "==", self.node(right))

    def when(self, tests: Sequence[s.Node], *statements: s.Node) -> s.Node:
        condition, *others = tests or [self.node(True)]
        for test in others:
            condition = s.Binary(self.span, condition, "&&", test)
        return s.If(self.span, condition, s.Block(self.span, statements), None)

    def function(
        self, name: str, parameters: Mapping[str, str], result: str, *statements: s.Node
    ) -> d.Function:
        """`parameters` has the name of each one's type."""
        span, body = self.span, s.Block(self.span, statements)
        declared = tuple(
            d.Parameter(span, self.name(each), s.TypeSyntax(span, kind), None)
            for each, kind in parameters.items()
        )
        return d.Function(
            span, self.name(name), (), declared, s.TypeSyntax(span, result), body, False
        )
