"""The whole prior's mass: what the size limit, `require` and `prior` make of the grammar's 1."""

import functools
import math

import numpy as np

from gramc.runtime.inference.evidence import UNKNOWN_ERROR, Evidence
from gramc.runtime.inference.importance_weights import log_sum_exp
from gramc.runtime.inference.streams import Streams
from gramc.runtime.interface import Machine, Population, Reals

_WANTED_ERROR = 0.01


class Normaliser:
    """The mean weight of up to `most` draws from the grammar, made in `room`.

    A prior may read the data. It is taken to be unchanged while its first draws are.
    """

    def __init__(
        self, machine: Machine, room: Population, streams: Streams, most: int, *, may_vary: bool
    ) -> None:
        self._machine, self._room, self._streams = machine, room, streams
        self._most, self._may_vary = most, may_vary
        self._found: dict[bytes, Evidence] = {}
        self._latest: tuple[int, Evidence] | None = None

    def at(self, trials: int) -> Evidence:
        if self._latest is None or (self._may_vary and self._latest[0] != trials):
            first = self._batch(0, trials)
            if first.tobytes() not in self._found:
                self._found = {first.tobytes(): self._estimate(first, trials)}
            self._latest = trials, self._found[first.tobytes()]
        return self._latest[1]

    @functools.cached_property
    def usual_log_prior(self) -> float:
        """Of a middling draw."""
        self._batch(0, 0)
        allowed = self._room.log_prior[self._room.log_prior > -math.inf]
        return float(np.median(allowed)) if len(allowed) else -math.inf

    def _estimate(self, first: Reals, trials: int) -> Evidence:
        log_sum, log_squares, count, batch = -math.inf, -math.inf, 0, first
        while True:
            log_sum = float(np.logaddexp(log_sum, log_sum_exp(batch)))
            log_squares = float(np.logaddexp(log_squares, log_sum_exp(2 * batch)))
            count += len(batch)
            if log_sum == -math.inf:
                found = Evidence(-math.log(2 * count), UNKNOWN_ERROR)
            else:
                variance = max(math.exp(log_squares - 2 * log_sum) - 1 / count, 1 / count**2)
                found = Evidence(log_sum - math.log(count), math.sqrt(variance))
            if (
                count >= self._most * (1 if found.error < 0.1 else 16)
                or found.error < _WANTED_ERROR
            ):
                return found
            batch = self._batch(count, trials)

    def _batch(self, number: int, trials: int) -> Reals:
        room = self._room
        room.random[:] = self._streams.within(number).seeds(len(room))
        self._machine.draw_once(room, range(len(room)), trials, is_guided=False)
        return np.where(room.log_prior > -math.inf, room.log_prior_terms, -math.inf)
