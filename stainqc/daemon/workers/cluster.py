"""The same orders on Dask distributed, over storage that every machine sees at the same paths."""

import atexit
import threading
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from importlib.metadata import version
from pathlib import Path

import structlog
from distributed import Client, KilledWorker
from distributed import Future as DaskFuture

from stainqc.errors import StainQCError, UsageError
from stainqc.inference.backends import serving
from stainqc.pipeline.fingerprints import judging_fingerprint
from stainqc.pipeline.plan import Plan
from stainqc.pipeline.report import Job
from stainqc.settings import Settings

from .child import CARRY_OUT
from .executors import NICENESS, run_on
from .order import Order, Outcome
from .pool import Pool

log = structlog.get_logger()

_NO_ANSWER = "the cluster does not answer"
_CONNECT_SECONDS, _FIRST_TRY_SECONDS = 15, 5
_VETTING_SECONDS = 2


class ClusterExecutor:
    backend = "cluster"

    def __init__(
        self, address: str, settings: Sequence[Settings], folders: Sequence[Path], *, can_wait: bool
    ) -> None:
        """`settings` are those that jobs will be given, and `folders` what they must reach."""
        self._address, self._settings, self._folders = address, settings, folders
        self._expected = _identity(settings, ())
        self._client: Client | None = None
        self.fault: str | None = None
        self._threads: dict[str, int] = {}
        self._refused: dict[str, str] = {}
        self._running: dict[DaskFuture[Outcome], tuple[Future[Outcome], set[str]]] = {}
        self._closing, self._resolving = threading.Event(), threading.Lock()
        try:
            self._vet(_FIRST_TRY_SECONDS if can_wait else _CONNECT_SECONDS)
        except (OSError, ValueError) as error:
            # A ValueError is about the address itself, which no waiting mends.
            if not can_wait or isinstance(error, ValueError):
                raise UsageError(f"No Dask scheduler answers at {address}: {error}") from error
            self._set_fault(_NO_ANSWER, cause=str(error))
        if self._refused and not self._threads and not can_wait:
            self.close()
            raise UsageError(f"Every Dask worker was refused: {min(self._refused.values())}.")
        threading.Thread(target=self._keep_vetting, name="cluster", daemon=True).start()

    def capacity(self, job: Job) -> int:
        threads = sum(self._threads.values())
        # The later jobs are held to half of the cluster, so that a new slide finds a free worker.
        return threads if job == Job.JUDGE else min(max(threads // 2, 1), threads)

    def threads(self, running: int) -> int:
        return 1

    def submit(self, order: Order, abandoned: threading.Event) -> Future[Outcome]:
        future, allowed = Future[Outcome](), set(self._threads)
        client = self._client
        if not (allowed and client):  # to Dask, an empty list allows every worker
            future.set_result(Outcome("interrupted"))
            return future
        try:
            task = client.submit(
                _run, order, workers=allowed, priority=-NICENESS[order.job], pure=False
            )
        except Exception as error:  # the scheduler has gone
            future.set_result(Outcome("interrupted", str(error)))
        else:
            self._running[task] = future, allowed
            task.add_done_callback(self._finished)
        return future

    def renew(self) -> None:
        with suppress(Exception):  # a cluster that is away has nothing to renew
            if client := self._client:
                client.run(_renew, workers=list(self._threads), on_error="ignore")

    def close(self) -> None:
        self._closing.set()
        if client := self._client:
            client.close()

    def _finished(self, task: DaskFuture[Outcome]) -> None:
        try:
            self._resolve(task, task.result())
        except KilledWorker:
            self._resolve(task, Outcome("killed", "each Dask worker that took it died"))
        except BaseException as error:  # cancellation is no Exception
            lost = task.status != "error"
            self._resolve(task, Outcome("interrupted" if lost else "error", str(error)))

    def _resolve(self, task: DaskFuture[Outcome], outcome: Outcome) -> None:
        with self._resolving:
            running = self._running.pop(task, None)
        if running:
            running[0].set_result(outcome)

    def _keep_vetting(self) -> None:
        while not self._closing.wait(_VETTING_SECONDS):
            try:
                self._vet(_CONNECT_SECONDS)
            except Exception as error:
                self._threads = {}
                self._set_fault(_NO_ANSWER, cause=str(error))
            for task, (_, allowed) in list(self._running.items()):
                if allowed.isdisjoint(self._threads):  # it would wait for them for ever
                    self._resolve(task, Outcome("interrupted"))

    def _set_fault(self, fault: str | None, **details: str) -> None:
        if fault != self.fault and not self._closing.is_set():
            (log.error if fault else log.info)(fault or "the cluster takes jobs", **details)
        self.fault = fault

    def _vet(self, connect_seconds: float) -> None:
        if self._client and self._client.status != "running":
            client, self._client, self._threads = self._client, None, {}
            self._set_fault(_NO_ANSWER)
            client.close()
        if self._client is None:
            self._client = Client(self._address, timeout=connect_seconds, set_as_default=False)
        present = self._client.nthreads()
        # A refused worker is asked again, since its share may only have been unmounted.
        if new := [name for name in present if name not in self._threads]:
            answers = self._client.run(
                _identity, self._settings, self._folders, workers=new, on_error="return"
            )
            for name, answer in answers.items():
                if answer == self._expected:
                    self._refused.pop(name, None)
                elif isinstance(answer, OSError):
                    del present[name]  # it left while it was asked
                else:
                    other = "it has another version of stainqc, or other plugins or models"
                    cause = str(answer) if isinstance(answer, Exception) else other
                    if self._refused.get(name) != cause:
                        log.error("a Dask worker is refused", worker=name, cause=cause)
                    self._refused[name] = cause
        self._threads = {
            name: count for name, count in present.items() if name not in self._refused
        }
        self._set_fault(None if self._threads else "the cluster has no workers that can take jobs")


def _identity(settings: Sequence[Settings], folders: Sequence[Path]) -> list[str]:
    for folder in folders:
        if not folder.is_dir():
            raise StainQCError(f"it does not see the folder {folder}")
    return [version("stainqc"), *(judging_fingerprint(Plan.of(each)) for each in settings)]


_pools: dict[str, Pool] = {}
"""On a Dask worker, by back end."""
_starting = threading.Lock()


def _run(order: Order) -> Outcome:
    """On a Dask worker. The job runs in a child, under the same deadline and cap as at home."""
    backend = order.settings.backend
    with _starting:
        if backend not in _pools:
            # Each machine has its own GPU, if any, for as long as its Dask worker lives.
            stack = ExitStack()
            atexit.register(stack.close)
            _pools[backend] = Pool(CARRY_OUT, stack.enter_context(serving(backend)).environment)
    return run_on(_pools[backend].take(NICENESS[order.job]), order)


def _renew() -> None:
    for pool in _pools.values():
        pool.renew()
