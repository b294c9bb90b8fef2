"""The runtime's whole view of a compiled model.

Vocabulary: a *hypothesis* is one value of every unknown of the model. A *particle* is a hypothesis
with its scores and its own random stream. A *trial* is one row, or one declared group of rows.
L_t is the likelihood of the first t trials. A *machine* is one thread's instance of a model.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from gramc.compiler.contract.description import Description
from gramc.compiler.contract.diagnostics import Span
from gramc.compiler.contract.types import Value
from gramc.runtime.hypothesis.notation import Notation
from gramc.runtime.task import Row, Task

Reals = NDArray[np.float64]

Hypothesis = bytes
"""Flat nodes in prefix order. Equal bytes are equal hypotheses. Store the text, not the bytes."""


class Population(Protocol):
    """Particles in native memory. The arrays are writable views, with one entry a particle."""

    random: NDArray[np.uint64]  # the state of each random stream; any value is a good seed
    power: NDArray[np.float64]  # see `Machine.advance`; starts at 1
    log_prior: NDArray[np.float64]  # includes `log_prior_terms`
    log_prior_terms: NDArray[np.float64]  # the part that `prior` statements add
    log_likelihood: NDArray[np.float64]  # never NaN; -inf for an impossible hypothesis
    log_likelihood_before: NDArray[np.float64]
    boldness: NDArray[np.float64]  # a scout's chance of proposing a large new part; starts at 0
    log_sought: NDArray[np.float64]  # see `Machine.draw_blindly`
    shape: NDArray[np.int64]  # see `Scored`; set by `Machine.score` and `Machine.locate`

    def __len__(self) -> int: ...

    def __getitem__(self, index: int) -> Hypothesis: ...

    def hypotheses(self) -> list[Hypothesis]: ...

    def __setitem__(self, index: int, hypothesis: Hypothesis) -> None:
        """Replace a hypothesis. Its scores are stale until `Machine.score`."""

    def rearrange(self, sources: Sequence[int] | NDArray[np.intp]) -> None:
        """Give particle i the hypothesis and scores of `sources[i]`; streams and powers stay."""

    def copy_from(self, other: "Population", sources: NDArray[np.intp]) -> None:
        """As `rearrange`, with the sources in another population of the same model."""

    def take(self, indices: NDArray[np.intp]) -> "Population":
        """A copy of those particles. It has no room to grow, so it can be scored but not moved."""

    def joined(self, other: "Population") -> "Population":
        """Such a copy of both."""


class Trail(Protocol):
    """States that some chains passed through, evenly spaced over all the steps since `clear`."""

    def clear(self) -> None: ...

    def states(self) -> tuple[Population, int]:
        """The first chain's in order, then the second's, and so on; and how many each has."""

    def pace(self) -> list[int]:
        """All else that the next steps depend on."""

    def restore(self, states: Population, pace: Sequence[int]) -> None: ...


class Scored(NamedTuple):
    """`shape` is equal for hypotheses that differ only in real numbers."""

    hypothesis: Hypothesis
    shape: int
    log_prior: float
    log_likelihood: float

    @property
    def log_joint(self) -> float:
        return self.log_prior + self.log_likelihood


class Mode(NamedTuple):
    """A peak of the posterior over one shape's real constants, and a distribution laid over it."""

    centre: Scored
    stored: Reals  # only the sampler reads these; see `modes.gram`

    @property
    def size(self) -> int:
        """How many real constants it has."""
        return int(self.stored[0])

    @property
    def log_mass(self) -> float:
        """Roughly, of prior * likelihood."""
        return self.centre.log_joint + float(self.stored[1])


class Climb(NamedTuple):
    mode: Mode
    evaluations: int
    is_done: bool


class Guide(NamedTuple):
    """A mixture of scored hypotheses or, where there are real constants, of modes around them."""

    members: Population
    log_masses: Reals  # finite; the chances are in proportion to the masses
    modes: Sequence[Reals] = ()


class Densities(NamedTuple):
    """The logs of some hypotheses' densities."""

    guided: Reals
    blind: Reals


class Prediction(NamedTuple):
    """What one hypothesis expects of one observed field or query in one row.

    Each component is (weight, value, sd), with sd None for a discrete value. The weights sum to
    at most 1; the rest is the mass of unlisted values. There are no components where the model
    takes the cell as given. `log_density` is that of the true value; NaN if there is none.
    """

    row: int
    field: str
    components: tuple[tuple[float, Value, float | None], ...]
    log_density: float


Cloud = NDArray[np.void]
"""Points for blank Real cells: `row`, `column`, `weight`, `value`, and a normal's `scale` or 0."""


class Failure(NamedTuple):
    """Why an evaluation, or a part of it that a `try` caught, came to nothing."""

    cause: str
    span: Span | None = None
    row: int | None = None
    production: int | None = None  # the innermost one that it ended
    limit: str | None = None
    times_caught: int = 0  # if the evaluation went on: its failures, of which this is the last
    is_undefined: bool = False  # an observation's probability was not a number


