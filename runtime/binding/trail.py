"""The trail that chains leave, in native memory. `runtime/interface/` documents the methods."""

import ctypes
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from gramc.compiler.contract.types import RecordType
from gramc.runtime.binding.memory import c_type
from gramc.runtime.binding.population import NativePopulation
from gramc.runtime.interface import Population

_FIRST_GAP = 4


class NativeTrail:
    def __init__(
        self, slots: NativePopulation, chains: int, records: Mapping[str, RecordType]
    ) -> None:
        self._slots, self._room = slots, len(slots) // chains
        self._marks = np.zeros(chains, np.dtype(c_type(records["TrailMark"])))
        self._record = c_type(records["Trail"])(
            slots=tuple(slots.handle),
            chains=chains if self._room else 0,
            room=self._room,
            marks=self._marks.ctypes.data,
        )
        self.address = ctypes.addressof(self._record)
        self.clear()

    def clear(self) -> None:
        self._marks["due"] = self._marks["gap"] = _FIRST_GAP
        self._marks["count"] = 0

    def states(self) -> tuple[Population, int]:
        return self._slots.take(self._filled()), int(self._marks["count"][0])

    def pace(self) -> list[int]:
        return list(self._marks[0].item())

    def restore(self, states: Population, pace: Sequence[int]) -> None:
        assert isinstance(states, NativePopulation)
        self._marks[:] = tuple(pace)
        self._slots.put(self._filled(), states)

    def _filled(self) -> NDArray[np.intp]:
        starts = np.arange(len(self._marks)) * self._room
        return (starts[:, None] + np.arange(self._marks["count"][0])).ravel()
