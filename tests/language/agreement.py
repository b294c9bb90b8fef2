"""Generated code against the oracle, on one random program or grammar."""

from language import programs
from language.harness import Bound, asking, same
from language.library import Failure
from language.oracle import Oracle, Tree

from gramc.compiler import declarations as d
from gramc.runtime.native.text import NODE

COLORS = ("red", "green", "blue")


def attempt(function, *arguments):
    try:
        return (function(*arguments),)
    except Failure:
        return ()


def _ints(random):
    return tuple(random.choices(range(-1, 5), k=random.randrange(4)))


def _numbered(value):
    if isinstance(value, tuple):
        return tuple(map(_numbered, value))
    return COLORS.index(value) if value in COLORS else value


def check_program(random, count):
    """Gives the share of answers that were not failures."""
    expressions = programs.expressions(random, count)
    text = asking(expressions, programs.DECLARATIONS, programs.COLUMNS)
    rows = [
        (random.randint(-2, 5), random.randint(-9, 9), random.gauss(0, 2), _ints(random), color)
        for color in 3 * COLORS
    ]
    answers, oracle = Bound(text, rows).answers(), Oracle(text)
    for index, row in enumerate(rows):
        for number, expression in enumerate(expressions):
            expected = attempt(oracle.top[f"ask{number}"][0], *_numbered(row))
            found = _numbered(answers[index, f"q{number}"])
            assert same(found, expected, 0), (expression, row, found, expected)
    return sum(map(bool, answers.values())) / len(answers)


def _tree(nodes, scope, grammar, written):
    """The next expression among `nodes`. `scope` lists the type of each variable."""
    number, _, _, value = next(nodes)
    production = grammar.productions[number]
    if grammar.nonterminals[production.nonterminal].constant is not None:
        return value
    if production.variable is not None:
        depths = [depth for depth, kind in enumerate(scope) if kind == production.variable]
        return Tree(f"v{depths[-1 - value]}")
    children = []
    for child in production.children:
        below = _tree(nodes, scope + child.binds, grammar, written)
        names = [f"v{len(scope) + offset}" for offset in range(len(child.binds))]
        children.append((names, below) if isinstance(below, Tree) else below)
    return Tree(written[production.name], tuple(children))


def _answers(oracle, tree, rows):
    def call(n, xs):
        return oracle.evaluate(tree, {"n": n, "xs": xs}, {})

    oracle.restart()
    oracle.top["self"] = [call]
    return [attempt(lambda *row: (call(*row), oracle.top["counter"][0]), *row) for row in rows]


def check_grammar(random, count):
    """Both copies of the code, on hypotheses that have been through the moves. Gives their text."""
    text = programs.grammar(random)
    bound, oracle = Bound(text), Oracle(text)
    declared = next(node for node in oracle.declarations if isinstance(node, d.Grammar))
    written = {p.name.text: p for p in declared.productions if isinstance(p, d.Production)}
    population = bound.population(count, random.randrange(1000))
    bound.machine.score(population, range(count), 0)
    bound.machine.advance(population, range(count), steps=20, trials=0)
    hypotheses = sorted({population[index] for index in range(count)})
    printed = list(map(bound.machine.format, hypotheses))
    assert list(map(bound.machine.parse, printed)) == hypotheses
    inputs = [(n, _ints(random)) for n in range(3)]
    for hypothesis, shown in zip(hypotheses, printed, strict=True):
        tree = _tree(NODE.iter_unpack(hypothesis), (), bound.model.description.grammar, written)
        expected = _answers(oracle, tree, inputs)
        bound.bind([(*row, answer) for row, answer in zip(inputs, expected, strict=True)])
        assert list(bound.answers(hypothesis).values()) == expected, (shown, inputs)
        assert bound.score(hypothesis)[1] == 0, (shown, inputs)
    return printed
