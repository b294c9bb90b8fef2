"""How many steps each phase of a method gets: by count, by CPU time, or as a past run had them."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Protocol

from gramc.compiler.diagnostics import GramcError

Advance = Callable[[int], None]
"""Makes that many steps for each particle. Two calls must do what one call of their sum does."""

_FULL_STEPS_UP_TO_ROWS = 20
_LEAST_TAPERED_SHARE = 0.005
_LEAST_FIRST_SHARE = 0.1  # chains that come straight from the prior have further to go


class Budget(Protocol):
    def begin(self, trials: int, new_rows: range) -> None:
        """Open the allowance for going on to `trials`, which brings in those rows."""

    def spend(self, share: float, advance: Advance, made: int) -> int:
        """Use that share of the allowance, or what is left of it. Returns the steps made.

        They include the first `made`, which were made before the job was resumed.
        """

    def skip(self, steps: int) -> None:
        """Pass a phase of that many steps, which ended before the job was resumed."""

    def reopen(self) -> None:
        """Make what is left the whole allowance."""


class StepBudget:
    """A step costs in proportion to the rows, so with `taper` the work grows as their logarithm."""

    def __init__(self, steps: int, *, taper: bool) -> None:
        self._steps = steps
        self._taper = taper
        self._allowance = self._left = 0

    def begin(self, trials: int, new_rows: range) -> None:
        share = 1.0
        if self._taper and new_rows.stop > _FULL_STEPS_UP_TO_ROWS:
            earned = len(new_rows) * (_FULL_STEPS_UP_TO_ROWS / new_rows.stop) ** 2
            least = _LEAST_TAPERED_SHARE if new_rows.start else _LEAST_FIRST_SHARE
            share = min(1.0, max(least, earned))
        self._allowance = self._left = max(round(self._steps * share), min(self._steps, 10))

    def spend(self, share: float, advance: Advance, made: int) -> int:
        steps = min(self._left, max(1, round(share * self._allowance)))
        self._left -= steps
        advance(steps - made)
        return steps

    def skip(self, steps: int) -> None:
        self._left -= steps

    def reopen(self) -> None:
        self._allowance = self._left


class TimeBudget:
    """Shares what is left of `seconds` equally among the visits to come."""

    def __init__(self, seconds: float, visits: Iterable[int], clock: Callable[[], float]) -> None:
        self._seconds = seconds
        self._clock = clock
        self._visits_left = {trials: n + 1 for n, trials in enumerate(sorted(visits, reverse=True))}
        self._allowance = self._deadline = 0.0

    def begin(self, trials: int, new_rows: range) -> None:
        now = self._clock()
        self._allowance = (self._seconds - now) / self._visits_left[trials]
        self._deadline = now + self._allowance

    def spend(self, share: float, advance: Advance, made: int) -> int:
        started = self._clock()
        seconds = min(share * self._allowance, self._deadline - started)
        steps, batch = 0, int(seconds > 0)
        while batch:
            advance(batch)
            steps += batch
            used = max(self._clock() - started, 1e-7)
            if used >= 0.97 * seconds:
                break
            # Never stake more than a few times the work measured so far on the measurement.
            batch = int(steps * min(8.0, (seconds - used) / used))
        return made + steps

    def skip(self, steps: int) -> None:
        pass

    def reopen(self) -> None:
        self._allowance = max(0.0, self._deadline - self._clock())


class ReplayBudget:
    """`recorded` gives, by amount of data, the steps of each phase in order."""

    def __init__(self, recorded: Mapping[str, Sequence[int]]) -> None:
        self._recorded = recorded
        self._phases: Iterator[int] = iter(())

    def begin(self, trials: int, new_rows: range) -> None:
        self._phases = iter(self._recorded.get(str(trials), ()))

    def spend(self, share: float, advance: Advance, made: int) -> int:
        steps = next(self._phases, None)
        if steps is None:
            raise GramcError(
                "the replay has left the path of the recorded run",
                hint="a replay needs the same data, version of gramc and kind of processor",
            )
        advance(steps - made)
        return steps

    def skip(self, steps: int) -> None:
        next(self._phases)

    def reopen(self) -> None:
        pass
