"""Workers that `run` forks from itself as it starts, so that the libraries are imported only once.

A fork is safe only while the process has one thread, and no database or lock. Workers that are
needed later, and all of a daemon's, are started afresh.
"""

import gc
import os
import pkgutil
import sys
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

_spares: list["Spare"] = []


class Spare:
    """A forked worker, with as much of Popen's interface as the pool uses."""

    def __init__(self, meanwhile: Steps) -> None:
        """The child takes these steps for as long as it has no order."""
        self.link, theirs = Pipe()
        stdin, self._lifeline = Pipe(duplex=False)
        self._status: int | None = None
        with theirs, stdin:
            self.pid = os.fork()
            if not self.pid:
                try:
                    for spare in (*_spares, self):
                        spare._close_pipes()
                    _work(theirs, stdin, meanwhile)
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
        self._lifeline.close()

    def _reap(self, options: int) -> int | None:
        if self._status is None and (ended := os.waitpid(self.pid, options))[0]:
            self._status = os.waitstatus_to_exitcode(ended[1])
        return self._status


@contextmanager
def forked_workers(settings: Settings, most: int | None = None) -> Iterator[None]:
    """Forks workers for a pool to adopt, if it is safe. Enter it before the store is imported."""
    if (
        sys.platform == "linux"
        and not settings.cluster
        and "stainqc.store.models" not in sys.modules
    ):
        count = settings.workers or default_workers()
        with suppress(StainQCError, OSError):  # the run meets these again, and reports them
            _fork(settings, min(count, most or count))
    try:
        yield
    finally:
        drop_spares()


def drop_spares() -> None:
    while _spares:
        _spares.pop().communicate()


def adopt(function: str, environment: Mapping[str, str]) -> Spare | None:
    while function == CARRY_OUT and _spares:
        spare = _spares.pop(0)
        try:
            spare.link.send(dict(environment))
        except OSError:
            spare.communicate()
        else:
            return spare
    return None


def _fork(settings: Settings, count: int) -> None:
    this, unset = psutil.Process(), ONE_THREAD.keys() - os.environ.keys()
    files = this.num_fds()
    os.environ.update({name: ONE_THREAD[name] for name in unset})
    gc.disable()  # imports make many objects and no garbage
    try:
        from stainqc.pipeline.plan import Plan
        from stainqc.pipeline.render import PREPARATIONS

        pkgutil.resolve_name(CARRY_OUT)
        Plan.of(settings).check_models()
        # A plugin may have started a thread or opened a connection, which a fork would spoil.
        if this.num_threads() > 1 or this.num_fds() > files:
            return
        gc.freeze()  # or collecting would copy every page that the processes share
        for stream in (sys.stdout, sys.stderr):
            stream.flush()
        # Another core is idle while the database is opened.
        _spares.append(Spare(PREPARATIONS if settings.render and CORES > 1 else ()))
        for _ in range(count - 1):
            _spares.append(Spare(()))
    finally:
        gc.enable()
        for name in unset:
            del os.environ[name]


def _work(daemon: Connection, stdin: Connection, meanwhile: Steps) -> None:
    """Makes this process what the pool would have started."""
    os.setsid()
    os.dup2(stdin.fileno(), 0)
    os.dup2(2, 1)

    def until_adopted() -> None:
        for step in meanwhile:
            if not daemon.poll():
                with suppress(Exception):  # a render meets it again, and reports it
                    step()
        os.environ.update(daemon.recv())

    serve(daemon, CARRY_OUT, until_adopted)
