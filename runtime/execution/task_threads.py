"""One task's machines at work on particles: in short calls, on as many threads as are free."""

import contextlib
import math
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, field

from gramc.runtime.execution.stacks import worker_threads
from gramc.runtime.execution.thread_clock import thread_seconds
from gramc.runtime.interface import Counters, Guide, Machine, Model, Population, RoundArchive, Trail
from gramc.runtime.results.job_record import summed
from gramc.runtime.settings import Settings
from gramc.runtime.task import Task

_CALL_SECONDS = 0.02  # the aim; a call may cost a few times its forecast
_CHUNKS_PER_THREAD = 10  # particles differ in cost, so threads take them a few at a time
_WORTH_SHARING = 0.025  # of a call; less work than this is slower on two threads

_Work = Callable[[Machine, range, int], None]


class Interrupted(Exception):
    """The run was told to stop."""


@dataclass
class Control:
    """What a running job may ask of whoever scheduled it. None of it changes a result."""

    stop: threading.Event = field(default_factory=threading.Event)
    threads: Callable[[], int] = lambda: 1

    def check(self) -> None:
        if self.stop.is_set():
            raise Interrupted


class TaskThreads:
    """`Machine`'s work on whole populations. `machine` is the calling thread's own."""

    def __init__(
        self, model: Model, task: Task, settings: Settings, control: Control, *, keep: int
    ) -> None:
        chosen = {"moves": dict.fromkeys(settings.moves.split(","), 1.0)} if settings.moves else {}
        self.is_searching = False  # see `Machine.search`
        self._control = control
        self.keep = keep
        self.machine = model.machine(task, settings.params, keep=keep, **chosen)
        self._machines = [self.machine]
        self._other_threads: list[ThreadPoolExecutor] = []
        self._offset = -thread_seconds()  # what to add to this thread's clock
        self._quotas: dict[str, int] = {}  # by kind of work, the evaluations that fit in a call
        self._trials = 0
        self._guide: Guide | None = None
        self._sizes = range(0)

    def close(self) -> None:
        for thread in self._other_threads:
            thread.shutdown()

    def cpu_seconds(self) -> float:
        """On all its threads, since they were made."""
        return thread_seconds() + self._offset

    @contextlib.contextmanager
    def uncounted(self) -> Iterator[None]:
        """Stop the clock, for what is no inference: compiling, loading and waiting."""
        started = thread_seconds()
        yield
        self._offset -= thread_seconds() - started

    def draw(self, population: Population) -> None:
        self._share("draw", len(population), 1, lambda m, which, _: m.draw(population, which))

    def check(self) -> None:
        self._control.check()

    def score(self, population: Population, trials: int, count: int | None = None) -> None:
        """All the particles, or the first `count`."""
        self._control.check()
        self._expect(trials)
        if count := len(population) if count is None else count:
            self._share("score", count, 1, lambda m, which, _: m.score(population, which, trials))

    def advance(
        self,
        population: Population,
        steps: int,
        trials: int,
        before: int | None = None,
        *,
        archive: RoundArchive | None = None,
        trail: Trail | None = None,
        seconds: float = math.inf,
    ) -> list[int]:
        """If costly evaluations take it past `seconds`, it stops, and gives the steps of each."""
        deadline, made = time.perf_counter() + seconds, [steps] * len(population)
        is_late = False

        def may_go_on() -> bool:
            self._control.check()
            return time.perf_counter() < deadline

        def work(machine: Machine, which: range, count: int) -> None:
            nonlocal is_late
            if self.is_searching:
                machine.search()
            left = (
                [count] * len(which)
                if is_late
                else machine.advance(
                    population,
                    which,
                    steps=count,
                    trials=trials,
                    before=before,
                    archive=archive,
                    trail=trail,
                    may_go_on=may_go_on,
                )
            )
            for index, missed in zip(which, left, strict=False):
                is_late, made[index] = True, made[index] - missed

        self._expect(trials)
        if steps:
            self._share("scout" if archive else "advance", len(population), steps, work)
        if is_late:
            self._quotas.clear()
        return made if is_late else []

    def guide(self, guide: Guide | None) -> None:
        self._guide = guide
        for machine in self._machines:
            machine.guide(guide)

    def aim(self, sizes: range) -> None:
        self._sizes = sizes
        for machine in self._machines:
            machine.aim(sizes)

    def draw_blindly(self, population: Population, count: int, trials: int, slight: float) -> None:
        def work(machine: Machine, which: range, count: int) -> None:
            machine.draw_blindly(population, which, count=count, trials=trials, log_slight=slight)

        self._expect(trials)
        if count:
            self._share("blind", len(population), count, work)

    def best(self, count: int) -> Population:
        """The same however the particles were shared out."""
        for machine in self._machines[1:]:
            self.machine.remember(machine.best(count))
        return self.machine.best(count)

    def forget(self) -> None:
        for machine in self._machines:
            machine.forget()

    def take_counters(self) -> Counters:
        return summed(machine.take_counters() for machine in self._machines)

    def _expect(self, trials: int) -> None:
        """Timings from much less data say nothing about the next call."""
        if trials > 1.5 * self._trials + 1:
            self._quotas.clear()
        self._trials = trials

    def _share(self, kind: str, count: int, steps: int, work: _Work) -> None:
        quota = self._quotas.setdefault(kind, 1)
        threads = (
            1 if count * steps < _WORTH_SHARING * quota else min(count, self._control.threads())
        )
        if threads == 1 and count * steps <= quota:
            self._in_calls(kind, self.machine, range(count), steps, work)
            return
        widest = count if threads == 1 else max(1, count // (threads * _CHUNKS_PER_THREAD))
        lock = threading.Lock()
        taken = 0

        def take() -> range:
            nonlocal taken
            with lock:
                first = taken
                taken = min(count, first + max(1, min(widest, self._quotas[kind] // steps)))
                return range(first, taken)

        def work_through(machine: Machine) -> float:
            started = thread_seconds()
            while which := take():
                self._in_calls(kind, machine, which, steps, work)
            return thread_seconds() - started

        while len(self._machines) < threads:
            self._machines.append(self.machine.sibling())
            self._machines[-1].guide(self._guide)
            self._machines[-1].aim(self._sizes)
            self._other_threads.append(worker_threads(1))
        others = [
            self._other_threads[i - 1].submit(work_through, self._machines[i])
            for i in range(1, threads)
        ]
        try:
            work_through(self.machine)
        finally:
            if others:
                with self.uncounted():
                    wait(others)
        self._offset += sum(other.result() for other in others)

    def _in_calls(self, kind: str, machine: Machine, which: range, steps: int, work: _Work) -> None:
        while steps:
            self._control.check()
            quota = self._quotas[kind]
            batch = max(1, min(steps, quota // len(which)))
            started = time.perf_counter()
            work(machine, which, batch)
            elapsed = max(time.perf_counter() - started, 1e-7)
            size = batch * len(which)
            fitting = int(size * _CALL_SECONDS / elapsed)
            # A short call is mostly overhead, and may have met only cheap hypotheses: it can
            # raise the quota a little, and never lowers it.
            if elapsed > _CALL_SECONDS:
                self._quotas[kind] = max(1, fitting)
            else:
                self._quotas[kind] = max(quota, min(fitting, 8 * size))
            steps -= batch
