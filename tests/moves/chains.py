"""Setting chains going from chosen hypotheses."""

from typing import NamedTuple

import numpy as np

from gramc.runtime.binding.native_model import NativeModel
from gramc.runtime.checks.checked_model import guide_around
from gramc.runtime.inference.streams import Streams
from gramc.runtime.populations import population_of


class Target(NamedTuple):
    trials: int
    power: float = 1.0
    before: int | None = None


def started(model, machine, hypotheses, sources, target, seed=0):
    """Chain i stands at `hypotheses[sources[i]]`, scored for the target."""
    chains = model.population(len(sources))
    used, sources = np.unique(sources, return_inverse=True)
    for index, source in enumerate(used):
        chains[index] = hypotheses[source]
    machine.score(chains, range(len(used)), target.before or 0)
    chains.log_likelihood_before[:] = chains.log_likelihood
    machine.score(chains, range(len(used)), target.trials)
    chains.rearrange(sources)
    chains.power[:] = target.power
    chains.random[:] = Streams((seed,)).seeds(len(chains))
    some = population_of(model, hypotheses[:: max(len(hypotheses) // 7, 2)])
    machine.guide(guide_around(machine, some, model))
    return chains


def advance(machine, chains, target, steps):
    which = range(len(chains))
    machine.advance(chains, which, steps=steps, trials=target.trials, before=target.before)


def plant(machine, error):
    """The odds are wrong by that much one way, and by its negative on the way back."""
    machine.sampler.planted_error, machine.sampler.planted_return_error = error, -error


def all_moves(model):
    return {name: weight for moves in model.move_sets() for name, weight in moves.items()}


def sabotage(monkeypatch, change):
    make = NativeModel.machine

    def machine(self, *arguments, **options):
        made = make(self, *arguments, **options)
        change(made, options.get("moves", {}))
        return made

    monkeypatch.setattr(NativeModel, "machine", machine)
