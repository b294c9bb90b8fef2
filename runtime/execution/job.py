"""One repeat of one task, from its data to its record. A job pickles, so it can run anywhere.

A record is plain JSON:

    stops        one for each stop: see `stop_reports.py`
    after        the best hypothesis of each earlier stage
    counters     the work done; `cpu_seconds` is beside it
    checkpoint   a state on the way to stop number `stops`, and a digest of what it rests on
    failing      the productions that nearly always fail, in a run's first job
    finished     true once it is done
    error        why it failed, if it did
"""

import contextlib
import functools
import hashlib
import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from gramc.compiler.contract.diagnostics import GramcError
from gramc.runtime.execution.budget import Budget, ReplayBudget, StepBudget
from gramc.runtime.execution.phases import Phases, State
from gramc.runtime.execution.stop_reports import Reporter
from gramc.runtime.execution.task_threads import Control, Interrupted, TaskThreads
from gramc.runtime.execution.timetable import Timetable
from gramc.runtime.inference import explaining
from gramc.runtime.inference.methods import method_named
from gramc.runtime.inference.methods.workspace import Json, Workspace
from gramc.runtime.inference.posterior import Pool, Posterior
from gramc.runtime.inference.scouts import Scouts
from gramc.runtime.inference.stops import EVERY_TRIAL_UP_TO, choose_stops, informs, with_doublings
from gramc.runtime.inference.streams import Streams
from gramc.runtime.interface import Hypothesis, Model
from gramc.runtime.results.files import Pacer, SaveError
from gramc.runtime.results.stored_values import encode_rows
from gramc.runtime.settings import Settings
from gramc.runtime.task import Task

_TEXT = "h"  # the only key of a hypothesis in a checkpoint
_SURVEY_SHARE = 0.04  # of a timed run
_SURVEY_DRAWS_A_SECOND = 2_000


@dataclass(frozen=True)
class Job:
    model: Model
    task: Task
    repeat: int
    settings: Settings
    earlier: Json | None = None  # a record to carry on from, as far as it still holds
    pool: Sequence[str] = ()  # for the method that rescores
    replay: Mapping[str, Sequence[int]] | None = None  # the steps of each visit
    efforts: Mapping[str, list[int]] | None = None  # to replay: that of each stop's report
    resumable: bool = False
    is_first: bool = False  # of its run, and so the one to look for productions that fail


def run_job(
    job: Job,
    control: Control | None = None,
    save: Callable[[Json], None] = lambda record: None,
    report: Callable[[float], None] = lambda fraction: None,
) -> Json:
    """The finished or failed record. `save` gets checkpoints, and `report` the share done."""
    control = control or Control()
    try:
        moves = list(filter(None, job.settings.moves.split(",")))
        threads = TaskThreads(
            job.model, job.task, job.settings.params, job.settings.keep, control, moves
        )
        with contextlib.closing(threads):
            with threads.uncounted():
                progress = _Progress(job, threads, control, save)
            with contextlib.closing(progress):
                return progress.run(report)
    except (Interrupted, SaveError):
        raise
    except GramcError as error:
        return {"error": str(error)}
    except Exception as error:  # from a user's Python function, say; other tasks go on
        return {"error": f"{type(error).__name__}: {error}"}