@dataclass
class Counters:
    """Work done. All of it is the same on any number of threads."""

    proposed: Counter[str]  # by move
    accepted: Counter[str]  # by move; a proposal equal to the current state is not counted
    evaluations: int  # proposals whose scoring began
    limits_hit: Counter[str]  # draws, proposals, scores and predictions that met each limit


class Trip(NamedTuple):
    """A proposal and its inverse. `log_odds` is the sum of the two; NaN if there is no way back."""

    move: str
    returned: Hypothesis
    log_odds: float


class Enumeration(Protocol):
    """The grammar's hypotheses within the size limit, each once, in bands of falling prior.

    The order and the mass go by the grammar alone, without `prior` and `require` statements.
    """

    @property
    def covered(self) -> float:
        """The share of their prior mass that has been given."""

    @property
    def is_finished(self) -> bool: ...

    def fill(self, population: Population, which: range) -> int:
        """Write the next hypotheses, unscored, and count them. It may stop short, to stay brief."""


class Predictor(Protocol):
    """What hypotheses expect of open cells: blank ones, and those of the trials to predict.

    Each method is about `trials`, given the trials before the first of them. If `trials` is empty,
    it is about the blank cells before it instead, given all the known cells there.

    A model that reads open cells is run along about `paths` paths, each with its own values for
    them. A row that a path fails to reach has no entries.
    """

    def by_path(
        self, hypothesis: Hypothesis, trials: range, *, paths: int, seed: int
    ) -> Iterator[tuple[float, list[Prediction]]]:
        """For each row, the weights sum to 1. On one path, a row's fields are independent."""

    def scatter(
        self,
        mixture: Mapping[Hypothesis, float],
        trials: range,
        *,
        paths: int,
        points: int,
        seed: int,
    ) -> Cloud:
        """About `points` for each cell. The hypotheses share them, and the paths, by weight."""

    def digests(self, population: Population, trials: range) -> NDArray[np.int64]:
        """By particle and row, a hash that is equal only where the predictions are."""

    def predict(self, hypothesis: Hypothesis, trials: range) -> list[Prediction]:
        """Each field by itself, over all of `by_path`."""

    def traces(self, hypothesis: Hypothesis) -> list[list[str]]:
        """For each normal form that the model asks for, the term at first and after each step."""

    def simulate(self, hypothesis: Hypothesis, seed: int) -> list[Row] | None:
        """The task's rows with every observed field drawn afresh; None if the hypothesis fails."""

    def typical_scores(
        self, hypothesis: Hypothesis, trials: int, seeds: Sequence[int]
    ) -> list[float]:
        """log L_trials of data that it draws itself, with the top-level `let`s of the true data."""


class Inspector(Protocol):
    """A look inside a machine, to check it or to explain a score."""

    def failure(self, hypothesis: Hypothesis, trials: int) -> Failure | None:
        """Why prior * L_trials is zero, or else the last failure that the model caught."""

    def tune(
        self,
        *,
        stops_early: bool = True,
        remembers: bool = True,
        redraws: bool = True,
        ignores_data: bool = False,
    ) -> None:
        """Turn shortcuts off. With `ignores_data`, the machine takes every likelihood to be 1.

        `redraws` is whether a move in an expression may also redraw one of the model's constants.
        """

    def round_trip(self, population: Population, index: int) -> Trip | None:
        """Propose from a particle, and propose the way back. None if nothing was proposed."""

    def score_carefully(self, hypothesis: Hypothesis, trials: int) -> float:
        """log L_trials by the code that predicts. A field left unobserved raises `GramcError`."""

    def unknowns(self, hypothesis: Hypothesis) -> dict[str, bytes]:
        """The part of a hypothesis that each of the model's unknowns has."""

    def log_priors(self, hypothesis: Hypothesis) -> dict[str, float]:
        """The log prior of each unknown by itself, without the model's `prior` statements."""

    def compare(
        self, before: Population, after: Population, which: NDArray[np.intp]
    ) -> tuple[NDArray[np.intp], dict[str, NDArray[np.float64]]]:
        """Those of `which` that changed, and by how much in each of some named respects.

        Exchanging the populations negates every difference.
        """

    def statistics(self, population: Population) -> dict[str, Reals]:
        """Each hypothesis's number of nodes, and the value of each of the model's constants."""

    def score_as_simulated(self, hypothesis: Hypothesis, trials: int) -> float:
        """log L_trials, with the top-level `let`s as `simulate` has them: before any data."""

    def reals(self, population: Population) -> Reals:
        """A row for each hypothesis, with its real constants. All must have one shape."""

    def set_reals(self, population: Population, values: Reals) -> None: ...

    def are_relative(self, hypothesis: Hypothesis) -> NDArray[np.bool_]:
        """For each real constant, whether its densities are those of its logarithm."""

    def narrowed(self, mode: Mode, factor: float) -> Mode:
        """With every width multiplied by that."""


