"""Where orders run: in child processes of this machine, or in the calling process."""

import threading
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Protocol

from stainqc.inference.backends import Serving
from stainqc.pipeline.report import Job

from .child import CARRY_OUT
from .cores import CORES, MAX_RENDER_THREADS, default_workers
from .forked import has_waiting_renderer
from .order import Order, Outcome
from .pool import Pool, Worker, WorkerLost

# The later jobs take the CPU that judging leaves, so a verdict never waits for one.
NICENESS = {Job.JUDGE: 0, Job.VERIFY: 10, Job.RENDER: 10}


class Executor(Protocol):
    backend: str
    fault: str | None
    """Why no job can be given out, if none can."""

    def capacity(self, job: Job) -> int:
        """Verifying and rendering share their workers."""

    def threads(self, running: int) -> int:
        """For a render or a verification that starts beside this many other jobs."""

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
        self._judges = workers or default_workers()
        self._renderers, self._batch = max(self._judges // 2, 1), batch
        self.backend = served.name
        self._cores = workers or CORES
        self._pool = Pool(CARRY_OUT, served.environment)
        self._threads = ThreadPoolExecutor(2 * self._judges, "worker")
        if not batch:
            self._pool.warm_up(1)

    def capacity(self, job: Job) -> int:
        all_judged = self._batch and not self._pool.busy(NICENESS[Job.JUDGE])
        return self._judges if job == Job.JUDGE or all_judged else self._renderers

    def threads(self, running: int) -> int:
        return min(self._cores // min(running + 1, self._renderers), MAX_RENDER_THREADS)

    def submit(self, order: Order, abandoned: threading.Event) -> Future[Outcome]:
        worker = self._pool.take(
            NICENESS[order.job], demote=self._batch and not has_waiting_renderer()
        )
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

    fault: str | None = None

    def __init__(self, backend: str) -> None:
        self.backend = backend

    def capacity(self, job: Job) -> int:
        return 1

    def threads(self, running: int) -> int:
        return min(CORES, MAX_RENDER_THREADS)

    def submit(self, order: Order, abandoned: threading.Event) -> Future[Outcome]:
        from .job import carry_out

        future = Future[Outcome]()
        future.set_result(carry_out(order))
        return future

    def renew(self) -> None:
        pass

    def close(self) -> None:
        pass
