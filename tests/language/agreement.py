"""Generated code against the oracle, on random programs and grammars.

`python -m language.agreement KIND FIRST STOP` checks those seeds, and prints a `Tally` as JSON.
"""

import faulthandler
import json
import math
import sys
import tempfile
import time
from pathlib import Path

from language import programs
from language.harness import Bound, same
from language.library import Undecided
from language.oracle import Oracle, Tree, record

from gramc.compiler.syntax import declarations as d
from gramc.runtime.hypothesis.tree import node_layout

HYPOTHESES = 60


def _plain(value, kind, variants):
    """A value as the oracle holds it, from one that was predicted or handed to Python."""
    if kind.head == "Set":
        return frozenset(value)
    if value is None or not (kind.parts or kind.head == "Enum"):
        return value
    if kind.head == "Enum":
        return variants.index(value)
    if kind.head == "Optional":
        return _plain(value, kind.parts[0], variants)
    value = value.values() if isinstance(value, dict) else value
    parts = kind.parts * len(value) if kind.head == "List" else kind.parts
    return tuple(_plain(*pair, variants) for pair in zip(value, parts, strict=True))


def _identical(first, second):
    """Equality in which NaN is itself, and the two zeros differ."""
    if isinstance(first, tuple) and isinstance(second, tuple):
        return len(first) == len(second) and all(map(_identical, first, second))
    return repr(first) == repr(second) if isinstance(first, float) else first == second


class Comparison:
    """One program on both sides. `faults` lists where they differ."""

    def __init__(self, program):
        self.program, self.heard, self.faults = program, [], []
        self.functions = {f"report_{program.seed}": self.hear}
        self.oracle = Oracle(program.text, self.functions)
        self.compared = self.undecided = 0

    def hear(self, answer):
        self.heard.append(answer)
        return True

    def expectation(self, rows):
        """The rows on which the manual settles the answer, their answers and their score."""
        rows = list(rows)
        while True:
            self.heard = []
            plain = [(*row[:-2], tuple(row[-2]), row[-1]) for row in rows]
            try:
                score = self.oracle.score([record(programs.COLUMNS, row) for row in plain])
            except (Undecided, RecursionError):
                del rows[len(self.heard)]
            else:
                return rows, self.heard, score

    def compare(self, bound, hypothesis=b""):
        rows, expected, score = self.expectation(self.program.rows)
        self.compared += len(rows)
        self.undecided += len(self.program.rows) - len(rows)
        bound.bind(rows)
        shown = f" under `{bound.machine.notation.format(hypothesis)}`" if hypothesis else ""
        copies = {
            "the fast copy": lambda: bound.score(hypothesis)[1],
            "the careful copy": lambda: bound.machine.inspector.score_carefully(
                hypothesis, len(rows)
            ),
        }
        found = []
        for name, run in copies.items():
            self.heard = []
            total = run()
            found += self.differences(name, self.heard, expected, rows)
            if not math.isclose(total, score):
                found.append(f"{name} scores {total}, and the oracle {score}")
        self.heard = []
        answers = [a for (_, name), a in bound.answers(hypothesis).items() if name != "flip"]
        found += self.differences("`predict`", answers, expected, rows)
        if hypothesis:
            found += self.on_repeated_rows(bound, hypothesis, rows[:3] + rows[1:3] * 2)
        self.faults += [fault + shown for fault in found[:1]]

    def on_repeated_rows(self, bound, hypothesis, rows):
        """The fast copy may run each only once, so the score is all that can be compared."""
        rows, _, score = self.expectation(rows)
        if not math.isclose(total := bound.bind(rows).score(hypothesis)[1], score):
            yield f"the fast copy scores {total}, and the oracle {score}, on the rows {rows}"

    def differences(self, name, answers, expected, rows):
        names, kinds = self.program.names, self.program.kinds
        variants = [names[variant] for variant in ("@one", "@two", "@three")]
        for at, (answer, wanted) in enumerate(zip(answers, expected, strict=False)):
            exact = tuple(_plain(*pair, variants) for pair in zip(answer[0], kinds, strict=True))
            if not (_identical(exact, wanted[0]) and same(tuple(answer[1]), wanted[1])):
                place = f"on the last of the rows {rows[: at + 1]}"
                yield f"{name} gives\n{exact, answer[1]}\nand the oracle\n{wanted}\n{place}"
        if len(answers) != len(expected):
            yield f"{name} answers only {len(answers)} of {rows}"


