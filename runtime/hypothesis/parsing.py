"""Text to a hypothesis: a memoised search over the ways that the grammar could have printed it."""

import json
import math
import re
from bisect import bisect_left
from collections.abc import Iterator

from gramc.compiler.contract.description import Child
from gramc.compiler.contract.diagnostics import GramcError, Source, Span, did_you_mean
from gramc.compiler.contract.types import BOOL, CHAR, INT, REAL, EnumType, KeyType, Type
from gramc.runtime.hypothesis.rule_text import parse_rules
from gramc.runtime.hypothesis.spelling import TOKEN, Spelling, Template
from gramc.runtime.hypothesis.tree import bits_of, node_layout
from gramc.runtime.sampler import grammar_tables

MAX_CHARACTERS = 100_000
MAX_READINGS = 100_000
_MOST_DEPTH = 50

_NUMBER = re.compile(r"\d+(\.\d*)?([eE][+-]?\d+)?", re.ASCII)

Scope = tuple[tuple[str, int], ...]  # the name and type of each variable, outermost first
Readings = dict[int, bytes]  # by the token that each ends before
Place = tuple[int, int, Scope, bool]  # the arguments of `_Reader.node`


class _TooDeep(Exception):
    """Its argument is a place to read first, from a shallower stack."""


def read_hypothesis(text: str, spelling: Spelling) -> bytes:
    """The full spelling comes first, since it is never ambiguous.

    After it, a whole number is first taken to be an Int, and only failing that to be a Real.
    """
    if len(text) > MAX_CHARACTERS:
        raise GramcError(f"the hypothesis is longer than {MAX_CHARACTERS:,} characters")
    for is_full, is_strict in ((True, True), (False, True), (False, False)):
        reader = _Reader(text, spelling, is_full, is_strict)
        if (hypothesis := reader.whole()) is not None:
            return hypothesis
    raise reader.error()


def reads_as(text: str, hypothesis: bytes, spelling: Spelling) -> bool:
    try:
        return read_hypothesis(text, spelling) == hypothesis
    except GramcError:
        return False


