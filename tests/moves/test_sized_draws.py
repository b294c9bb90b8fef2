"""Blind draws of chosen sizes, against every hypothesis of spaces with binders."""

import math

import numpy as np
import pytest
from scipy import stats

from gramc.runtime.inference.streams import Streams
from gramc.runtime.populations import population_of
from moves.spaces import SPACES, TASK, WRAPPERS
from moves.test_discrete import ALARM, fit

DRAWS = 20_000
CASES = {
    "binders": (SPACES["binders"], range(3, 6)),
    "binders, past the limit": (SPACES["binders"], range(5, 9)),
    "binders, of any size": (SPACES["binders"], range(0)),
    "wrappers": (WRAPPERS, range(4, 7)),
    "lexicon": (SPACES["lexicon"], range(2, 4)),
    "constants": (SPACES["constants"], range(2, 4)),
}
each_case = pytest.mark.parametrize(("space", "sizes"), CASES.values(), ids=CASES)


def aimed(space, sizes):
    """A machine, and the density that it claims for each hypothesis that the prior allows."""
    machine, members = space.model.machine(TASK, {}), population_of(space.model, space.hypotheses)
    machine.aim(sizes)
    machine.score(members, range(len(members)), 0)
    return machine, np.where(
        members.log_prior > -math.inf, np.exp(machine.locate(members).blind), 0
    )


def sought(space, machine, seekers, **options):
    chains = space.model.population(seekers)
    chains.random[:], chains.log_sought[:] = Streams((0,)).seeds(seekers), -math.inf
    machine.draw_blindly(chains, range(seekers), **options)
    return chains.take(np.flatnonzero(chains.log_sought > -math.inf))


@each_case
def test_draws_have_the_density_that_is_claimed(space, sizes):
    machine, densities = aimed(space, sizes)
    drawn = sought(space, machine, DRAWS, count=1, trials=0, log_slight=-math.inf)
    assert stats.binomtest(len(drawn), DRAWS, min(densities.sum(), 1)).pvalue > ALARM
    assert fit(space, drawn, densities / densities.sum())[0] > ALARM
    assert fit(space, drawn, densities**0.7 / (densities**0.7).sum())[0] < ALARM


@each_case
def test_every_hypothesis_of_those_sizes_can_be_drawn_and_no_other(space, sizes):
    machine, densities = aimed(space, sizes)
    fits = [not sizes or set(machine.sizes(each)) <= set(sizes) for each in space.hypotheses]
    assert ((densities > 0) == (fits & (space.log_priors > -math.inf))).all()


@each_case
@pytest.mark.parametrize("rounding", [-math.inf, 1.0])
def test_the_weights_give_the_exact_mass_and_posterior(space, sizes, rounding):
    """`rounding` is the least weight that is kept as it is, in nats above the mean."""
    machine, densities = aimed(space, sizes)
    masses = np.exp(space.log_priors + space.log_likelihoods[3]) * (densities > 0)
    seekers, count, log_slight = 4_000, 10, math.log(masses.sum()) + rounding
    kept = sought(space, machine, seekers, count=count, trials=3, log_slight=log_slight)
    numbers = {hypothesis: number for number, hypothesis in enumerate(space.hypotheses)}
    found = np.array([numbers[each] for each in kept.hypotheses()])
    for part in (masses > 0, space.log_likelihoods[3] > np.median(space.log_likelihoods[3])):
        weights = np.zeros(seekers)
        weights[: len(kept)] = np.exp(kept.log_sought) * part[found] / count
        assert abs(weights.mean() - masses[part].sum()) < 4.5 * stats.sem(weights)
        assert stats.sem(weights) < 0.05 * masses[part].sum()
