"""Workers that `run` forks from itself as it starts, so that the plugins are imported only once.

They get ready on other cores while the database is opened. A fork is safe only while the process
has one thread, and no database or lock. So later workers, and all of a daemon's, start afresh.
"""

import functools
import gc
import os
import sys
import threading
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection

import psutil

from stainqc.errors import StainQCError
from stainqc.settings import Settings

from .child import CARRY_OUT, ONE_THREAD, serve
from .cores import CORES, default_workers

Steps = Sequence[Callable[[], object]]

_waiting: list["ForkedWorker"] = []
_adopting = threading.Lock()


class ForkedWorker:
    """It has as much of Popen's interface as the pool uses."""

    def __init__(self, warm_up: Steps, *, judges: bool) -> None:
        """The child takes the steps of `warm_up` for as long as it has no order."""
        self.judges = judges
        self.link, theirs = Pipe()
        stdin, self._their_stdin = Pipe(duplex=False)
        self._status: int | None = None
        with theirs, stdin:
            self.pid = os.fork()
            if not self.pid:
                try:
                    for worker in (*_waiting, self):
                        worker._close_pipes()
                    _work(theirs, stdin, warm_up)
                except Exception:
                    traceback.print_exc()
                finally:
                    os._exit(1)

    def poll(self) -> int | None:
        return self._reap(os.WNOHANG)

    def communicate(self) -> None:
        """The child ends when its standard input closes."""
        self._close_pipes()
        self._reap(0)

    def _close_pipes(self) -> None:
        self.link.close()
        self._their_stdin.close()

    def _reap(self, options: int) -> int | None:
        if self._status is None and (ended := os.waitpid(self.pid, options))[0]:
            self._status = os.waitstatus_to_exitcode(ended[1])
        return self._status


@contextmanager
def forked_workers(settings: Settings, slides: int | None = None) -> Iterator[None]:
    """Forks workers for a pool to adopt, if it is safe. Enter it before the store is imported."""
    if (
        sys.platform == "linux"
        and not settings.cluster
        and "stainqc.store.models" not in sys.modules
    ):
        with suppress(StainQCError, OSError):  # the run meets these again, and reports them
            _fork(settings, slides)
    try:
        yield
    finally:
        drop_forked()


def drop_forked() -> None:
    with _adopting:
        while _waiting:
            _waiting.pop().communicate()


def has_waiting_renderer() -> bool:
    with _adopting:
        return not all(worker.judges for worker in _waiting)


def adopt(function: str, environment: Mapping[str, str], *, judges: bool) -> ForkedWorker | None:
    """One that got ready for this kind of job, or else any."""
    while function == CARRY_OUT:
        with _adopting:
            if not _waiting:
                break
            worker = max(_waiting, key=lambda worker: worker.judges == judges)
            _waiting.remove(worker)
        try:
            worker.link.send(dict(environment))
            return worker
        except OSError:
            worker.communicate()
    return None


def _fork(settings: Settings, slides: int | None) -> None:
    this, unset = psutil.Process(), ONE_THREAD.keys() - os.environ.keys()
    files = this.num_fds()
    os.environ.update({name: ONE_THREAD[name] for name in unset})
    gc.disable()  # imports make many objects and no garbage
    try:
        from stainqc.inference.backends import open_on_cpu
        from stainqc.pipeline.plan import Plan

        plan = Plan.of(settings)
        plan.check_models()
        # A plugin may have started a thread or opened a connection, which a fork would spoil.
        if this.num_threads() > 1 or this.num_fds() > files:
            return
        gc.freeze()  # or collecting would copy every page that the processes share
        for stream in (sys.stdout, sys.stderr):
            stream.flush()
        models = [path for stage in plan.stages if stage.required for path in stage.models()]
        loading = [
            functools.partial(open_on_cpu, path) for path in models if path.suffix == ".onnx"
        ]
        count = settings.workers or default_workers()
        for _ in range(min(count, slides or count)):
            _waiting.append(ForkedWorker(loading if CORES > 1 else (), judges=True))
        # Alone on one core, a slide is rendered soonest by the worker that judged it.
        if slides != 1 or (settings.render and CORES > 1):
            _waiting.append(ForkedWorker([_load_loops] if settings.render else (), judges=False))
    finally:
        gc.enable()
        for name in unset:
            del os.environ[name]


def _load_loops() -> None:
    from stainqc.pipeline.render import load_compiled_loops

    load_compiled_loops()


def _work(daemon: Connection, stdin: Connection, warm_up: Steps) -> None:
    """Makes this process what the pool would have started."""
    os.setpgid(0, 0)
    os.dup2(stdin.fileno(), 0)
    os.dup2(2, 1)

    def until_adopted() -> None:
        for step in warm_up:
            if not daemon.poll():
                with suppress(Exception):  # a job meets it again, and reports it
                    step()
        os.environ.update(daemon.recv())

    serve(daemon, CARRY_OUT, until_adopted)