class _Reader:
    def __init__(self, text: str, spelling: Spelling, is_full: bool, is_strict: bool) -> None:
        self.source, self.spelling, self.is_strict = Source("hypothesis", text), spelling, is_strict
        self.grammar, self.layout = spelling.grammar, node_layout(spelling.grammar.node)
        self.matches = list(TOKEN.finditer(text))
        self.tokens = [match.group() for match in self.matches] + [""] * 2
        self.is_full, self.depth, self.work = is_full, 0, 0
        self.memo: dict[Place, Readings] = {}
        self.furthest, self.wanted = 0, set[str]()
        self.openings = spelling.openings

    def whole(self) -> bytes | None:
        latents = {latent.name: latent.nonterminal for latent in self.grammar.latents}
        found: dict[str, bytes] = {}
        at = 0
        while at < len(self.matches) or (len(latents) == 1 and not found):
            name = self.tokens[at]
            if name in latents.keys() - found and self.tokens[at + 1] == "=":
                at += 2
            elif len(latents) == 1 and not found:
                name = next(iter(latents))
            else:
                self.expect(at, *(f"{other} =" for other in latents.keys() - found))
                return None
            readings = self.root((latents[name], at, (), True))
            ends = [end for end in readings if self.tokens[end] in ("", ";")]
            if not ends:
                self.expect(max(readings, default=-1), ";" if len(latents) > 1 else "the end")
                return None
            at, found[name] = max(ends) + 1, readings[max(ends)]
        if missing := [name for name in latents if name not in found]:
            hint = f"write each of them, as in `{missing[0]} = ...; `"
            raise GramcError(f"the hypothesis gives no value for {', '.join(missing)}", None, hint)
        if any(self._is_oversize(latents[name], nodes) for name, nodes in found.items()):
            limit = self.spelling.description.limits.size
            raise GramcError(f"the hypothesis is past the size limit of {limit} productions")
        return b"".join(found[name] for name in latents)

    def _is_oversize(self, nonterminal: int, nodes: bytes) -> bool:
        description, constants = self.spelling.description, self.spelling.constants
        size = sum(constants[node.production] is None for node in self.layout.unpack(nodes))
        return len(nodes) > self.layout.size * self.spelling.node_limit or (
            size > description.limits.size and not self.grammar.nonterminals[nonterminal].rules
        )

    def expect(self, at: int, *wanted: str) -> None:
        if at > self.furthest:
            self.furthest, self.wanted = at, set()
        if at == self.furthest:
            self.wanted.update(wanted)

    def error(self) -> GramcError:
        token, text = self.tokens[self.furthest], self.source.text
        start, end = self.matches[self.furthest].span() if token else (len(text), len(text))
        listed = sorted(self.wanted)
        hint = f"expected {', '.join(listed[:12])}{', ...' * (len(listed) > 12)}" * bool(listed)
        title = (
            f"unexpected `{token}` in the hypothesis" if token else "the hypothesis ends too soon"
        )
        return GramcError(title, Span(self.source, start, end), did_you_mean(token, listed, hint))

    def root(self, place: Place) -> Readings:
        """An expression may be deeper than Python's stack, so its deep parts are read first."""
        pending = [place]
        while pending:
            self.memo[pending[-1]], self.depth = {}, 0
            try:
                self.memo[pending[-1]] = self._readings(pending[-1])
                pending.pop()
            except _TooDeep as deeper:
                pending.append(deeper.args[0])
        return self.memo[place]

    def node(self, nonterminal: int, at: int, scope: Scope, is_delimited: bool) -> Readings:
        """An open form may go without brackets only where it `is_delimited`."""
        key = (nonterminal, at, scope, is_delimited)
        if key not in self.memo:
            if self.depth == _MOST_DEPTH:
                raise _TooDeep(key)
            self.memo[key] = {}  # so that a form which starts with its own kind does not loop
            self.depth += 1
            try:
                self.memo[key] = self._readings(key)
            except _TooDeep:
                del self.memo[key]
                raise
            self.depth -= 1
        return self.memo[key]

    def _readings(self, place: Place) -> Readings:
        readings: Readings = {}
        for end, nodes in self._ways(*place):
            readings.setdefault(end, nodes)
        self.work += 1 + len(readings)
        if self.work > MAX_READINGS:
            hint = "write productions in full, as in `map<Int, Bool>(...)`"
            raise GramcError("the hypothesis can be read in too many ways", None, hint)
        return readings

    def _ways(
        self, nonterminal: int, at: int, scope: Scope, is_delimited: bool
    ) -> Iterator[tuple[int, bytes]]:
        token, openings = self.tokens[at], self.openings[nonterminal]
        packed = grammar_tables.scope_of([kind for _, kind in scope])
        if self.grammar.nonterminals[nonterminal].rules:
            yield self._rules(nonterminal, at)
            return
        self.expect(at, *filter(None, openings))
        for number, template, is_open, delimits, is_full in (
            *openings.get(token, ()),
            *openings.get("", ()),
        ):
            production = self.grammar.productions[number]
            if (constant := self.spelling.constants[number]) is not None:
                for end, bits in self._constant(constant, at):
                    yield end, self.layout.pack(number, scope=packed, value=bits)
            elif production.variable is not None:
                names = [name for name, kind in reversed(scope) if kind == production.variable]
                self.expect(at, *names)
                if token in names:
                    yield at + 1, self.layout.pack(number, scope=packed, value=names.index(token))
            elif is_full or (not self.is_full and (is_delimited or not is_open)):
                delimits |= template == (0,) and is_delimited
                for end, children in self._fill(template, production.children, at, scope, delimits):
                    below = b"".join(children[slot] for slot in sorted(children))
                    if (size := 1 + len(below) // self.layout.size) <= self.layout.largest:
                        yield end, self.layout.pack(number, size=size, scope=packed) + below
        if token == "(":
            inside = self.node(nonterminal, at + 1, scope, True)
            for end, nodes in inside.items():
                self.expect(end, ")")
                if self.tokens[end] == ")":
                    yield end + 1, nodes

    def _rules(self, nonterminal: int, at: int) -> tuple[int, bytes]:
        space, starts = (
            self.grammar.nonterminals[nonterminal].rules,
            [m.start() for m in self.matches],
        )
        assert space is not None
        symbols, end = parse_rules(self.source, [*starts, len(self.source.text)][at], space)
        number = [p.nonterminal for p in self.grammar.productions].index(nonterminal)
        root = self.layout.pack(number, size=min(1 + len(symbols), self.layout.largest))
        below = b"".join(self.layout.pack(number, value=symbol) for symbol in symbols)
        return bisect_left(starts, end), root + below

    def _fill(
        self, template: Template, children: tuple[Child, ...], at: int, scope: Scope, delimits: bool
    ) -> Iterator[tuple[int, dict[int, bytes]]]:
        ways: dict[int, dict[int, bytes]] = {at: {}}
        for piece in template:
            onward: dict[int, dict[int, bytes]] = {}
            for start, filled in ways.items():
                if isinstance(piece, int):
                    for end, nodes in self._child(children[piece], start, scope, delimits).items():
                        onward.setdefault(end, {**filled, piece: nodes})
                elif self.tokens[start] == piece:
                    onward[start + 1] = filled
                else:
                    self.expect(start, piece)
            ways = onward
        yield from ways.items()

    def _child(self, child: Child, at: int, scope: Scope, is_delimited: bool) -> Readings:
        outer = scope
        for mark, kind in zip("|" + "," * len(child.binds), child.binds, strict=False):
            if self.tokens[at] != mark or not self.tokens[at + 1].isidentifier():
                names = ", ".join(f"x{len(outer) + n + 1}" for n in range(len(child.binds)))
                self.expect(at, f"its variables, as in |{names}|")
                return {}
            scope, at = (*scope, (self.tokens[at + 1], kind)), at + 2
            if sum(other == kind for _, other in scope) > grammar_tables.MOST_VARIABLES:
                return {}
        if child.binds and self.tokens[at] != "|":
            self.expect(at, "|")
            return {}
        return self.node(child.nonterminal, at + bool(child.binds), scope, is_delimited)

    def _constant(self, kind: Type, at: int) -> Iterator[tuple[int, int]]:
        token = self.tokens[at]
        if kind in (INT, REAL):
            self.expect(at, "a number")
            end = at + 1 + (token == "-")
            if _NUMBER.fullmatch(digits := self.tokens[end - 1]):
                text = "".join(self.tokens[at:end])
                if (
                    kind == INT
                    and digits.isdigit()
                    and len(digits) < 20
                    and -(2**63) <= int(text) < 2**63
                ):
                    yield end, int(text)
                elif (
                    kind == REAL
                    and not (self.is_strict and digits.isdigit())
                    and math.isfinite(float(text))
                ):
                    yield end, bits_of(float(text))
        elif kind == CHAR:
            self.expect(at, "a character in quotes")
            if token.startswith("'") and len(letter := _unquoted(token)) == 1:
                yield at + 1, ord(letter)
        else:
            assert kind == BOOL or isinstance(kind, EnumType | KeyType)
            labels = (
                self.spelling.labels(kind)
                if isinstance(kind, EnumType | KeyType)
                else ("false", "true")
            )
            self.expect(at, *labels)
            label = _unquoted(token) if token.startswith('"') else token
            if label in labels:
                yield at + 1, labels.index(label)


def _unquoted(token: str) -> str:
    try:
        return '"' if token == "'\"'" else str(json.loads(f'"{token[1:-1]}"'))
    except ValueError:
        return ""
