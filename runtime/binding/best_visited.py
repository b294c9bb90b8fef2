"""The best hypotheses that one machine has visited: the native `Pool` of `pool.gram`."""

import ctypes
import math

import numpy as np

from gramc.runtime.binding.linked_model import LinkedModel
from gramc.runtime.binding.memory import c_type
from gramc.runtime.binding.population import NativePopulation


class BestVisited:
    def __init__(self, model: LinkedModel, capacity: int) -> None:
        self._members = model.store(capacity)
        self._ranks, self._heap = np.zeros((2, capacity), np.dtype(c_type(model.records["Rank"])))
        self._heads = np.zeros(2 << capacity.bit_length(), np.int64)
        self._record = c_type(model.records["Pool"])(
            members=tuple(self._members.handle),
            capacity=capacity,
            has_reals=model.description.has_reals,
            floor=-math.inf,
            ranks=self._ranks.ctypes.data,
            heads=(self._heads.ctypes.data, len(self._heads)),
            heap=self._heap.ctypes.data,
        )
        self.address = ctypes.addressof(self._record)

    def best(self, count: int) -> NativePopulation:
        ranks = self._ranks[: self._record.count]
        scores, places = ranks["score"], np.arange(len(ranks))
        if count < len(ranks):
            places = np.flatnonzero(scores >= np.partition(scores, -count)[-count])
        order = np.lexsort((ranks["shape"][places], -scores[places]))
        return self._members.take(places[order[:count]])

    def forget(self) -> None:
        self._record.count, self._record.floor, self._heads[:] = 0, -math.inf, 0
