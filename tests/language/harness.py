"""Compiling a text and running it on rows, with nothing between the test and the machine."""

import math

from gramc.runtime.binding import load_model
from gramc.runtime.task import Task


class Bound:
    """A model compiled from `text`, on one task."""

    def __init__(self, text, rows=(), *, folder=None, functions=None):
        self.model = load_model(text, "test.gram", folder, functions=functions)
        self.bind(rows)

    def bind(self, rows, *, params=None, starts=None, **rest):
        self.task = Task("task", tuple(rows), tuple(starts or range(len(rows) + 1)), **rest)
        self.machine = self.model.machine(self.task, params or {})
        return self

    def hypothesis(self, given):
        return self.machine.notation.parse(given) if isinstance(given, str) else given

    def population(self, count, seed=0):
        population = self.model.population(count)
        population.random[:] = [(seed << 40) + (index << 24) for index in range(count)]
        self.machine.draw(population, range(count))
        return population

    def draws(self, count, seed=0):
        population = self.population(count, seed)
        return [population[index] for index in range(count)]

    def score(self, hypothesis=b"", trials=None):
        """The log prior and log likelihood."""
        population = self.model.population(1)
        population[0] = self.hypothesis(hypothesis)
        self.machine.score(population, range(1), self.task.trials if trials is None else trials)
        return population.log_prior.item(), population.log_likelihood.item()

    def predict(self, hypothesis=b"", start=0):
        """Predictions by row and field, from the trials before `start`."""
        found = self.machine.predictor.predict(
            self.hypothesis(hypothesis), range(start, self.task.trials)
        )
        return {(each.row, each.field): each for each in found}

    def answers(self, hypothesis=b""):
        """The values of the `predict` queries, by row and name."""
        found = self.predict(hypothesis).items()
        return {key: each.components[0][1] for key, each in found if each.components}


def asking(expressions, declarations, columns):
    """A model whose query `qN` is `[the Nth expression]`, or `[]` where that fails."""
    names = [column.partition(":")[0] for column in columns]
    cells = ", ".join(f"row.{name}" for name in names)
    lines = [declarations, f"data {{ {', '.join(columns)} }}"]
    lines += (f"fn ask{n}({', '.join(columns)}) = {text}" for n, text in enumerate(expressions))
    lines += ["model { for row in data {"]
    lines += (f"predict row.q{n} = try [ask{n}({cells})] else []" for n in range(len(expressions)))
    return "\n".join([*lines, "} }"])


def same(first, second, tolerance=1e-9):
    """Equality in which a string is a tuple of characters, and Reals may differ by rounding."""
    if isinstance(first, tuple) or isinstance(second, tuple):
        sized = all(isinstance(each, tuple | str) for each in (first, second))
        return (
            sized
            and len(first) == len(second)
            and all(same(a, b, tolerance) for a, b in zip(first, second, strict=True))
        )
    if isinstance(first, float) and isinstance(second, int | float):
        both_nan = math.isnan(first) and math.isnan(second)
        return both_nan or math.isclose(first, second, rel_tol=tolerance, abs_tol=1e-13)
    return first == second
