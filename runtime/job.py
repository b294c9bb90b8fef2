"""One repeat of one task, from its data to its record. A job pickles, so it can run anywhere.

A record is plain JSON:

    stops        one for each stop: see `_Progress._report`
    after        the best hypothesis of each earlier stage
    counters     the work done; `cpu_seconds` is beside it
    checkpoint   a state on the way to stop number `stops`, and a digest of what it rests on
    finished     true once it is done
    error        why it failed, if it did
"""

import contextlib
import functools
import hashlib
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from gramc.compiler.diagnostics import GramcError
from gramc.runtime.budget import Budget, ReplayBudget, StepBudget, TimeBudget
from gramc.runtime.crew import Control, Crew, Interrupted
from gramc.runtime.interface import Hypothesis, Model
from gramc.runtime.methods import method_named
from gramc.runtime.methods.base import Json, Workspace
from gramc.runtime.phases import Phases, State
from gramc.runtime.posterior import Pool, Posterior
from gramc.runtime.predictive import forecast
from gramc.runtime.results.cells import encode_forecasts, encode_rows
from gramc.runtime.results.files import Pacer, SaveError
from gramc.runtime.scouts import Scouts
from gramc.runtime.settings import Settings
from gramc.runtime.stops import EVERY_TRIAL_UP_TO, choose_stops, informs, with_doublings
from gramc.runtime.streams import Streams
from gramc.runtime.task import Task

SHOWN_DIGITS = 3
_TEXT = "h"  # the only key of a hypothesis in a checkpoint
_PREDICTORS_OF_LONG_DATA = 10  # for the many rows between sparse default stops


@dataclass(frozen=True)
class Job:
    model: Model
    task: Task
    repeat: int
    settings: Settings
    earlier: Json | None = None  # a record to carry on from, as far as it still holds
    pool: Sequence[str] = ()  # for the method that rescores
    replay: Mapping[str, Sequence[int]] | None = None
    resumable: bool = False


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
        crew = Crew(job.model, job.task, job.settings.params, job.settings.keep, control, moves)
        with contextlib.closing(crew):
            return _Progress(job, crew, control, save).run(report)
    except (Interrupted, SaveError):
        raise
    except GramcError as error:
        return {"error": str(error)}
    except Exception as error:  # from a user's Python function, say; other tasks go on
        return {"error": f"{type(error).__name__}: {error}"}


