"""One thread's instance of a compiled model. `runtime/interface.py` documents its methods."""

import ctypes
import functools
import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from gramc.compiler.contract.diagnostics import GramcError
from gramc.compiler.contract.layout import layout_of
from gramc.compiler.contract.term_printing import term_texts
from gramc.compiler.contract.types import INT, REAL, STRING, ListType, TupleType, Value
from gramc.runtime.binding.buffers import Buffer
from gramc.runtime.binding.context import Context, Inputs
from gramc.runtime.binding.failures import likelihood_failure, prior_failure
from gramc.runtime.binding.memory import c_type
from gramc.runtime.binding.population import NativePopulation
from gramc.runtime.binding.predictor import NativePredictor, over_all_paths
from gramc.runtime.hypothesis.printing import NODE, Spelling
from gramc.runtime.interface import (
    Counters,
    Enumeration,
    Failure,
    Hypothesis,
    Population,
    Prediction,
    Scored,
    Trip,
)
from gramc.runtime.sampler.move_table import jump_chance
from gramc.runtime.task import Row, Task

if TYPE_CHECKING:
    from gramc.runtime.binding.linked_model import NativeModel

_FIRST_MEMORIES, _MEMORIES = 1 << 7, 1 << 16
_REFIT_CHANCE = 0.06  # a fit costs about ten evaluations
_PATHS = 256
_TRACE = TupleType((INT, STRING, ListType(ListType(INT))))  # see `_note_trace` in rewriting.gram


