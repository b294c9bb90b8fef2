"""A whole run: claim the folder, run the jobs that are not yet done, and publish the tables."""

import contextlib
import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from gramc.compiler.diagnostics import GramcError
from gramc.runtime import stages
from gramc.runtime.interface import Model
from gramc.runtime.job import Job
from gramc.runtime.methods.base import Json
from gramc.runtime.results.files import InUseError, Pacer, SaveError, exclusive
from gramc.runtime.results.folder import RunFolder
from gramc.runtime.results.resuming import reopen
from gramc.runtime.schedule import Outbox, run_on_cluster, run_on_threads
from gramc.runtime.task import Task

_QUICK_TO_PUBLISH_BYTES = 3_000_000  # of records; more would keep Ctrl-C waiting


@dataclass(frozen=True, kw_only=True)
class Run:
    """Without `lasting`, the folder is scratch space, and gets records only."""

    model: Model
    tasks: Sequence[Task]
    folder: RunFolder
    lasting: bool
    resume: bool = False
    overwrite: bool = False
    threads: int = 1
    client: Any = None  # a `distributed.Client`, to use in place of threads
    pool_for: Callable[[str], Sequence[str]] = lambda name: ()
    replay: Mapping[str, Json] | None = None  # the tasks of a timed run's `run.json`
    report: Callable[[float], None] = field(default=lambda share: None)

    def execute(self) -> dict[str, str]:
        """Returns why each failed task failed."""
        folder = self.folder
        with exclusive(folder.path):
            if self.resume and (folder.path / "run.json").exists():
                reopen(folder, self.tasks)
            else:
                folder.create(overwrite=self.overwrite)
            if not self.lasting:
                folder.make_room()
                return self._run_jobs()
            try:
                folder.write_data(self.tasks)
                errors = self._run_jobs()
                folder.publish()
            except SaveError as error:
                kept = "what was saved before is intact, and `--resume` carries on from it"
                hint = f"close it there; {kept}" if isinstance(error, InUseError) else kept
                raise SaveError(error.title, hint=hint) from error
            except KeyboardInterrupt:
                if folder.state_bytes() < _QUICK_TO_PUBLISH_BYTES:
                    with contextlib.suppress(SaveError):
                        folder.publish()
                raise
            return errors

    def _run_jobs(self) -> dict[str, str]:
        folder, repeats = self.folder, range(self.folder.header.settings.repeat)
        total, settled = len(self.tasks) * len(repeats), 0
        pacer = Pacer(seconds=10, share=0.01)

        def publish() -> None:
            with contextlib.suppress(InUseError):  # a look at a table must not stop the run
                folder.publish()

        def tick(done: float) -> None:
            self.report((settled + done) / total)
            if self.lasting:
                pacer.run_if_due(publish)

        def save(name: str, repeat: int, record: Json) -> None:
            folder.save_record(name, repeat, record)
            if "error" in record:
                errors[name] = record["error"]

        errors: dict[str, str] = {}
        outbox = Outbox(lambda job, record: save(job.task.name, job.repeat, record), tick)
        for wave in stages.in_waves(self.tasks):
            waiting = []
            for task, repeat in itertools.product(wave, repeats):
                try:
                    waiting += self._if_unfinished(task, repeat)
                except GramcError as error:
                    save(task.name, repeat, {"error": str(error)})
            settled += len(wave) * len(repeats) - len(waiting)
            if self.client is None:
                run_on_threads(self._jobs(waiting), len(waiting), outbox, self.threads)
            else:
                run_on_cluster(self._jobs(waiting), outbox, self.client)
            settled += len(waiting)
        return {name: errors[name] for name in folder.names if name in errors}

    def _if_unfinished(self, task: Task, repeat: int) -> list[tuple[Task, int]]:
        """A finished stage is learned again if what it inherits has changed."""
        if task.follows is not None:
            task = stages.after(task, self.folder.record(task.follows, repeat))
        record = (self.resume and self.folder.record(task.name, repeat)) or {}
        is_done = record.get("finished") and tuple(record["after"]) == task.after
        return [] if is_done else [(task, repeat)]

    def _jobs(self, waiting: Sequence[tuple[Task, int]]) -> Iterator[Job]:
        for task, repeat in waiting:
            replay = None
            if self.replay is not None:
                replay = self.replay.get(task.name, {}).get("steps", {}).get(str(repeat), {})
            yield Job(
                self.model,
                task,
                repeat,
                self.folder.header.settings,
                earlier=self.folder.record(task.name, repeat) if self.resume else None,
                pool=self.pool_for(task.name),
                replay=replay,
                resumable=self.lasting,
            )
