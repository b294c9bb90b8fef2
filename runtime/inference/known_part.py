"""The known part of a posterior: the guide, and draws whose density is known.

Without real constants the guide is the best hypotheses visited, which are summed exactly. With them
it is a mixture of fitted modes, from which hypotheses are drawn.
"""

import math
from dataclasses import dataclass

import numpy as np

from gramc.runtime.inference.bridge_sampling import Draws
from gramc.runtime.inference.importance_weights import log_sum_exp
from gramc.runtime.inference.workspace import Workspace
from gramc.runtime.interface import Guide, Population, Reals
from gramc.runtime.populations import log_joints

_LISTED = 1e9  # a complete list is worth any number of draws
_DRAWING_SHARE = 0.06  # of the chains' steps
_MOST_GUIDED, _MOST_BLIND = 2_048, 256
_CHAINS_WORTH = 4  # draws, where particles and draws share out the posterior


@dataclass(frozen=True)
class KnownPart:
    """`draws` has the possible ones: first the `guided`, and then those from the grammar."""

    log_mass: float  # of prior * likelihood, roughly
    draws: Population
    counts: Reals  # how many draws each stands for
    log_densities: Reals  # in the guide
    guided: int
    guided_made: float
    blind_made: int

    def log_ratios(self, population: Population, log_densities: Reals) -> Reals:
        """log(prior * likelihood / D), where D is the density of the draws times their number."""
        log_drawn = log_densities + math.log(self.guided_made or 1)
        if self.blind_made:
            log_grammar = population.log_prior - population.log_prior_terms
            log_drawn = np.logaddexp(log_drawn, log_grammar + math.log(self.blind_made))
        return log_joints(population) - log_drawn

    def for_bridge(self) -> Draws:
        random = self.blind_made + int(self.guided_made) * (self.guided_made != _LISTED)
        return Draws(self.log_ratios(self.draws, self.log_densities), self.counts, random)

    def split(self, particles: Population, log_densities: Reals) -> tuple[Reals, Reals]:
        """The log share of each particle that the draws do not cover, and each draw's log weight.

        The share is s = 1 / (1 + Z D / n f), as in bridge_sampling.py. For any fixed Z and n, the
        particles' weights times s and the draws' f (1 - s) / D together weigh f properly.
        """
        offset = math.log(_CHAINS_WORTH) - self.log_mass
        ours = self.log_ratios(particles, log_densities) + offset
        theirs = self.log_ratios(self.draws, self.log_densities)
        log_weights = np.log(self.counts) + theirs - np.logaddexp(0, theirs + offset)
        return -np.logaddexp(0, -ours), log_weights


def listed_guide(workspace: Workspace) -> Guide | None:
    members = workspace.threads.best(workspace.threads.keep)
    return Guide(members, log_joints(members)) if len(members) else None


def known_part(
    workspace: Workspace, guide: Guide | None, trials: int, *, draws_blindly: bool
) -> KnownPart | None:
    """Set the guide, and draw. None if there is nothing possible to show for it."""
    workspace.threads.guide(guide)
    machine, parts = workspace.threads.machine, []
    guided_made, blind_made, log_mass, counts = 0.0, 0, -math.inf, np.empty(0)
    if guide:
        log_mass = log_sum_exp(guide.log_masses)
        if guide.modes:
            guided, guided_made = _drawn(workspace, trials, _MOST_GUIDED, is_guided=True)
            # Rounding may put a draw on the very bound of its mode, where it has no density.
            guided = guided.take(np.flatnonzero(machine.locate(guided) > -math.inf))
            counts = np.ones(len(guided))
        else:
            guided, guided_made = guide.members, _LISTED
            counts = _LISTED * np.exp(np.maximum(guide.log_masses - log_mass, -600))
        parts.append(guided)
    if draws_blindly:
        blind, blind_made = _drawn(workspace, trials, _MOST_BLIND, is_guided=False)
        parts.append(blind)
    if not sum(map(len, parts)):
        return None
    draws = parts[0].joined(parts[1]) if len(parts) > 1 else parts[0]
    all_counts = np.concatenate((counts, np.ones(len(draws) - len(counts))))
    log_densities = machine.locate(draws)
    return KnownPart(
        log_mass, draws, all_counts, log_densities, len(counts), guided_made, blind_made
    )


def _drawn(
    workspace: Workspace, trials: int, most: int, *, is_guided: bool
) -> tuple[Population, int]:
    """The possible draws, scored, and how many were made. A step buys one for each particle."""
    threads, streams = workspace.threads, workspace.streams_at(trials).within("draws", is_guided)
    room, parts = workspace.spare, []
    seeds, made = streams.seeds(most), 0

    def advance(steps: int) -> None:
        nonlocal made
        end = min(made + steps * workspace.settings.particles, most)
        while count := min(end - made, len(room)):
            room.random[:count] = seeds[made : made + count]
            threads.machine.draw_once(room, range(count), trials, is_guided=is_guided)
            parts.append(room.take(np.flatnonzero(room.log_prior[:count] > -math.inf)))
            threads.score(parts[-1], trials)
            made += count
        if made == most:
            workspace.budget.end_phase()

    workspace.spend(_DRAWING_SHARE, advance)
    draws = room.take(np.empty(0, np.intp))
    for part in parts:
        draws = draws.joined(part)
    threads.machine.remember(draws)
    return draws.take(np.flatnonzero(draws.log_likelihood > -math.inf)), made