def check_programs(seeds):
    """Compiling takes most of the time, so they share one model, with a file for each."""
    comparisons = [Comparison(programs.program(seed)) for seed in seeds]
    lines = [programs.HEAD, *(f'import "{seed}.gram"' for seed in seeds)]
    arms = ", ".join(f"{seed} => program_{seed}(row)" for seed in seeds)
    lines.append(f"model {{ for row in data {{ match row.program {{ {arms} }} }} }}")
    functions = {name: f for each in comparisons for name, f in each.functions.items()}
    with tempfile.TemporaryDirectory() as folder:
        for seed, each in zip(seeds, comparisons, strict=True):
            Path(folder, f"{seed}.gram").write_text(each.program.declarations, "utf-8")
        bound = Bound("\n".join(lines), folder=Path(folder), functions=functions)
    for each in comparisons:
        each.compare(bound)
    return comparisons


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


def check_grammar(seed):
    """Draws from the prior, half of which have been through the moves."""
    comparison = Comparison(program := programs.grammar(seed))
    oracle, names, faults = comparison.oracle, program.names, comparison.faults
    bound = Bound(program.text, functions=comparison.functions)
    machine, grammar = bound.machine, bound.model.description.grammar
    declared = [node for node in oracle.declarations if isinstance(node, d.Grammar)]
    written = {
        p.name.text: p for g in declared for p in g.productions if isinstance(p, d.Production)
    }
    parameters = [parameter.name.text for parameter in declared[0].parameters]
    population, (low, high) = bound.population(HYPOTHESES, seed % 1000), program.ends
    layout = node_layout(grammar.node)
    if len({population[index][: layout.size] for index in range(HYPOTHESES)}) == 1:
        faults.append(f"every draw of uniform_int({low}, {high}) is the same")
    machine.score(population, range(HYPOTHESES), 0)
    machine.advance(population, range(HYPOTHESES // 2), steps=20, trials=0)
    for hypothesis in (population[index] for index in range(HYPOTHESES)):
        nodes, printed = iter(layout.unpack(hypothesis)), machine.notation.format(hypothesis)
        unknown, tree = (_tree(nodes, (), grammar, written) for _ in range(2))
        if machine.notation.parse(printed) != hypothesis:
            faults.append(f"`{printed}` reads back as another hypothesis")
        log_prior = machine.inspector.log_priors(hypothesis)[names["@unknown"]]
        if not (low <= unknown <= high and math.isclose(log_prior, -math.log(high - low + 1))):
            faults.append(f"the constant of `{printed}` has the log prior {log_prior}")
        call = oracle.hypothesis(tree, parameters)
        oracle.unknowns = {names["@unknown"]: unknown, names["@hypothesis"]: call, "self": call}
        comparison.compare(bound, hypothesis)
    return comparison


def main(kind, first, stop):
    faulthandler.enable()
    seeds = range(int(first), int(stop))
    comparisons = check_programs(seeds) if kind == "program" else list(map(check_grammar, seeds))
    tally = {
        "compared": sum(each.compared for each in comparisons),
        "undecided": sum(each.undecided for each in comparisons),
        "seconds": time.process_time(),
        "faults": [(each.program.seed, each.faults[0]) for each in comparisons if each.faults],
    }
    print(json.dumps(tally))


if __name__ == "__main__":
    main(*sys.argv[1:])
