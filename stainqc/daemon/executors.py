"""Where orders run: in child processes of this machine, or in the calling process."""

import itertools
import os
import threading
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from queue import LifoQueue
from typing import Protocol

from stainqc.pipeline.report import Job

from .order import Order, Outcome
from .worker import Worker

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
MAX_DEFAULT_WORKERS = 8
# Renders take the CPU that judging leaves, so a verdict never waits for one.
NICENESS = {Job.JUDGE: 0, Job.RENDER: 10}
_MAX_RENDER_THREADS = 8


class Executor(Protocol):
    backend: str
    render_threads: int

    def capacity(self, job: Job) -> int: ...

    def submit(self, order: Order, abandoned: threading.Event) -> Future[Outcome]:
        """The future never raises. Setting `abandoned` asks for the job to be dropped."""

    def renew(self) -> None:
        """Has later jobs run in fresh processes, because the code on disk has changed."""

    def close(self) -> None: ...


class LocalExecutor:
    def __init__(self, workers: int | None, backend: str, environment: Mapping[str, str]) -> None:
        judges = workers or min(CORES, MAX_DEFAULT_WORKERS)
        counts = {Job.JUDGE: judges, Job.RENDER: max(judges // 2, 1)}
        self.backend = backend
        self.render_threads = min((workers or CORES) // counts[Job.RENDER], _MAX_RENDER_THREADS)
        self._workers = {
            job: [Worker(environment, NICENESS[job]) for _ in range(count)]
            for job, count in counts.items()
        }
        # The worker that ran last is warm, and a single slide then starts a single process.
        self._idle = {job: LifoQueue[Worker]() for job in Job}
        for job, workers_for_job in self._workers.items():
            for worker in workers_for_job:
                self._idle[job].put(worker)
        self._threads = ThreadPoolExecutor(sum(counts.values()), "worker")

    def capacity(self, job: Job) -> int:
        return len(self._workers[job])

    def warm_up(self) -> None:
        self._workers[Job.JUDGE][-1].start()

    def submit(self, order: Order, abandoned: threading.Event) -> Future[Outcome]:
        return self._threads.submit(self._run, order, abandoned)

    def renew(self) -> None:
        for worker in itertools.chain(*self._workers.values()):
            worker.retire()

    def close(self) -> None:
        self._threads.shutdown()
        for worker in itertools.chain(*self._workers.values()):
            worker.stop()

    def _run(self, order: Order, abandoned: threading.Event) -> Outcome:
        worker = self._idle[order.job].get()
        try:
            return worker.run(order, abandoned)
        except OSError as error:
            return Outcome("error", f"no worker could be started: {error.strerror}")
        finally:
            self._idle[order.job].put(worker)


class InlineExecutor:
    """For the Python API. It starts no process, so it has no deadline and no memory cap."""

    render_threads = min(CORES, _MAX_RENDER_THREADS)

    def __init__(self, backend: str) -> None:
        self.backend = backend

    def capacity(self, job: Job) -> int:
        return 1

    def submit(self, order: Order, abandoned: threading.Event) -> Future[Outcome]:
        from .work import carry_out

        future = Future[Outcome]()
        future.set_result(carry_out(order))
        return future

    def renew(self) -> None:
        pass

    def close(self) -> None:
        pass
