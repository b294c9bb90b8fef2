"""Hypotheses as text. Every printed hypothesis reads back as itself."""

import functools
import json
import math
import re
import struct
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from gramc.compiler.contract.description import Child, Description, Production
from gramc.compiler.contract.print_forms import split_form
from gramc.compiler.contract.types import BOOL, CHAR, INT, REAL, EnumType, KeyType, Type
from gramc.runtime.hypothesis.rule_text import format_rules

NODE = struct.Struct("=HHIq")
"""A `_Node`: production, size, scope and value."""

_WORD = r"\w[\w\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0eff\u3099\u309a]*"  # see gram.lark
TOKEN = re.compile(
    rf"""(?:\d+(?:\.\d*)?(?:[eE][+-]?\d+)?)(?!\w)|{_WORD}|"(?:[^"\\]|\\.)*"|'(?:[^\\]|\\[^']+)'|\S"""
)
_BITS, _REAL = struct.Struct("=q"), struct.Struct("=d")

Labels = Callable[[EnumType | KeyType], Sequence[str]]
Template = tuple[str | int, ...]
"""Plain text, and the numbers of children."""


class Spellings(NamedTuple):
    """How a production prints: `full` is never ambiguous, and `brief` is easier to read."""

    brief: Template
    full: Template
    is_open: bool  # `brief` begins or ends with a child, so it needs brackets inside another


class Opening(NamedTuple):
    """One way to read a production."""

    production: int
    template: Template
    is_open: bool
    delimits: bool  # whether its children may be open forms without brackets
    is_full: bool


def real_of(bits: int) -> float:
    return float(_REAL.unpack(_BITS.pack(bits))[0])


def bits_of(number: float) -> int:
    return int(_BITS.unpack(_REAL.pack(number))[0])