class _Progress:
    def __init__(
        self, job: Job, crew: Crew, control: Control, save: Callable[[Json], None]
    ) -> None:
        self._job, self._crew, self._control, self._save = job, crew, control, save
        self._pacer = Pacer(seconds=1, share=0.05)
        self._description = job.model.description
        settings, schema = job.settings, self._description.schema
        method = method_named(settings.method)
        self._stops = choose_stops(job.task, schema, settings.at)
        self._visits = with_doublings(self._stops) if method.gradual else self._stops

        checkpoint = (job.earlier or {}).get("checkpoint")
        if checkpoint and checkpoint["digest"] != self._digest(checkpoint["stops"]):
            checkpoint = None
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
        self._pooled = {text for stop in self._done for text in stop["pool"]}

        # The crew's clock when the visit began, which is negative if an earlier run began it.
        self._visit_began = -checkpoint["seconds"] if checkpoint else 0.0

        streams, budget = Streams((settings.seed, job.task.name, job.repeat)), self._budget()
        self._phases = Phases(budget, crew, self._offer if job.resumable else None)
        self._workspace = Workspace(
            job.model, job.task, settings, streams, crew, budget, self._phases, job.pool
        )
        self._method = method(self._workspace)
        self._pool = Pool(self._workspace)
        self._scouts = Scouts(self._workspace, self._pool)
        self._is_scouted = method.scouted and settings.scouting > 0 and not settings.moves
        self._start: State | None = None  # as the visit began; None for the first
        self._saved_phases: list[State] = []
        if checkpoint:
            parse = functools.cache(crew.machine.parse)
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
        lasting = len(self._stops) - (2 if fragile else 1)
        while len(self._done) < len(self._stops):
            self._done.append(self._reach(len(self._done)))
            report(len(self._done) / len(self._stops))
            if self._job.resumable and len(self._done) == lasting:
                self._checkpoint = self._state([])
            if self._job.resumable and len(self._done) < len(self._stops):
                self._pacer.run_if_due(lambda: self._save(self._record(self._state([]))))
        return self._record(self._checkpoint) | {"finished": True}

    def _offer(self) -> None:
        self._pacer.run_if_due(lambda: self._save(self._record(self._state(self._phases.save()))))

    def _budget(self) -> Budget:
        job, settings = self._job, self._job.settings
        if job.replay is not None:
            return ReplayBudget(job.replay)
        if settings.seconds is None:
            return StepBudget(settings.steps, taper=settings.taper)
        seconds = settings.seconds * (1 - self._visits_made() / len(self._visits))
        return TimeBudget(seconds + self._visit_began, self._visits, self._crew.cpu_seconds)

    def _visits_made(self) -> int:
        stopped = bisect_right(self._visits, self._done[-1]["trials"]) if self._done else 0
        return stopped + len(self._visited["steps"])

    def _reach(self, index: int) -> Json:
        visits, first = self._visits, self._visits_made()
        starts, before = self._job.task.trial_starts, visits[max(0, first - 1)]
        for trials in visits[first : bisect_right(visits, self._stops[index])]:
            self._phases.begin(trials, range(starts[before], starts[trials]), self._saved_phases)
            self._scout(range(before, trials))
            before = trials
            estimate = self._method.learn(trials)
            posterior = self._pool.update(estimate, trials)
            self._visited["steps"][str(trials)] = self._phases.spent()
            self._visited["diagnostics"][str(trials)] = estimate.diagnostics
            self._saved_phases, self._visit_began = [], self._crew.cpu_seconds()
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
            self._scouts.search(news.stop)
        else:
            self._crew.guide(())

    def _report(self, index: int, posterior: Posterior) -> Json:
        """The hypotheses after one stop, and their predictions as far as the next."""
        job, description, text = self._job, self._description, self._workspace.text
        machine, settings, trials = self._crew.machine, job.settings, self._stops[index]
        last = index + 1 == len(self._stops)
        listed = trials or last or 0 in settings.at or description.observes_task
        # Repeats are averaged later, and each needs the others' best among its own.
        count = settings.keep if settings.repeat > 1 else settings.top
        hypotheses = [
            {
                "hypothesis": text(scored.hypothesis),
                "shape": scored.shape,
                "log_prior": scored.log_prior,
                "log_likelihood": scored.log_likelihood,
                "posterior": probability,
            }
            for scored, probability in posterior.ranked[: count if listed else 0]
        ]
        if last:
            for entry, (scored, _) in zip(hypotheses, posterior.ranked, strict=False):
                entry["rounded"] = machine.format(scored.hypothesis, digits=SHOWN_DIGITS)
        texts = [text(hypothesis) for hypothesis in self._pool.members]
        newly_pooled = [member for member in texts if member not in self._pooled]
        self._pooled.update(newly_pooled)
        ahead = range(trials, job.task.trials if last else self._stops[index + 1])
        mixture = posterior.mixture
        if trials >= EVERY_TRIAL_UP_TO and not last and not settings.at:
            uniform = self._workspace.streams.within(trials, "thinning").generator().random()
            mixture = posterior.thinned(_PREDICTORS_OF_LONG_DATA, uniform)
        forecasts = forecast(
            machine,
            description,
            job.task,
            mixture,
            ahead,
            self._control.check,
            population_of=self._workspace.population_of,
        )
        return {
            "trials": trials,
            "hypotheses": hypotheses,
            "pool": newly_pooled,
            "rows": encode_forecasts(forecasts, description, job.task),
        }

    def _state(self, phases: list[State]) -> Json:
        text = self._workspace.text
        return {
            "stops": len(self._done),
            "digest": self._digest(len(self._done)),
            "counters": self._count(),
            "visited": _to_plain(self._visited, text),
            "start": _to_plain(self._start, text),
            "phases": _to_plain(phases, text),
            "seconds": self._crew.cpu_seconds() - self._visit_began if phases else 0.0,
        }

    def _record(self, checkpoint: Json | None) -> Json:
        return {
            "stops": self._done,
            "after": list(self._job.task.after),
            "counters": self._count(),
            "cpu_seconds": self._earlier_seconds + self._crew.cpu_seconds(),
            "checkpoint": checkpoint,
        }

    def _count(self) -> Json:
        new, old = self._crew.take_counters(), self._counters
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
