"""Guided and blind draws against the densities that are claimed for them.

Take equally many draws from q and from a reference r. Keep each of the first with chance
min(1, r / q), and each of the second with chance min(1, q / r). If q is the true density, both kept
sets are draws from min(q, r): as many on average, and alike in every respect.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gramc.runtime.checks.checked_model import CheckedModel, Finding, modes_around
from gramc.runtime.checks.tally import Tally
from gramc.runtime.interface import Guide, Machine, Mode, Population, Reals
from gramc.runtime.populations import log_joints

_DRAWS, _MODE_DRAWS, _PILOT = 4_000, 1_500, 500
_SIZES = (range(0), range(1, 6), range(4, 9))
_MODES, _STARTS = 3, 50
_NARROWINGS = (1.0, 0.03, 1e-3, 1e-5)
_CORES = (0.03, 0.15, 0.5)
_HUGE = 1e150  # its square is finite
_FAULT = "This is a fault in gramc."


def against_draws(checked: CheckedModel) -> Iterator[Finding]:
    machine, count = checked.machine(), checked.scaled(_DRAWS)
    machine.inspector.tune(ignores_data=True)
    yield _blind(checked, machine)
    tally = Tally(machine)
    grammar = _allowed(_once(checked, machine, count, "grammar", is_guided=False))
    guided = _allowed(_once(checked, machine, count, "guided", is_guided=True))
    sides = [_Side(s, machine.locate(s).guided, _log_grammar(s)) for s in (guided, grammar)]
    _cross(tally, "guided draws", sides, checked.random("guided"))
    yield tally.finding("guided draws", "pairs", _FAULT)
    if checked.model.description.has_reals:
        yield _modes(checked, machine)


class _Side(NamedTuple):
    draws: Population
    log_claimed: Reals
    log_reference: Reals


def _cross(
    tally: Tally, name: str, sides: list[_Side], random: np.random.Generator
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Gives the places of the draws that were kept on each side."""
    (own, reference), kept = sides, []
    for side, sign in ((own, 1), (reference, -1)):
        with np.errstate(invalid="ignore"):
            log_ratios = sign * (side.log_reference - side.log_claimed)
        is_kept = np.isfinite(log_ratios) & (log_ratios > -random.exponential(size=len(log_ratios)))
        kept.append(np.flatnonzero(is_kept))
    tally.count(f"the count of kept {name}", *map(len, kept))
    ours, theirs = (each[: min(map(len, kept))] for each in kept)
    tally.add(reference.draws.take(theirs), own.draws.take(ours), np.ones(len(ours), bool))
    return kept[0], kept[1]


def _log_grammar(draws: Population) -> Reals:
    return draws.log_prior - draws.log_prior_terms


def _once(
    checked: CheckedModel, machine: Machine, count: int, purpose: str, *, is_guided: bool
) -> Population:
    draws = checked.model.population(count)
    checked.reseed(draws, "densities", purpose)
    machine.draw_once(draws, range(count), is_guided=is_guided)
    return draws


def _allowed(draws: Population) -> Population:
    return draws.take(np.flatnonzero(draws.log_prior > -math.inf))


def _blind(checked: CheckedModel, machine: Machine) -> Finding:
    """The reference is the grammar, with other draws for each range of sizes."""
    tally, count = Tally(machine), checked.scaled(_DRAWS) // 2 + 1
    for sizes in _SIZES:
        machine.aim(sizes)
        name = f"blind draws of sizes {sizes[0]} to {sizes[-1]}" if sizes else "blind draws"
        blind = checked.drawn_blindly(machine, count, name)
        grammar = _allowed(_once(checked, machine, count, f"grammar for {name}", is_guided=False))
        sides = [_Side(s, machine.locate(s).blind, _log_grammar(s)) for s in (blind, grammar)]
        if not np.allclose(blind.log_sought, log_joints(blind) - sides[0].log_claimed):
            problem = f"the weights of {name} are not their priors over their densities. {_FAULT}"
            return Finding("blind draws", len(blind), "draws", problem)
        _cross(tally, name, sides, checked.random(name))
    return tally.finding("blind draws", "pairs", _FAULT)