class Spelling:
    def __init__(self, description: Description, labels: Labels) -> None:
        self.description, self.grammar, self.labels = description, description.grammar, labels
        productions = self.grammar.productions
        self.constants = [self.grammar.nonterminals[p.nonterminal].constant for p in productions]
        namesakes: Counter[object] = Counter()
        self.templates = []
        for production in productions:
            key = production.nonterminal, production.name, production.type_arguments
            namesakes[key] += 1
            self.templates.append(self._spellings(production, namesakes[key]))
        self._doubtful = self._find_doubtful()
        names = " ".join(production.name for production in productions)
        taken = {word.rstrip("0123456789") for word in re.findall(r"\w*\d\b", names)}
        self._stem = next(
            stem for n in range(len(taken) + 1) if (stem := "x" + "_" * n) not in taken
        )
        self._verified: dict[bytes, bool] = {}

    def constant_of(self, child: Child) -> Type | None:
        return self.grammar.nonterminals[child.nonterminal].constant

    def _spellings(self, production: Production, rank: int) -> Spellings:
        """In full, the second production of one name is `name<2>`."""
        slots: list[str | int] = [
            x for slot in range(len(production.children)) for x in (", ", slot)
        ]
        children = ("(", *slots[1:], ")") if slots else ()
        marks = [*production.type_arguments, *[str(rank)] * (rank > 1)]
        types = f"<{', '.join(marks)}>" * bool(marks)
        full = (production.name + types, *children)
        if production.print_form is None:
            return Spellings((production.name, *children), full, False)
        names = [child.name for child in production.children]
        pieces = (
            piece
            for text, name in split_form(production.print_form)
            for piece in (text, "" if name is None else names.index(name))
        )
        brief = tuple(piece for piece in pieces if piece != "")
        solid = [piece for piece in brief if isinstance(piece, int) or piece.strip()]
        ends = [production.children[end] for end in (solid[0], solid[-1]) if isinstance(end, int)]
        return Spellings(brief, full, len(solid) > 1 and any(not self.constant_of(c) for c in ends))

    def _find_doubtful(self) -> list[bool]:
        """The productions whose brief text might read back as something else."""

        def skeleton(production: Production, template: Template) -> object:
            children = production.children
            parts = (p if isinstance(p, str) else self.constant_of(children[p]) for p in template)
            return production.nonterminal, *parts

        pairs = list(zip(self.grammar.productions, self.templates, strict=True))
        counts = Counter(skeleton(production, forms.brief) for production, forms in pairs)
        # A print form other than a bare number might spell any other production.
        has_forms = any(
            p.print_form is not None
            and not (forms.brief == (0,) and self.constant_of(p.children[0]) in (INT, REAL))
            for p, forms in pairs
        )
        return [has_forms or counts[skeleton(p, forms.brief)] > 1 for p, forms in pairs]

    @functools.cached_property
    def openings(self) -> dict[int, dict[str, list[Opening]]]:
        """For each nonterminal, its templates as tokens, by the first; "" if that is a child's."""
        found: dict[int, dict[str, list[Opening]]] = defaultdict(lambda: defaultdict(list))
        for number, production in enumerate(self.grammar.productions):
            forms = self.templates[number]
            is_leaf = self.constants[number] is not None or production.variable is not None
            for written in [()] if is_leaf else dict.fromkeys([forms.brief, forms.full]):
                template = tuple(
                    token
                    for piece in written
                    for token in (TOKEN.findall(piece) if isinstance(piece, str) else [piece])
                )
                is_form = production.print_form is not None and written != forms.full
                first = template[0] if template and isinstance(template[0], str) else ""
                is_full = is_leaf or written == forms.full
                opening = Opening(number, template, is_form and forms.is_open, not is_form, is_full)
                found[production.nonterminal][first].append(opening)
        return found

    def parse(self, text: str) -> bytes:
        from gramc.runtime.hypothesis.parsing import read_hypothesis

        return read_hypothesis(text, self)

    def format(self, hypothesis: bytes) -> str:
        nodes = list(NODE.iter_unpack(hypothesis))
        is_brief = not any(self._doubtful[node[0]] for node in nodes) or self._reads_back(
            hypothesis
        )
        return self._text(nodes, is_brief)

    def rounded(self, hypothesis: bytes, digits: int) -> bytes:
        def shortened(bits: int) -> int:
            number = float(f"{real_of(bits):.{digits}g}")
            return bits_of(number) if math.isfinite(number) else bits

        return b"".join(
            NODE.pack(*head, shortened(value) if self.constants[head[0]] == REAL else value)
            for *head, value in NODE.iter_unpack(hypothesis)
        )

    def _reads_back(self, hypothesis: bytes) -> bool:
        from gramc.runtime.hypothesis.parsing import reads_as

        if hypothesis not in self._verified:
            text = self._text(list(NODE.iter_unpack(hypothesis)), True)
            self._verified[hypothesis] = reads_as(text, hypothesis, self)
        return self._verified[hypothesis]

    def _text(self, nodes: list[tuple[int, ...]], is_brief: bool) -> str:
        """The expressions first, then the constants."""
        parts, root = [], 0
        for latent in self.grammar.latents:
            text = self._expression(nodes, root, is_brief)
            parts.append((self.constants[nodes[root][0]] is not None, latent.name, text))
            root += nodes[root][1]
        if len(parts) == 1:
            return parts[0][2]
        return "; ".join(f"{name} = {text}" for _, name, text in sorted(parts, key=lambda p: p[0]))

    def _expression(self, nodes: list[tuple[int, ...]], root: int, is_brief: bool) -> str:
        """A work item is text, or (node, the types of the variables in scope, is delimited)."""
        pieces = []
        pending: list[str | tuple[int, tuple[int, ...], bool]] = [(root, (), True)]
        while pending:
            item = pending.pop()
            if isinstance(item, str):
                pieces.append(item)
                continue
            at, scope, is_delimited = item
            number, _, _, value = nodes[at]
            production, forms = self.grammar.productions[number], self.templates[number]
            if (constant := self.constants[number]) is not None:
                pieces.append(self.constant_text(constant, value))
                continue
            if space := self.grammar.nonterminals[production.nonterminal].rules:
                symbols = [node[3] for node in nodes[at + 1 : at + nodes[at][1]]]
                pieces.append(format_rules(symbols, space, is_alone=len(self.grammar.latents) == 1))
                continue
            if production.variable is not None:
                depths = [depth for depth, kind in enumerate(scope) if kind == production.variable]
                pieces.append(f"{self._stem}{depths[-1 - value] + 1}")
                continue
            starts = [at + 1]
            for _ in production.children[1:]:
                starts.append(starts[-1] + nodes[starts[-1]][1])
            template = forms.brief if is_brief else forms.full
            if is_brief and forms.is_open and not is_delimited:
                template = ("(", *template, ")")
            delimits = (
                not is_brief or production.print_form is None or (template == (0,) and is_delimited)
            )
            for piece in reversed(template):
                if isinstance(piece, str):
                    pending.append(piece)
                    continue
                binds = production.children[piece].binds
                pending.append((starts[piece], scope + binds, delimits))
                if binds:
                    names = (f"{self._stem}{len(scope) + n + 1}" for n in range(len(binds)))
                    pending.append(f"|{', '.join(names)}| ")
        return "".join(pieces)

    def constant_text(self, kind: Type, bits: int) -> str:
        if kind == REAL:
            return repr(real_of(bits))
        if isinstance(kind, EnumType | KeyType):
            label = self.labels(kind)[bits]
            is_bare = label.isidentifier() and re.fullmatch(_WORD, label)
            return label if is_bare else json.dumps(label, ensure_ascii=False)
        if kind == CHAR:
            return f"'{json.dumps(chr(bits), ensure_ascii=False)[1:-1]}'"
        return ("false", "true")[bits] if kind == BOOL else str(bits)
