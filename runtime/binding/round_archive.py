"""The native `Archive` of `archive.gram`. `runtime/interface/` documents the methods."""

import ctypes
from collections.abc import Sequence
from typing import Any

import numpy as np

from gramc.runtime.binding.linked_model import LinkedModel
from gramc.runtime.binding.memory import c_type
from gramc.runtime.binding.population import NativePopulation
from gramc.runtime.interface import Habit, Population, Reals
from gramc.runtime.populations import freeze, thaw, traits_of

_ROOM = 8  # for each scout's finds in one round; a power of two


class NativeRoundArchive:
    def __init__(
        self, model: LinkedModel, habits: Sequence[Habit], prior_share: float, traits_in_nat: float
    ) -> None:
        self._finds, self._habits = model.store(_ROOM * len(habits)), np.array(habits, float)
        self._record = c_type(model.records["Archive"])(
            prior_share=prior_share,
            traits_in_nat=traits_in_nat,
            finds=tuple(self._finds.handle),
            room=_ROOM,
            habits=self._habits.ctypes.data,
        )
        self.address = ctypes.addressof(self._record)

    def stock(self, members: Population, chances: Reals, floors: Reals) -> None:
        assert isinstance(members, NativePopulation)
        record, reaches = self._record, chances.cumsum()
        traits = traits_of(members, record.traits_in_nat)
        self._held = members, reaches, traits, floors
        record.members, record.traits = tuple(members.handle), traits.ctypes.data
        record.reaches = reaches.ctypes.data, len(reaches)
        record.floors = floors.ctypes.data, len(floors)

    def finds(self) -> Population:
        return self._finds.take(np.flatnonzero(self._finds.length))

    def clear(self) -> None:
        self._finds.length[:] = 0

    def pause(self) -> dict[str, Any]:
        return freeze(self.finds()) | {"slots": np.flatnonzero(self._finds.length).tolist()}

    def unpause(self, state: dict[str, Any]) -> None:
        self.clear()
        thaw(self._finds, state, state["slots"])
