"""How each production of a grammar is written, for the printer and the parser."""

import functools
import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from gramc.compiler.contract.description import Child, Description, Production
from gramc.compiler.contract.print_forms import split_form
from gramc.compiler.contract.types import BOOL, CHAR, INT, REAL, EnumType, KeyType, Type
from gramc.runtime.hypothesis.tree import real_of
from gramc.runtime.sampler.grammar_tables import node_limit

_WORD = r"\w[\w\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0eff\u3099\u309a]*"  # see gram.lark
TOKEN = re.compile(
    rf"""(?:\d+(?:\.\d*)?(?:[eE][+-]?\d+)?)(?!\w)|{_WORD}|"(?:[^"\\]|\\.)*"|'(?:[^\\]|\\[^']+)'|\S"""
)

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


class Spelling:
    def __init__(self, description: Description, labels: Labels) -> None:
        self.description, self.grammar, self.labels = description, description.grammar, labels
        productions, self.node_limit = self.grammar.productions, node_limit(description)
        self.constants = [self.grammar.nonterminals[p.nonterminal].constant for p in productions]
        writer = functools.cache(self._writer)
        self.writers = [kind and writer(kind) for kind in self.constants]
        namesakes: Counter[object] = Counter()
        self.templates = []
        for production in productions:
            key = production.nonterminal, production.name, production.type_arguments
            namesakes[key] += 1
            self.templates.append(self._spellings(production, namesakes[key]))
        self.doubtful = {number for number, is_so in enumerate(self._find_doubtful()) if is_so}
        names = " ".join(production.name for production in productions)
        taken = {word.rstrip("0123456789") for word in re.findall(r"\w*\d\b", names)}
        self.variable_stem = next(
            stem for n in range(len(taken) + 1) if (stem := "x" + "_" * n) not in taken
        )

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

    def _writer(self, kind: Type) -> Callable[[int], str]:
        """From a constant's bits to its text."""
        if isinstance(kind, EnumType | KeyType):
            return list(map(_label_text, self.labels(kind))).__getitem__
        writers: dict[Type, Callable[[int], str]] = {
            REAL: lambda bits: repr(real_of(bits)),
            CHAR: lambda bits: f"'{json.dumps(chr(bits), ensure_ascii=False)[1:-1]}'",
            BOOL: ("false", "true").__getitem__,
        }
        return writers.get(kind, str)


def _label_text(label: str) -> str:
    is_bare = label.isidentifier() and re.fullmatch(_WORD, label)
    return label if is_bare else json.dumps(label, ensure_ascii=False)
