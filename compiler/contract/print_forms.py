"""Print forms: text with each child of a production named once in braces, as `{a} + {b}`."""

import string
from collections.abc import Sequence

from gramc.compiler.contract.diagnostics import Code, Span


def split_form(form: str) -> list[tuple[str, str | None]]:
    """Pairs of plain text and the child that follows it."""
    return [(text, name) for text, name, _, _ in string.Formatter().parse(form)]


def check_form(form: str, children: Sequence[str], span: Span) -> None:
    try:
        named = [name for _, name in split_form(form) if name is not None]
    except ValueError:
        raise Code.GRAMMAR("a brace is unmatched", span, "write a plain brace twice") from None
    if sorted(named) != sorted(children) or not form.strip():
        wanted = " ".join(f"{{{child}}}" for child in children) or "some text"
        hint = f"it needs {wanted}, so that it can be read back"
        raise Code.GRAMMAR("a print form names each child exactly once", span, hint)
