"""Particles in native memory."""

import ctypes
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from gramc.compiler.contract.layout import layout_of
from gramc.compiler.contract.types import RecordType
from gramc.runtime.binding.buffers import Buffer
from gramc.runtime.hypothesis.tree import NodeLayout
from gramc.runtime.interface import Hypothesis, Population

SPARE_NODES = 16  # native code copies nodes in blocks, and so reads and writes past the end


class NativePopulation:
    """One row of memory a particle: the `Particle` record, then room for its nodes."""

    def __init__(self, words: NDArray[np.int64], particle: RecordType, node: NodeLayout) -> None:
        self._words, self._particle, self._address = words, particle, int(words.ctypes.data)
        self._node = node
        self._header, self._stride = layout_of(particle).size, 8 * int(words.shape[1])
        fields = {name: self._words[:, at] for at, (name, _) in enumerate(particle.fields)}
        self.random: NDArray[np.uint64] = fields["random"].view(np.uint64)
        self.power: NDArray[np.float64] = fields["power"].view(np.float64)
        self.log_prior: NDArray[np.float64] = fields["log_prior"].view(np.float64)
        self.log_prior_terms: NDArray[np.float64] = fields["log_prior_terms"].view(np.float64)
        self.log_likelihood: NDArray[np.float64] = fields["log_likelihood"].view(np.float64)
        self.log_likelihood_before: NDArray[np.float64] = fields["log_likelihood_before"].view(
            np.float64
        )
        self.boldness: NDArray[np.float64] = fields["boldness"].view(np.float64)
        self.log_sought: NDArray[np.float64] = fields["log_sought"].view(np.float64)
        self.shape: NDArray[np.int64] = fields["shape"]
        self.length: NDArray[np.int64] = fields["length"]
        self._indices = range(len(words))
        self.handle = (ctypes.c_int64 * 2)(self._address, self._stride)  # `Particles`

    @classmethod
    def empty(
        cls, count: int, capacity: int, particle: RecordType, node: NodeLayout
    ) -> "NativePopulation":
        """Its pages take no memory until they are used."""
        width = (layout_of(particle).size + node.size * (capacity + SPARE_NODES)) // 8
        words = np.frombuffer(Buffer(8 * count * width).bytes, np.int64, count * width)
        return cls(words.reshape(count, width), particle, node)

    @classmethod
    def packed(
        cls, hypotheses: Sequence[Hypothesis], particle: RecordType, node: NodeLayout
    ) -> "NativePopulation":
        header, lengths = bytes(layout_of(particle).size), list(map(len, hypotheses))
        room = max(lengths, default=0) + node.size * SPARE_NODES
        rows = bytearray().join([header + each.ljust(room, b"\0") for each in hypotheses])
        words = np.frombuffer(rows, np.int64).reshape(len(lengths), (len(header) + room) // 8)
        population = cls(words, particle, node)
        population.length[:] = np.array(lengths, np.int64) // node.size
        return population

    def has_room(self, nodes: int) -> bool:
        return self._header + self._node.size * (nodes + SPARE_NODES) <= self._stride

    def hypotheses(self) -> list[Hypothesis]:
        starts = self._address + self._header + self._stride * np.arange(len(self))
        sizes = self.length * self._node.size
        return list(map(ctypes.string_at, starts.tolist(), sizes.tolist()))

    def __len__(self) -> int:
        return len(self._words)

    def address_of(self, index: int) -> int:
        return self._address + self._indices[index] * self._stride

    def nodes_at(self, index: int) -> int:
        return self.address_of(index) + self._header

    def nodes(self, particles: NDArray[np.intp], places: NDArray[np.intp]) -> NDArray[np.void]:
        """One node of each particle."""
        rows = self._words[:, self._header // 8 :].view(self._node.dtype)
        return rows[particles, places]

    def set_values(
        self, particles: NDArray[np.intp], places: NDArray[np.intp], bits: NDArray[np.int64]
    ) -> None:
        rows = self._words[:, self._header // 8 :].view(self._node.dtype)
        rows["value"][particles, places] = bits

    def __getitem__(self, index: int) -> Hypothesis:
        return ctypes.string_at(self.nodes_at(index), self._node.size * int(self.length[index]))

    def __setitem__(self, index: int, hypothesis: Hypothesis) -> None:
        if not self.has_room(len(hypothesis) // self._node.size):
            raise ValueError("the hypothesis is of another model")
        ctypes.memmove(self.nodes_at(index), hypothesis, len(hypothesis))
        self.length[index] = len(hypothesis) // self._node.size

    def rearrange(self, sources: Sequence[int] | NDArray[np.intp]) -> None:
        random, power = self.random.copy(), self.power.copy()
        used = (self._header + self._node.size * int(self.length.max(initial=0))) // 8
        self._words[:, :used] = self._words[np.asarray(sources), :used]
        self.random[:], self.power[:] = random, power

    def copy_from(self, other: Population, sources: NDArray[np.intp]) -> None:
        assert isinstance(other, NativePopulation)
        random, power = self.random.copy(), self.power.copy()
        particles, words = ragged((self._header + self._node.size * other.length[sources]) // 8)
        self._words[particles, words] = other._words[sources[particles], words]
        self.boldness[:] = 0  # as a copy of a scout would have
        self.random[:], self.power[:] = random, power

    def take(self, indices: NDArray[np.intp]) -> "NativePopulation":
        longest = int(self.length[indices].max(initial=0))
        width = (self._header + self._node.size * (longest + SPARE_NODES)) // 8
        return NativePopulation(
            np.ascontiguousarray(self._words[indices, :width]), self._particle, self._node
        )

    def joined(self, other: Population) -> "NativePopulation":
        assert isinstance(other, NativePopulation)
        width = max(self._stride, other._stride) // 8
        words = np.zeros((len(self) + len(other), width), np.int64)
        words[: len(self), : self._stride // 8] = self._words
        words[len(self) :, : other._stride // 8] = other._words
        return NativePopulation(words, self._particle, self._node)

    def put(self, indices: NDArray[np.intp], other: "NativePopulation") -> None:
        """The reverse of `take`."""
        self._words[indices, : other._stride // 8] = other._words


def ragged(lengths: NDArray[np.int64]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The row and the column of every cell of a table whose rows have these lengths."""
    rows = np.repeat(np.arange(len(lengths)), lengths)
    return rows, np.arange(len(rows)) - (lengths.cumsum() - lengths)[rows]
