"""Trees to text."""

from collections.abc import Mapping

from gramc.runtime.hypothesis.rule_text import format_rules
from gramc.runtime.hypothesis.spelling import Spelling
from gramc.runtime.hypothesis.tree import Tree


def hypothesis_text(trees: Mapping[str, Tree], spelling: Spelling, *, is_brief: bool) -> str:
    """The expressions first, then the constants."""
    if len(trees) == 1:
        return tree_text(next(iter(trees.values())), spelling, is_brief=is_brief)
    ordered = sorted(trees.items(), key=lambda item: item[1].nonterminal.constant is not None)
    return "; ".join(
        f"{name} = {tree_text(tree, spelling, is_brief=is_brief)}" for name, tree in ordered
    )


def tree_text(root: Tree, spelling: Spelling, *, is_brief: bool = True) -> str:
    """A tree may be deeper than Python's stack. A work item is text, or (tree, is delimited)."""
    if write := spelling.writers[root.node.production]:
        return write(root.node.value)
    pieces = []
    pending: list[str | tuple[Tree, bool]] = [(root, True)]
    while pending:
        item = pending.pop()
        if isinstance(item, str):
            pieces.append(item)
            continue
        tree, is_delimited = item
        if (leaf := _leaf_text(tree, spelling)) is not None:
            pieces.append(leaf)
            continue
        forms, children = spelling.templates[tree.node.production], tree.children()
        template = forms.brief if is_brief else forms.full
        if is_brief and forms.is_open and not is_delimited:
            template = ("(", *template, ")")
        is_call = not is_brief or tree.production.print_form is None
        delimits = is_call or (template == (0,) and is_delimited)
        for piece in reversed(template):
            if isinstance(piece, str):
                pending.append(piece)
                continue
            pending.append((children[piece], delimits))
            if tree.production.children[piece].binds:
                pending.append(f"{binder_text(tree, children[piece], spelling)} ")
    return "".join(pieces)


def binder_text(parent: Tree, child: Tree, spelling: Spelling) -> str:
    """The variables that the child gains, as in `|x1, x2|`, or nothing."""
    places = range(len(parent.scope), len(child.scope))
    return f"|{', '.join(_variable(place, spelling) for place in places)}|" if places else ""


def _variable(place: int, spelling: Spelling) -> str:
    return f"{spelling.variable_stem}{place + 1}"


def _leaf_text(tree: Tree, spelling: Spelling) -> str | None:
    if write := spelling.writers[tree.node.production]:
        return write(tree.node.value)
    if rules := tree.nonterminal.rules:
        is_alone = len(spelling.grammar.latents) == 1
        return format_rules(tree.symbols(), rules, is_alone=is_alone)
    return None if tree.production.variable is None else _variable(tree.binder(), spelling)