class NativeMachine:
    def __init__(
        self,
        model: "NativeModel",
        task: Task,
        params: Mapping[str, Value],
        keep: int,
        moves: tuple[tuple[str, float], ...],
        inputs: Inputs | None = None,
    ) -> None:
        self._model, self._entries, self._task = model, model.entries, task
        description, self._params = model.description, params
        self._inputs, self._keep, self._moves = inputs or Inputs(model, task, params), keep, moves
        self.context = Context(model, self._inputs, first_epoch=0)
        weights = sorted(
            {p.weight for p in description.grammar.productions if isinstance(p.weight, str)}
        )
        self._table = model.grammar_table(tuple((name, params[name]) for name in weights), moves)
        self._move_names = model.variants("Choice", "move")
        self._limit_names = ("size", *model.variants("_Machine", "status")[1:])

        self._buffers: list[Buffer] = []
        self._scratch = model.population(4)  # one hypothesis to look at, and three for the sampler
        self._best = model.population(max(min(keep, 2**16 - 1), 1))
        self._counts = np.zeros((3, max(len(self._move_names), len(self._limit_names))), np.int64)
        # Real constants make nearly every proposal new, and then remembering is a loss.
        self._memories = 0 if description.has_reals else _FIRST_MEMORIES
        self.scorer = self._record("Scorer", stops_early=True, most_memories=_MEMORIES)
        self.scorer.memories.start = self._reserve(
            _MEMORIES * layout_of(model.records["Memory"]).size
        )
        self.scorer.memories.length = self._memories
        self._pool = self._record(
            "Pool",
            members=tuple(self._best.handle),
            capacity=len(self._best),
            floor=-math.inf,
            shapes=self._reserve(8 * len(self._best)),
            hints=self._reserve(2 << 12),
        )
        self._jump_chance = jump_chance(dict(moves))
        self._guide = self._record("Guide")
        self._scouting = self._record(
            "Scouting", refit_chance=_REFIT_CHANCE * description.is_fittable, bolder=self._table[1]
        )
        self._borrowed_trials: int | None = None
        self.sampler = self._record(
            "Sampler",
            guide=ctypes.addressof(self._guide),
            scouting=ctypes.addressof(self._scouting),
            grammar=self._table[0],
            scorer=ctypes.addressof(self.scorer),
            pool=ctypes.addressof(self._pool),
            current=self._scratch.nodes_at(1),
            spare=self._scratch.nodes_at(2),
            fresh=self._scratch.nodes_at(3),
            densities=self._reserve(8 * len(description.grammar.latents)),
            proposals=self._counts[0].ctypes.data,
            acceptances=self._counts[1].ctypes.data,
            limits=self._counts[2].ctypes.data,
        )
        self.context.condition(0)

    def sibling(self) -> "NativeMachine":
        settings = self._params, self._keep, self._moves
        return NativeMachine(self._model, self._task, *settings, self._inputs)

    def _reserve(self, size: int) -> int:
        self._buffers.append(Buffer(size))
        return self._buffers[-1].address

    def _record(self, name: str, **fields: object) -> Any:
        """A native record, on a page of its own so that threads do not share its cache lines."""
        kind = self._model.records[name]
        record = c_type(kind).from_address(self._reserve(layout_of(kind).size))
        record.__init__(**fields)
        return record

    def call(self, entry: Any, *arguments: object) -> Any:
        """Run an entry point of the sampler."""
        result = entry(self.context.address, ctypes.addressof(self.sampler), *arguments)
        self.context.raise_fault()
        return result

    def _on(self, entry: Any, population: Population, which: range, *rest: int) -> Any:
        assert isinstance(population, NativePopulation)
        if which.step != 1 or which.start < 0 or which.stop > len(population):
            raise IndexError(which)
        return self.call(entry, population.handle, which.start, which.stop, *rest)

    def _loaded(self, hypothesis: Hypothesis) -> int:
        self._scratch[0] = hypothesis
        return self._scratch.nodes_at(0)

    @functools.cached_property
    def _earlier(self) -> Context:
        return Context(self._model, self._inputs, first_epoch=1 << 62)

    @functools.cached_property
    def _spelling(self) -> Spelling:
        return Spelling(self._model.description, self._inputs.memory.labels)

    def draw(self, population: Population, which: range, *, keeps_any: bool = False) -> None:
        if not self._on(self._entries.draw, population, which, keeps_any):
            title, span = "no draw from the prior gave a possible hypothesis", None
            if self.context.fields.failures:
                cause, span, _ = self.context.latest_failure()
                title += f"; in the last, {cause}"
            hint = "raise the size limit, loosen each `require`, and check the priors' parameters"
            raise GramcError(title, span, hint)

    def score(self, population: Population, which: range, trials: int) -> None:
        self.context.condition(trials)
        self._on(self._entries.score, population, which)

    def advance(
        self,
        population: Population,
        which: range,
        *,
        steps: int | Sequence[int],
        trials: int,
        before: int | None = None,
        scouting: bool = False,
        may_go_on: Callable[[], bool] = lambda: True,
    ) -> list[int]:
        self.context.condition(trials)
        self._scouting.is_on = scouting
        if scouting and trials != self._borrowed_trials:
            self._borrow(trials)
        self.sampler.is_bridging = before is not None
        if before is not None:
            self._earlier.condition(before)
            self.sampler.earlier = self._earlier.address
        left = np.full(len(which), steps, np.int64)
        while True:
            is_done = self._on(self._entries.advance, population, which, left.ctypes.data)
            if before is not None:
                self._earlier.raise_fault()
            if is_done or not may_go_on():
                return [] if is_done else left.tolist()

    def _borrow(self, trials: int) -> None:
        """Show the scouts the numbers in the latest rows."""
        description, task = self._model.description, self._task
        self._borrowed_trials = trials
        if any(each.constant == INT for each in description.grammar.nonterminals):
            self._numbers = np.array(task.latest_numbers(trials), np.int64)
            self._scouting.numbers = self._numbers.ctypes.data, len(self._numbers)
        if description.has_relative_reals:
            columns = enumerate(description.schema.columns)
            sizes = [(*task.sizes(at, trials), c.observed) for at, c in columns if c.type == REAL]
            self._sizes = (c_type(self._model.records["Size"]) * len(sizes))(*sizes)
            self._scouting.sizes = ctypes.addressof(self._sizes), len(sizes)

    def search(self) -> None:
        self.sampler.is_searching = True

    def guide(self, hypotheses: Sequence[Hypothesis]) -> None:
        by_shape: dict[int, Hypothesis] = {}
        for hypothesis in hypotheses:
            by_shape.setdefault(self.shape(hypothesis), hypothesis)
        self._members = members = self._model.population(len(by_shape))
        for index, (shape, hypothesis) in enumerate(by_shape.items()):
            members[index], members.shape[index] = hypothesis, shape
        self._chances = chances = 1 / np.arange(1, len(members) + 1)
        chances /= chances.sum()
        self._guide.members, self._guide.chances = (
            tuple(members.handle),
            (chances.ctypes.data, len(chances)),
        )
        self._guide.jump_chance = self._jump_chance if by_shape else 0

    def take_best(self) -> list[Scored]:
        best, pool = self._best, self._pool
        columns = (best.shape, best.log_prior, best.log_likelihood)
        scores = zip(*(column[: pool.count].tolist() for column in columns), strict=True)
        found = [Scored(best[index], *numbers) for index, numbers in enumerate(scores)]
        pool.count, pool.worst, pool.floor = 0, 0, -math.inf
        return sorted(found, key=lambda item: (-(item.log_prior + item.log_likelihood), item.shape))

    def take_counters(self) -> Counters:
        names = (self._move_names, self._move_names, self._limit_names)
        proposed, accepted, limits = (
            +Counter(dict(zip(labels, counts, strict=False)))
            for labels, counts in zip(names, self._counts.tolist(), strict=True)
        )
        counters = Counters(proposed, accepted, self.sampler.evaluations, limits)
        self._counts[:] = self.sampler.evaluations = 0
        return counters

    @functools.cached_property
    def predictor(self) -> NativePredictor:
        return NativePredictor(
            self._model, self._inputs, self.context, self._counts[2], self._log_likelihood
        )

    def _log_likelihood(self, one: Population, trials: int) -> float:
        self.score(one, range(1), trials)
        return float(one.log_likelihood[0])

    def predict(self, hypothesis: Hypothesis, trials: range) -> list[Prediction]:
        paths = self.predictor.by_path(hypothesis, trials, paths=_PATHS, seed=0) if trials else ()
        return over_all_paths(paths)

    def digests(self, population: Population, trials: range) -> NDArray[np.int64]:
        return self.predictor.digests(population, trials)

    def failure(self, hypothesis: Hypothesis, trials: int) -> Failure | None:
        model, context, nodes = self._model, self.context, self._loaded(hypothesis)
        context.condition(trials)

        def log_prior_of(at: int) -> float:
            return float(self.call(self._entries.log_prior, nodes, at, at + 1))

        found = prior_failure(model, context, hypothesis, nodes, log_prior_of)
        return found or likelihood_failure(model, context, nodes)

    def productions(self, hypothesis: Hypothesis) -> list[int]:
        return [node[0] for node in NODE.iter_unpack(hypothesis)]

    def rounded(self, hypothesis: Hypothesis, digits: int) -> Hypothesis:
        return self._spelling.rounded(hypothesis, digits)

    def traces(self, hypothesis: Hypothesis) -> list[list[str]]:
        fields, found = self.context.fields, []
        signatures = {each.name: each for each in self._model.description.signatures}
        self.context.condition(0)
        fields.is_tracing, fields.traces = True, 0
        try:
            self.context.run(self._loaded(hypothesis), "predicting", len(self._task.rows))
        finally:
            fields.is_tracing = False
        address = fields.traces
        while address:
            address, name, terms = self._inputs.memory.read(_TRACE, address)
            found.append([term_texts(term, signatures[name])[0] for term in terms])
        return found[::-1]

    def simulate(self, hypothesis: Hypothesis, seed: int) -> list[Row] | None:
        context, rows = self.context, self._task.rows
        context.condition(0)
        context.fields.random = seed % 2**63
        if context.run(self._loaded(hypothesis), "simulating", len(rows)) == -math.inf:
            return None
        kind, memory = self._inputs.row_type, self._inputs.memory
        stored: Any = memory.read_array(kind, context.fields.rows, len(rows))
        drawn = [row[1:] for row in stored]
        # The model sees nothing of the rows that it takes as given, so they start from zero.
        zeros = memory.zero(kind)[1:]
        observed = [column.observed for column in self._model.description.schema.columns]
        for at in range(context.fields.first):
            cells = zip(observed, zeros, drawn[at], strict=True)
            drawn[at] = tuple(zero if is_observed else cell for is_observed, zero, cell in cells)
        is_finite = all(math.isfinite(c) for row in drawn for c in row if isinstance(c, float))
        return drawn if is_finite else None

    def format(self, hypothesis: Hypothesis) -> str:
        return self._spelling.format(hypothesis)

    def parse(self, text: str) -> Hypothesis:
        return self._spelling.parse(text)

    def shape(self, hypothesis: Hypothesis) -> int:
        count = len(hypothesis) // NODE.size
        return int(self.call(self._entries.shape, hypothesis, count))

    def enumeration(self, trials: int) -> Enumeration:
        from gramc.runtime.binding.enumeration import NativeEnumeration

        context = Context(self._model, self._inputs, first_epoch=0)
        context.condition(trials)
        return NativeEnumeration(self._model, context, self._table[0], self._params)

    def tune(
        self,
        *,
        stops_early: bool = True,
        remembers: bool = True,
        redraws: bool = True,
        ignores_data: bool = False,
    ) -> None:
        self.scorer.stops_early, self.scorer.ignores_data = stops_early, ignores_data
        self.scorer.memories.length = self._memories if remembers else 0
        self.sampler.grammar = self._table[0]
        if not redraws:  # other machines share the table, so change a copy
            grammar = self._record("Grammar")
            ctypes.memmove(ctypes.addressof(grammar), self._table[0], ctypes.sizeof(grammar))
            grammar.redraw_chance = 0
            self.sampler.grammar = ctypes.addressof(grammar)

    def round_trip(self, population: Population, index: int) -> Trip | None:
        assert isinstance(population, NativePopulation)
        returned = self._scratch
        move = self.call(
            self._entries.round_trip, population.address_of(index), returned.address_of(0)
        )
        if move < 0:
            return None
        return Trip(self._move_names[move], returned[0], float(returned.log_prior[0]))

    def score_carefully(self, hypothesis: Hypothesis, trials: int) -> float:
        self.context.condition(trials)
        last = self._task.trial_starts[trials]
        log_likelihood = self.context.run(self._loaded(hypothesis), "scoring", last)
        self.context.require_all_observed()
        if self.context.fields.columns_used:  # only the careful copy sums over blank cells
            self.score(self._scratch, range(1), trials)
            return float(self._scratch.log_likelihood[0])
        return log_likelihood

    def unknowns(self, hypothesis: Hypothesis) -> dict[str, bytes]:
        start, found = 0, {}
        for latent in self._model.description.grammar.latents:
            end = start + NODE.size * NODE.unpack_from(hypothesis, start)[1]
            found[latent.name], start = hypothesis[start:end], end
        return found

    def log_priors(self, hypothesis: Hypothesis) -> dict[str, float]:
        nodes, start, found = self._loaded(hypothesis), 0, {}
        for name, part in self.unknowns(hypothesis).items():
            end = start + len(part) // NODE.size
            found[name], start = self.call(self._entries.log_prior, nodes, start, end), end
        return found

    def compare(
        self, before: Population, after: Population, which: NDArray[np.intp]
    ) -> tuple[NDArray[np.intp], dict[str, NDArray[np.float64]]]:
        from gramc.runtime.binding.differences import differences

        assert isinstance(before, NativePopulation) and isinstance(after, NativePopulation)
        return differences(self._model.description.grammar, before, after, which)
