"""Running jobs on this machine's threads. `cluster.py` does the same on Dask."""

import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass

from gramc.runtime.execution.job import Job, run_job
from gramc.runtime.execution.stacks import worker_threads
from gramc.runtime.execution.task_threads import Control
from gramc.runtime.results.job_record import Failed, Record

TICK_SECONDS = 0.1
QUEUED_PER_THREAD = 2


@dataclass(frozen=True)
class Outbox:
    """`save` may be called from any thread. `tick` gets the jobs done, on the caller's thread."""

    save: Callable[[Job, Record | Failed], None]
    tick: Callable[[float], None]


def available_threads() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def run_on_threads(jobs: Iterator[Job], count: int, outbox: Outbox, threads: int) -> None:
    """A thread to a job, until jobs are fewer than threads; then they share out their particles.

    The calling thread only waits, so that it is free to take Ctrl-C.
    """
    done = 0
    shares: dict[int, float] = {}
    control = Control(threading.Event(), lambda: max(1, threads // max(1, count - done)))

    def work(job: Job) -> None:
        def report(share: float) -> None:
            shares[id(job)] = share

        outbox.save(job, run_job(job, control, lambda record: outbox.save(job, record), report))
        shares.pop(id(job), None)

    running: set[Future[None]] = set()
    with worker_threads(threads) as pool:
        try:
            while True:
                while len(running) < QUEUED_PER_THREAD * threads and (job := next(jobs, None)):
                    running.add(pool.submit(work, job))
                if not running:
                    return
                finished, running = wait(running, TICK_SECONDS, FIRST_COMPLETED)
                for future in finished:
                    future.result()
                    done += 1
                outbox.tick(done + sum(shares.copy().values()))
        finally:
            control.stop.set()
