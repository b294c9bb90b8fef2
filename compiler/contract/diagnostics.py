"""The one kind of error that users see, and its one renderer."""

import difflib
from collections.abc import Iterable
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Source:
    """A named text. Only bundled sources are `trusted` to use raw memory."""

    name: str
    text: str = field(repr=False)
    trusted: bool = False


@dataclass(frozen=True)
class Span:
    """The characters `start:end` of a source."""

    source: Source
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.source.text[self.start : self.end]

    @property
    def line(self) -> int:
        return self.source.text.count("\n", 0, self.start) + 1


class GramcError(Exception):
    """A fault in the user's input: what is wrong, where, and what to do about it."""

    def __init__(self, title: str, span: Span | None = None, hint: str = "") -> None:
        super().__init__(title, span, hint)
        self.title = title
        self.span = span
        self.hint = hint

    def __str__(self) -> str:
        lines = [self.title]
        if self.span is not None:
            lines += _excerpt(self.span)
        if self.hint:
            lines.append(f"  hint: {self.hint}")
        return "\n".join(lines)


def did_you_mean(name: str, candidates: Iterable[str], otherwise: str = "") -> str:
    """A hint that names the candidate nearest to `name`, if one is near."""
    by_folded = {candidate.casefold(): candidate for candidate in sorted(candidates)}
    near = difflib.get_close_matches(name.casefold(), by_folded, n=1)
    return f"did you mean `{by_folded[near[0]]}`?" if near else otherwise


_EXCERPT_REACH = 100


def _excerpt(span: Span) -> list[str]:
    text = span.source.text
    line_start = text.rfind("\n", 0, span.start) + 1
    first = max(line_start, span.start - _EXCERPT_REACH)
    before = text[first : span.start].expandtabs(4)
    rest = text[span.start : span.start + _EXCERPT_REACH].partition("\n")[0].rstrip()
    width = max(1, min(span.end - span.start, len(rest)))
    margin = " " * len(str(span.line))
    return [
        f" {margin}--> {span.source.name}:{span.line}:{span.start - line_start + 1}",
        f" {span.line} | {before}{rest}",
        f" {margin} | {' ' * len(before)}{'^' * width}",
    ]
