"""Hypotheses drawn as trees."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from gramc.compiler.contract import signatures
from gramc.compiler.contract.description import Description
from gramc.compiler.contract.term_printing import term_texts
from gramc.compiler.contract.types import EnumType, KeyType
from gramc.reports import canvas
from gramc.reports.canvas import CODE, FAINT, LETTER, Plot, plain
from gramc.runtime.hypothesis.printing import NODE, Spelling
from gramc.runtime.results.job_record import ALL_DIGITS, Listed
from gramc.runtime.task import Task

_LEVEL = 0.42  # inches from a node down to its children
_GAP = 0.3
_LONGEST_LABEL = 44
_DEEPEST = 24


@dataclass
class Tree:
    label: str
    children: Sequence["Tree"] = ()
    width: float = field(init=False)
    depth: int = field(init=False)

    def __post_init__(self) -> None:
        self.label = plain(self.label, _LONGEST_LABEL)
        own = LETTER * len(self.label) + 0.22
        self.width = max(own, sum(child.width for child in self.children))
        self.depth = 1 + max((child.depth for child in self.children), default=0)


class Outliner:
    """Reads a printed hypothesis back, into a tree for each unknown that is not a constant."""

    def __init__(self, description: Description, task: Task) -> None:
        def labels(kind: EnumType | KeyType) -> Sequence[str]:
            if isinstance(kind, EnumType):
                return kind.variants
            return [str(row[0]) for row in task.tables[kind.table]]

        self._grammar, self._spelling = description.grammar, Spelling(description, labels)

    def trees(self, hypothesis: str, digits: int = ALL_DIGITS) -> Iterator[tuple[str, Tree]]:
        rounded = self._spelling.rounded(self._spelling.parse(hypothesis), digits)
        nodes, root = list(NODE.iter_unpack(rounded)), 0
        for latent in self._grammar.latents:
            nonterminal, end = self._grammar.nonterminals[latent.nonterminal], root + nodes[root][1]
            if nonterminal.rules:
                symbols = [node[3] for node in nodes[root + 1 : end]]
                sides = _term_trees(symbols, nonterminal.rules.signature)
                for pair in zip(sides[::2], sides[1::2], strict=True):
                    yield latent.name, Tree("=", pair)
            elif nonterminal.is_grammar:
                yield latent.name, self._tree(nodes, root, (), 1)
            root = end

    def _tree(
        self, nodes: Sequence[tuple[int, ...]], at: int, scope: tuple[int, ...], depth: int
    ) -> Tree:
        number, _, _, value = nodes[at]
        production, spelling = self._grammar.productions[number], self._spelling
        if (constant := spelling.constants[number]) is not None:
            return Tree(spelling.constant_text(constant, value))
        if production.variable is not None:
            places = [place for place, kind in enumerate(scope) if kind == production.variable]
            return Tree(f"x{places[-1 - value] + 1}")
        if depth > _DEEPEST:
            return Tree("…")
        children, start = [], at + 1
        for child in production.children:
            tree = self._tree(nodes, start, scope + child.binds, depth + 1)
            names = ", ".join(f"x{len(scope) + n + 1}" for n in range(len(child.binds)))
            children.append(Tree(f"|{names}|", [tree]) if names else tree)
            start += nodes[start][1]
        if all(map(spelling.constant_of, production.children)):
            pieces = spelling.templates[number].brief
            return Tree("".join(p if isinstance(p, str) else children[p].label for p in pieces))
        return Tree(production.name, children)


def _term_trees(symbols: Sequence[int], signature: signatures.Signature) -> list[Tree]:
    def tree(operator: int, number: int, children: tuple[Tree, ...]) -> Tree:
        if children:
            return Tree(signature.operators[operator].name, children)
        return Tree(
            term_texts(signatures.symbols_of([(operator, number)], signature), signature)[0]
        )

    return signatures.fold(symbols, signature, tree)


def forest(outliner: Outliner, ranked: Sequence[Listed]) -> Plot | None:
    """The best hypothesis, and the next ones for as long as they fit beside it."""
    lines: list[list[tuple[str, Tree]]] = [[]]
    for rank, entry in enumerate(ranked, 1):
        found = list(outliner.trees(entry.text, entry.digits or ALL_DIGITS))
        is_named, grown = len({name for name, _ in found}) > 1, [list(line) for line in lines]
        for place, (name, tree) in enumerate(found):
            heading = f"#{rank}, continued" if place else f"#{rank} ({entry.posterior:.2f})"
            heading = name if is_named and place else heading + f" {name}" * is_named
            tree.width = max(tree.width, LETTER * len(heading))
            if grown[-1] and _width(grown[-1]) + tree.width > canvas.WIDTH:
                grown.append([])
            grown[-1].append((plain(heading), tree))
        if rank > 1 and len(grown) > len(lines):
            break
        lines = grown
    if not lines[0]:
        return None

    heights = [0.3 + _LEVEL * max(tree.depth for _, tree in line) for line in lines]
    figure, axes = canvas.sheet(sum(heights), max(canvas.WIDTH, *map(_width, lines)))

    def draw(tree: Tree, left: float, y: float) -> float:
        start = left + (tree.width - sum(child.width for child in tree.children)) / 2
        below = []
        for child in tree.children:
            below.append(draw(child, start, y - _LEVEL))
            start += child.width
        x = left + tree.width / 2
        for end in below:
            axes.plot([x, end], [y, y - _LEVEL], color=FAINT, linewidth=1)
        fill = "#d9e7f5" if below else "#fdf1d2"
        box = {"boxstyle": "round,pad=0.35", "facecolor": fill, "linewidth": 0}
        axes.text(x, y, tree.label, ha="center", va="center", bbox=box, **CODE)
        return x

    top = 0.0
    for line, height in zip(lines, heights, strict=True):
        left = _GAP / 2
        for heading, tree in line:
            axes.text(draw(tree, left, top - 0.48), top - 0.2, heading, ha="center", size=8)
            left += tree.width + _GAP
        top -= height
    return Plot(figure, "The best hypotheses after the last trial, with rank and posterior.")


def _width(line: Sequence[tuple[str, Tree]]) -> float:
    return sum(tree.width + _GAP for _, tree in line)