class _Progress:
    def __init__(
        self, job: Job, threads: TaskThreads, control: Control, save: Callable[[Json], None]
    ) -> None:
        self._job, self._threads, self._control, self._save = job, threads, control, save
        self._pacer = Pacer(seconds=1, share=0.05)
        self._description = job.model.description
        settings, schema = job.settings, self._description.schema
        method = method_named(settings.method)
        self._stops = choose_stops(job.task, schema, settings.at)
        self._all_stops = frozenset(self._stops)
        self._is_gradual = method.gradual
        if job.efforts:
            self._stops = [stop for stop in self._stops if str(stop) in job.efforts]

        checkpoint = (job.earlier or {}).get("checkpoint")
        if checkpoint:
            whole, skipped = self._stops, set(checkpoint.get("skipped", ()))
            self._stops = [stop for stop in whole if stop not in skipped]
            if checkpoint["digest"] != self._digest(checkpoint["stops"]):
                self._stops, checkpoint = whole, None
        self._checkpoint: Json | None = checkpoint
        self._done: list[Json] = []
        self._visited: Json = {"steps": {}, "diagnostics": {}}  # on the way to the next stop
        self._counters: Json = {"evaluations": 0, "proposed": {}, "accepted": {}, "limits_hit": {}}
        self._earlier_seconds = 0.0
        if checkpoint and job.earlier:
            self._done = job.earlier["stops"][: checkpoint["stops"]]
            self._counters, self._earlier_seconds = (
                checkpoint["counters"],
                job.earlier["cpu_seconds"],
            )
            self._visited = {key: dict(part) for key, part in checkpoint["visited"].items()}
        self._visits = self._with_visits_between()
        self._visit_began = 0.0
        self._timetable: Timetable | None = None

        streams, budget = Streams((settings.seed, job.task.name, job.repeat)), self._budget()
        self._phases = Phases(budget, threads, self._offer if job.resumable else None)
        self._workspace = Workspace(
            job.model, job.task, settings, streams, threads, budget, self._phases, job.pool
        )
        self._method = method(self._workspace)
        pooled = {text for stop in self._done for text in stop["pool"]}
        self._reporter = Reporter(self._workspace, control.check, pooled)
        self._pool = Pool(self._workspace)
        self._scouts = Scouts(self._workspace, self._pool)
        self._is_scouted = method.scouted and settings.scouting > 0 and not settings.moves
        self._start: State | None = None  # as the visit began; None for the first
        self._saved_phases: list[State] = []
        if checkpoint:
            parse = functools.cache(threads.machine.parse)
            self._start = _from_plain(checkpoint["start"], parse)
            self._saved_phases = _from_plain(checkpoint["phases"], parse)
        if self._start:
            self._scouts.restore(self._start["scouts"])
            self._method.restore(self._start["method"])
            self._pool.members = self._start["pool"]

    def run(self, report: Callable[[float], None]) -> Json:
        # The finished record keeps the last checkpoint that appended rows would leave valid: they
        # may lengthen the last trial, or move a last stop that lies off the usual spacing.
        fragile = self._description.schema.trial_column or self._stops[-1] > EVERY_TRIAL_UP_TO
        failing = self._failing_productions() if self._job.is_first else []
        while len(self._done) < len(self._stops):
            self._done.append(self._reach(len(self._done)))
            report(len(self._done) / len(self._stops))
            if self._job.resumable and len(self._stops) - len(self._done) == (2 if fragile else 1):
                with self._threads.uncounted():
                    self._checkpoint = self._state([])
            if self._job.resumable and len(self._done) < len(self._stops):
                self._pacer.run_if_due(lambda: self._save(self._record(self._state([]))))
        steps = [made for stop in self._done for visit in stop["steps"].values() for made in visit]
        if self._timetable and steps and self._description.grammar.latents:
            self._timetable.require_answer(sum(steps))
        record = self._record(self._checkpoint) | {"finished": True}
        if skipped := len(self._all_stops) - len(self._stops):
            record["stops_skipped"] = skipped
        return record | {"failing": failing} if failing else record

    def close(self) -> None:
        """The phases refer back to this object, which would keep the task's memory mapped."""
        self._phases.close()

    def _failing_productions(self) -> list[str]:
        job, threads, seconds = self._job, self._threads, self._job.settings.seconds or math.inf
        found = explaining.failing_productions(
            job.model,
            threads.machine.sibling(),
            job.task.trials,
            self._workspace.streams.within("survey"),
            draws=math.ceil(min(explaining.DRAWS, _SURVEY_DRAWS_A_SECOND * seconds)),
            may_go_on=lambda: threads.cpu_seconds() < _SURVEY_SHARE * seconds,
        )
        return list(map(str, found))

    def _with_visits_between(self) -> list[int]:
        return with_doublings(self._stops) if self._is_gradual else self._stops

    def _offer(self) -> None:
        self._pacer.run_if_due(lambda: self._save(self._record(self._state(self._phases.save()))))

    def _budget(self) -> Budget:
        job, settings = self._job, self._job.settings
        if job.replay is not None:
            return ReplayBudget(job.replay)
        if settings.seconds is None:
            return StepBudget(settings.steps, taper=settings.taper)
        # A run that grew, or was cut short, has its share of the time for the visits that remain.
        share = 1 - self._visits_made() / len(self._visits)
        spent = self._checkpoint["seconds"] if self._checkpoint else 0.0
        asked = {min(stop, job.task.trials) for stop in settings.at if isinstance(stop, int)}
        threads, used, self._visit_began = (
            self._threads,
            settings.seconds * (1 - share) + spent,
            -spent,
        )
        self._timetable = Timetable(
            settings.seconds,
            job.task,
            {*asked, self._stops[-1]},
            is_gradual=self._is_gradual,
            has_blanks=job.task.has_blanks,
            clock=lambda: threads.cpu_seconds() + used,
        )
        return self._timetable.budget

    def _visits_made(self) -> int:
        stopped = bisect_right(self._visits, self._done[-1]["trials"]) if self._done else 0
        return stopped + len(self._visited["steps"])

    def _reach(self, index: int) -> Json:
        visits, first = self._visits, self._visits_made()
        starts, before = self._job.task.trial_starts, visits[max(0, first - 1)]
        timetable = self._timetable
        for at in range(first, bisect_right(visits, self._stops[index])):
            trials = visits[at]
            if timetable:
                timetable.begin(visits[at:])
            is_timed = self._job.settings.seconds is not None
            self._workspace.must_use_time = is_timed and at + 1 == len(visits)
            self._phases.begin(trials, range(starts[before], starts[trials]), self._saved_phases)
            self._scout(range(before, trials))
            before = trials
            estimate = self._method.learn(trials)
            posterior = self._pool.update(estimate, trials)
            if timetable:
                timetable.end(trials)
            self._visited["steps"][str(trials)] = self._phases.spent()
            self._visited["diagnostics"][str(trials)] = estimate.diagnostics
            self._saved_phases, self._visit_began = [], self._threads.cpu_seconds()
            if self._job.resumable:
                self._start = {
                    "method": self._method.save(),
                    "scouts": self._scouts.save(),
                    "pool": self._pool.members,
                }
        visited, self._visited = self._visited, {"steps": {}, "diagnostics": {}}
        return self._report(index, posterior) | {"log_evidence": estimate.log_evidence} | visited

    def _scout(self, news: range) -> None:
        """Search if those trials tell anything. The guide never outlasts a visit."""
        description = self._description
        is_first = description.observes_task and not news.stop
        if self._is_scouted and (is_first or informs(self._job.task, description.schema, news)):
            key = f"scouts at {news.stop}"
            if cut := self._scouts.search(news.stop, (self._job.efforts or {}).get(key)):
                self._visited.setdefault("cuts", {})[key] = cut
        else:
            self._threads.guide(())

    def _report(self, index: int, posterior: Posterior) -> Json:
        """The hypotheses after one stop, and their predictions as far as the next."""
        job, reporter, timetable, stops = self._job, self._reporter, self._timetable, self._stops
        trials, is_last = stops[index], index + 1 == len(stops)
        if timetable and not is_last:
            following = stops.index(timetable.next_stop(trials, stops[index + 1 :]))
            if following > index + 1:
                del stops[index + 1 : following]
                self._visits = self._with_visits_between()
        span = range(trials, job.task.trials if is_last else stops[index + 1])
        record = reporter.hypotheses(posterior, trials, self._pool.members, is_last=is_last)
        effort = (job.efforts or {}).get(str(trials))
        if timetable:
            timetable.end_listing()
            seconds = (timetable.report_seconds, 0.0)
            if is_last:  # its rows are those that were asked for, so none is left out
                seconds = (timetable.blank_seconds / 2,) * 2
            effort = reporter.effort_within(*seconds, posterior, span)
            effort[1] = len(span) if is_last and reporter.places else effort[1]
        record["rows"] = reporter.rows(posterior, span, effort, is_last=is_last)
        if is_last:
            record["blanks"] = reporter.blank_rows(posterior, trials, effort)
        if effort:
            record |= {"effort": effort, "unpredicted": max(len(span) - effort[1], 0)}
        return record

    def _state(self, phases: list[State]) -> Json:
        text = self._workspace.text
        return {
            "stops": len(self._done),
            "digest": self._digest(len(self._done)),
            "skipped": sorted(self._all_stops.difference(self._stops)),
            "counters": self._count(),
            "visited": _to_plain(self._visited, text),
            "start": _to_plain(self._start, text),
            "phases": _to_plain(phases, text),
            "seconds": self._threads.cpu_seconds() - self._visit_began if phases else 0.0,
        }

    def _record(self, checkpoint: Json | None) -> Json:
        return {
            "stops": self._done,
            "after": list(self._job.task.after),
            "counters": self._count(),
            "cpu_seconds": self._earlier_seconds + self._threads.cpu_seconds(),
            "checkpoint": checkpoint,
        }

    def _count(self) -> Json:
        new, old = self._threads.take_counters(), self._counters
        self._counters = {"evaluations": old["evaluations"] + new.evaluations} | {
            name: dict(sorted((Counter(old[name]) + getattr(new, name)).items()))
            for name in ("proposed", "accepted", "limits_hit")
        }
        return self._counters

    def _digest(self, stops: int) -> str | None:
        """Of all that the first `stops` stops read, which includes the trials that they predict."""
        if stops >= len(self._stops):
            return None
        task, trials = self._job.task, self._stops[stops]
        rows = encode_rows(task.rows[: task.trial_starts[trials]], self._description.schema.columns)
        basis = (self._stops[: stops + 1], task.trial_starts[: trials + 1], rows, task.after)
        return hashlib.sha256(ascii(basis).encode()).hexdigest()


def _to_plain(state: object, text: Callable[[Hypothesis], str]) -> Any:
    """Hypotheses are saved as text, which is checked when it is read, as bytes could not be."""
    if isinstance(state, bytes):
        return {_TEXT: text(state)}
    if isinstance(state, dict):
        return {key: _to_plain(part, text) for key, part in state.items()}
    return [_to_plain(part, text) for part in state] if isinstance(state, list | tuple) else state


def _from_plain(plain: object, parse: Callable[[str], Hypothesis]) -> Any:
    if isinstance(plain, dict):
        if _TEXT in plain:
            return parse(plain[_TEXT])
        return {key: _from_plain(part, parse) for key, part in plain.items()}
    return [_from_plain(part, parse) for part in plain] if isinstance(plain, list) else plain
