"""Draws from a model's whole prior, `prior` statements included."""

import math
from collections.abc import Iterator
from itertools import count

from gramc.compiler.diagnostics import GramcError
from gramc.runtime.interface import Hypothesis, Machine, Model
from gramc.runtime.streams import Streams

_PLAIN_BATCH = 16
_WEIGHTED_BATCH = 2_048
_MOST_REFUSALS = 1_000_000  # in a row


def prior_draws(
    model: Model, machine: Machine, streams: Streams
) -> Iterator[tuple[Hypothesis, float]]:
    """Endless (hypothesis, log prior).

    A draw from the grammar is kept with chance exp(its prior terms - the greatest seen so far).
    That is exact once the greatest has been seen, which the first batch nearly always ensures.
    """
    size = _WEIGHTED_BATCH if model.description.has_prior_terms else _PLAIN_BATCH
    population = model.population(size)
    generator = streams.generator()
    greatest, refusals = -math.inf, 0
    for batch in count():
        population.random[:] = streams.within(batch).seeds(size)
        machine.draw(population, range(size))
        greatest = max(greatest, float(population.log_prior_terms.max()))
        if greatest == -math.inf:
            raise GramcError(f"the `prior` statements rule out all of {size:,} hypotheses drawn")
        for index, log_terms in enumerate(population.log_prior_terms.tolist()):
            refusals += 1
            if generator.random() < math.exp(log_terms - greatest):
                refusals = 0
                yield population[index], float(population.log_prior[index])
        if refusals > _MOST_REFUSALS:
            title = f"the `prior` statements refused {_MOST_REFUSALS:,} draws in a row"
            raise GramcError(title, hint="they are too far from the grammar's weights to draw from")
