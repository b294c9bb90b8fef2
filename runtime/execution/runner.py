"""A whole run: claim the folder, run the jobs that are not yet done, and publish the tables."""

import contextlib
import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gramc.runtime.execution import stages
from gramc.runtime.execution.cluster import run_on_cluster
from gramc.runtime.execution.job import Job
from gramc.runtime.execution.job_threads import Outbox, run_on_threads
from gramc.runtime.interface import Model
from gramc.runtime.results.claiming import Claim
from gramc.runtime.results.files import InUseError, Pacer, SaveError, exclusive
from gramc.runtime.results.folder import RUN_JSON, RunFolder
from gramc.runtime.results.job_record import Failed, Record
from gramc.runtime.results.resuming import reopen
from gramc.runtime.results.run_header import Header
from gramc.runtime.results.snapshot import Snapshot
from gramc.runtime.results.stored import StoredRun
from gramc.runtime.results.stored_values import Json, data_digests, data_lines
from gramc.runtime.task import Task

_QUICK_TO_PUBLISH_BYTES = 3_000_000  # of records; more would keep Ctrl-C waiting


@dataclass(frozen=True, kw_only=True)
class Run:
    """Without `out`, no folder is written."""

    model: Model
    tasks: Sequence[Task]
    header: Header
    out: Path | None = None
    resume: bool = False
    overwrite: bool = False
    old_reports: Sequence[Path] = ()  # files that go with the run that is overwritten
    threads: int = 1
    client: Any = None  # a `distributed.Client`, to use in place of threads
    pool_for: Callable[[str], Sequence[str]] = lambda name: ()
    replay: Mapping[str, Json] | None = None  # the tasks of a timed run's `run.json`
    report: Callable[[float], None] = field(default=lambda share: None)

    def execute(self) -> tuple[Snapshot, dict[str, str]]:
        """The results, and why each failed task failed."""
        snapshot = Snapshot(self.header, self.tasks, self.out)
        if self.out is None:
            lines = data_lines(self.tasks, self.header.schema)
            snapshot.digests = data_digests(snapshot.names, lines)
            return snapshot, self._run_jobs(snapshot, lambda: None)
        folder = RunFolder(self.out, self.header, snapshot.names)
        with exclusive(folder.path):
            claim = None
            if self.resume and (folder.path / RUN_JSON).exists():
                reopen(folder, self.tasks)
                folder.write_data(self.tasks)
            else:
                claim = Claim(
                    folder, self.tasks, overwrite=self.overwrite, reports=self.old_reports
                )
            try:
                errors = self._run_in(folder, claim)
                for name, repeat, content in (claim or folder).contents():
                    snapshot.save_content(name, repeat, content)
            except SaveError as error:
                if claim and not claim.is_taken:
                    raise
                kept = "what was saved before is intact, and `--resume` carries on from it"
                hint = f"close it there; {kept}" if isinstance(error, InUseError) else kept
                raise SaveError(error.title, hint=hint) from error
        return snapshot, errors

    def _run_in(self, folder: RunFolder, claim: Claim | None) -> dict[str, str]:
        def publish_now() -> None:
            if claim is None or claim.is_taken:
                folder.publish()

        def publish() -> None:
            with contextlib.suppress(InUseError):  # a look at a table must not stop the run
                publish_now()

        try:
            errors = self._run_jobs(claim or folder, publish)
        except KeyboardInterrupt:
            with contextlib.suppress(SaveError):
                if claim:
                    claim.take()  # so that `--resume` carries on this run, and not the old one
                if folder.state_bytes() < _QUICK_TO_PUBLISH_BYTES:
                    folder.publish()
            raise
        publish_now()
        return errors

    def _run_jobs(self, store: StoredRun, publish: Callable[[], None]) -> dict[str, str]:
        repeats = range(self.header.settings.repeat)
        total, settled = len(self.tasks) * len(repeats), 0
        pacer = Pacer(seconds=10, share=0.01)

        def tick(done: float) -> None:
            self.report((settled + done) / total)
            pacer.run_if_due(publish)

        def save(name: str, repeat: int, record: Record | Failed) -> None:
            store.save_record(name, repeat, record)
            if isinstance(record, Failed):
                errors[name] = record.error

        errors: dict[str, str] = {}
        outbox = Outbox(lambda job, record: save(job.task.name, job.repeat, record), tick)
        for wave in stages.in_waves(self.tasks):
            waiting = []
            for task, repeat in itertools.product(wave, repeats):
                try:
                    waiting += self._if_unfinished(store, task, repeat)
                except stages.StageError as error:
                    save(task.name, repeat, Failed(str(error)))
            settled += len(wave) * len(repeats) - len(waiting)
            if self.client is None:
                run_on_threads(self._jobs(store, waiting), len(waiting), outbox, self.threads)
            else:
                run_on_cluster(self._jobs(store, waiting), outbox, self.client)
            settled += len(waiting)
        return {name: errors[name] for name in store.names if name in errors}

    def _if_unfinished(self, store: StoredRun, task: Task, repeat: int) -> list[tuple[Task, int]]:
        """A finished stage is learned again if what it inherits has changed."""
        if task.follows is not None:
            task = stages.after(task, store.record(task.follows, repeat))
        record = store.record(task.name, repeat) if self.resume else None
        is_done = record and record.is_finished and record.after == task.after
        return [] if is_done else [(task, repeat)]

    def _jobs(self, store: StoredRun, waiting: Sequence[tuple[Task, int]]) -> Iterator[Job]:
        for task, repeat in waiting:
            summary = (self.replay or {}).get(task.name, {})
            steps, efforts = (summary.get(k, {}).get(str(repeat), {}) for k in ("steps", "efforts"))
            yield Job(
                self.model,
                task,
                repeat,
                self.header.settings,
                earlier=store.record(task.name, repeat) if self.resume else None,
                pool=self.pool_for(task.name),
                replay=None if self.replay is None else steps,
                efforts=efforts,
                is_first=task.name == self.tasks[0].name and repeat == 0,
                resumable=self.out is not None,
            )
