"""Where orders run: in child processes of this machine, or in the calling process."""

import os
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Protocol

from stainqc.inference.backends import Serving
from stainqc.pipeline.report import Job

from .order import Order, Outcome
from .pool import Pool, Worker, WorkerLost

CARRY_OUT = f"{__package__}.job:carry_out"
# The later jobs take the CPU that judging leaves, so a verdict never waits for one.
NICENESS = {Job.JUDGE: 0, Job.VERIFY: 10, Job.RENDER: 10}
_CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
_MAX_DEFAULT_WORKERS = 8
_MAX_RENDER_THREADS = 8


class Executor(Protocol):
    backend: str
    render_threads: int
    fault: str | None
    """Why no job can be given out, if none can."""

    def capacity(self, job: Job) -> int:
        """Verifying and rendering share their workers."""

    def submit(self, order: Order, abandoned: threading.Event) -> Future[Outcome]:
        """The future never raises. Setting `abandoned` asks for the job to be dropped."""

    def renew(self) -> None:
        """Has later jobs run in fresh processes, because the code on disk has changed."""

    def close(self) -> None: ...


class LocalExecutor:
    """A daemon keeps a warm worker for the next verdict. In a batch no further slide will come,
    so workers with nothing left to judge go over to rendering, which saves starting others.
    """

    fault: str | None = None

    def __init__(self, workers: int | None, served: Serving, *, batch: bool) -> None:
        self._judges = workers or min(_CORES, _MAX_DEFAULT_WORKERS)
        self._renderers, self._batch = max(self._judges // 2, 1), batch
        self.backend = served.name
        self.render_threads = min((workers or _CORES) // self._renderers, _MAX_RENDER_THREADS)
        self._pool = Pool(CARRY_OUT, served.environment)
        self._threads = ThreadPoolExecutor(2 * self._judges, "worker")
        if not batch:
            self._pool.warm_up(1)

    def capacity(self, job: Job) -> int:
        all_judged = self._batch and not self._pool.busy(NICENESS[Job.JUDGE])
        return self._judges if job == Job.JUDGE or all_judged else self._renderers

    def submit(self, order: Order, abandoned: threading.Event) -> Future[Outcome]:
        worker = self._pool.take(NICENESS[order.job], demote=self._batch)
        return self._threads.submit(run_on, worker, order, abandoned)

    def renew(self) -> None:
        self._pool.renew()

    def close(self) -> None:
        self._threads.shutdown()
        self._pool.close()


def run_on(worker: Worker, order: Order, abandoned: threading.Event | None = None) -> Outcome:
    try:
        return worker.call(order, order.deadline_seconds, order.memory_bytes, abandoned)
    except WorkerLost as lost:
        return Outcome(lost.ending, lost.cause)
    except Exception as error:
        return Outcome.of_error(error)


class InlineExecutor:
    """For the Python API. It starts no process, so it has no deadline and no memory cap."""

    render_threads = min(_CORES, _MAX_RENDER_THREADS)
    fault: str | None = None

    def __init__(self, backend: str) -> None:
        self.backend = backend

    def capacity(self, job: Job) -> int:
        return 1

    def submit(self, order: Order, abandoned: threading.Event) -> Future[Outcome]:
        from .job import carry_out

        future = Future[Outcome]()
        future.set_result(carry_out(order))
        return future

    def renew(self) -> None:
        pass

    def close(self) -> None:
        pass
