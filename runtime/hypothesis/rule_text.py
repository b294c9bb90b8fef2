"""A list of rewrite rules within a hypothesis, to text and back."""

import re
from collections.abc import Sequence

from gramc.compiler.contract.diagnostics import Source, Span
from gramc.compiler.contract.signatures import RuleSpace
from gramc.compiler.contract.term_printing import rules_text

_BRACED = re.compile(r"\{((?:[^}#]|#[^\n]*+)*+)\}")


def format_rules(symbols: Sequence[int], space: RuleSpace, *, is_alone: bool) -> str:
    """Braces part the rules from a model's other unknowns, and show a list that is empty."""
    text = rules_text(symbols, space.signature)
    return text if is_alone and text else f"{{{text}}}"


def parse_rules(source: Source, start: int, space: RuleSpace) -> tuple[list[int], int]:
    """The symbols, and where their text ends. Without braces, it is all the rest."""
    from gramc.compiler.contract.rule_reading import read_rules

    braced = _BRACED.match(source.text, start)
    body = Span(source, *(braced.span(1) if braced else (start, len(source.text))))
    return read_rules(body, space.signature, space.heads), braced.end() if braced else body.end