class Machine(Protocol):
    """A model bound to one task and one set of params, to sample. Use it from one thread at a time.

    Machines of one task may work on disjoint ranges of one population at once, without the GIL.
    What happens to a particle depends on that particle alone, and not on how its steps are split
    into calls. A fault of the model itself, such as a field observed twice, raises `GramcError`.
    """

    @property
    def predictor(self) -> Predictor: ...

    @property
    def inspector(self) -> Inspector: ...

    @property
    def notation(self) -> Notation: ...

    def draw(self, population: Population, which: range, *, keeps_any: bool = False) -> None:
        """Draw from the grammar, given the size limit and `require`, and set the log priors.

        `prior` statements do not shape the draw: `log_prior_terms` is its importance log weight.
        With `keeps_any`, nor does `require`.
        """

    def draw_once(self, population: Population, which: range, *, is_guided: bool) -> None:
        """One draw from the guide, or from the grammar alone. Its log prior may be -inf."""

    def score(self, population: Population, which: range, trials: int) -> None:
        """Set the log priors, and `log_likelihood` to log L_trials."""

    def advance(
        self,
        population: Population,
        which: range,
        *,
        steps: int | Sequence[int],
        trials: int,
        before: int | None = None,
        scouting: bool = False,
        trail: Trail | None = None,
        may_go_on: Callable[[], bool] = ...,
    ) -> list[int]:
        """Make `steps` Metropolis-Hastings proposals for each particle, or give those not made.

        The target is prior * L_before^(1 - power) * L_trials^power, where L_None = 1 and
        0 < power <= 1 is the particle's own. The scores must be current on entry, and stay so;
        `log_likelihood_before` is used only if `before` is given and power < 1, and such a step
        costs up to two evaluations. An impossible particle accepts every proposal that the prior
        would. `may_go_on` is asked whenever evaluations have taken much fuel. Where they are slow
        for other reasons, keep calls short.

        With `scouting`, proposals also draw on the data, and the chains are no longer samples.
        """

    def log_likelihood_bound(self, hypothesis: Hypothesis, trials: int) -> float:
        """log L_trials if it predicted perfectly, with the same noise. It may be infinite."""

    def guide(self, guide: Guide | None) -> None:
        """Set what the `jump` move proposes. Any guide leaves `advance` exact."""

    def aim(self, sizes: range) -> None:
        """Set the sizes of the expressions in blind draws and in the scouts' large proposals.

        If there are none, the grammar decides.
        """

    def draw_blindly(
        self, population: Population, which: range, *, count: int, trials: int, log_slight: float
    ) -> None:
        """Each particle makes that many draws, and ends on one, picked by its importance weight.

        The weights are added to `log_sought`. Those under exp(log_slight) are rounded at random
        to that or to 0.
        """

    def locate(self, population: Population) -> Densities:
        """In the measure that the prior has."""

    def sizes(self, hypothesis: Hypothesis) -> list[int]:
        """Of each of its expressions, in productions."""

    def start_mode(self, start: Scored) -> Mode | None:
        """One that has yet to be climbed. None if there are too many constants."""

    def climb(self, mode: Mode, trials: int, *, is_thorough: bool) -> Climb:
        """One round of fitting it to prior * L_trials. See `climb_once` in `peaks.gram`."""

    def search(self) -> None:
        """From now on `advance` accepts by the ratio of the targets alone, and samples nothing."""

    def best(self, count: int) -> Population:
        """The best member of each of the best shapes visited since `forget`, best first.

        They are judged by prior * L_trials, so forget before `trials` changes. Ties are settled
        without regard to the order of visits. At most `keep` are kept.
        """

    def remember(self, population: Population) -> None:
        """Count scored hypotheses as visited."""

    def forget(self) -> None: ...

    def take_counters(self) -> Counters:
        """The work done since the last call."""

    def sibling(self) -> "Machine":
        """Another machine like this one, for another thread. It shares the task's data."""

    def shape(self, hypothesis: Hypothesis) -> int: ...

    def enumeration(self, trials: int) -> Enumeration:
        """Raises `GramcError`, with the reason, if the hypotheses cannot be listed."""


class Model(Protocol):
    """A compiled `.gram` file."""

    @property
    def description(self) -> Description: ...

    def population(self, count: int) -> Population: ...

    def packed(self, hypotheses: Sequence[Hypothesis]) -> Population:
        """Unscored, and with no room to grow, like a result of `Population.take`."""

    def trail(self, chains: int, states: int) -> Trail:
        """For the first `chains` of a population, with room for about that many states in all."""

    def affordable(self, count: int) -> int:
        """That many particles, or fewer where each needs much memory."""

    def move_sets(self) -> list[dict[str, float]]:
        """Each move with its inverse, and their usual weights."""

    def machine(
        self,
        task: Task,
        params: Mapping[str, Value],
        *,
        keep: int = 100,
        moves: Mapping[str, float] = ...,
    ) -> Machine:
        """`params` overrides defaults. `keep` bounds `Machine.best`. Takes about 1 ms.

        `moves` gives each move's weight; those left out are never made.
        """