def _modes(checked: CheckedModel, machine: Machine) -> Finding:
    """A narrow mode never meets a draw from the grammar, so it gets a reference of its own."""
    fitter, tally = checked.machine(), Tally(machine)
    starts = checked.drawn(fitter, _STARTS, "modes")
    modes = [mode for mode in modes_around(fitter, starts, checked.few_trials, _MODES) if mode.size]
    for number, mode in enumerate(modes):
        for factor in _NARROWINGS:
            _one_mode(checked, tally, machine.inspector.narrowed(mode, factor), number, factor)
    return tally.finding("draws from a mode", "pairs", _FAULT)


def _one_mode(checked: CheckedModel, tally: Tally, mode: Mode, number: int, factor: float) -> None:
    machine, inspector = tally.machine, tally.machine.inspector
    centre = checked.model.population(1)
    centre[0], centre.shape[0] = mode.centre.hypothesis, mode.centre.shape
    machine.guide(Guide(centre, np.zeros(1), [mode.stored]))
    count, purpose = checked.scaled(_MODE_DRAWS), f"mode {number} {factor}"
    pilot = inspector.reals(_once(checked, machine, _PILOT, f"pilot of {purpose}", is_guided=True))
    # Where rounding makes draws equal, there is no density to speak of.
    if not (np.abs(pilot).max() < _HUGE and np.diff(np.sort(pilot, axis=0), axis=0).all()):
        return
    normal = _Normal(pilot, inspector.are_relative(mode.centre.hypothesis))
    own = _once(checked, machine, count, purpose, is_guided=True)
    own.log_prior[:] = 0  # the reference's draws are not scored
    others = centre.take(np.zeros(count, np.intp))
    inspector.set_reals(others, normal.draw(count, checked.random("normal", purpose)))
    sides, distances = [], []
    for draws in (own, others):
        log_densities, distance = normal.measure(inspector.reals(draws))
        sides.append(_Side(draws, machine.locate(draws).guided, log_densities))
        distances.append(distance)
    name = f"draws from a mode of {factor:g} times the fitted width"
    ours, theirs = _cross(tally, name, sides, checked.random(purpose))
    for share, radius in zip(_CORES, np.quantile(normal.measure(pilot)[1], _CORES), strict=True):
        inside = (
            int((distances[0][ours] < radius).sum()),
            int((distances[1][theirs] < radius).sum()),
        )
        for which in (name, "draws from any mode"):
            tally.count(f"the count of kept {which}, in its central {share:.0%},", *inside)


class _Normal:
    """A normal distribution like some draws: in their logarithms, where they keep one sign."""

    def __init__(self, values: Reals, are_relative: NDArray[np.bool_]) -> None:
        self._signs = (values > 0).all(axis=0) * 1.0 - (values < 0).all(axis=0)
        self._are_relative = are_relative
        points = self._coordinates(values)
        self._mean = points.mean(axis=0)
        self._root = np.linalg.qr(points - self._mean).R / math.sqrt(len(points))

    def draw(self, count: int, random: np.random.Generator) -> Reals:
        points = self._mean + random.normal(size=(count, len(self._mean))) @ self._root
        with np.errstate(over="ignore", invalid="ignore"):
            values: Reals = np.where(self._signs, self._signs * np.exp(points), points)
        return values

    def measure(self, values: Reals) -> tuple[Reals, Reals]:
        """Each point's log density, and its squared distance from the mean.

        As in a prior, the density of a relative constant is that of its logarithm.
        """
        whitened = (self._coordinates(values) - self._mean) @ np.linalg.inv(self._root)
        distances = (whitened**2).sum(axis=1)
        log_volume = np.log(math.sqrt(2 * math.pi) * np.abs(self._root.diagonal())).sum()
        log_sizes = np.log(np.maximum(np.abs(values), np.finfo(float).tiny))
        log_stretches = log_sizes @ (self._are_relative - np.abs(self._signs))
        return log_stretches - distances / 2 - log_volume, distances

    def _coordinates(self, values: Reals) -> Reals:
        """No number for a value of the wrong sign."""
        with np.errstate(divide="ignore", invalid="ignore"):
            logs = np.log(self._signs * values)
        return np.where(self._signs, np.where(np.isfinite(logs), logs, math.nan), values)
