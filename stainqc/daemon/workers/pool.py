"""Worker processes, each of which calls one function under a deadline and a memory cap.

They are plain subprocesses: multiprocessing would import the caller's script again, and cannot
start children inside a Dask worker.
"""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from multiprocessing import Pipe
from typing import Any, Literal

import psutil

from .child import ONE_THREAD
from .forked import ForkedWorker, adopt, drop_forked

Process = subprocess.Popen[bytes] | ForkedWorker

_WATCH_SECONDS = 0.1
# Whatever a library leaks is given back this often.
_CALLS_A_PROCESS = 1000
# On a busy machine the imports alone can outlast a short deadline.
_START_SECONDS = 120


class WorkerLost(Exception):
    """The process died or was stopped before it answered. The next call gets a new one."""

    def __init__(
        self,
        ending: Literal["interrupted", "unavailable", "killed", "crashed", "deadline", "memory"],
        cause: str | None = None,
    ) -> None:
        super().__init__(cause)
        self.ending, self.cause = ending, cause


class Pool:
    """It grows to as many workers as are ever taken at once, which is its callers' to limit."""

    def __init__(self, function: str, environment: Mapping[str, str] | None = None) -> None:
        """`function` is `module:name`, so that only the workers need import it."""
        self._function, self._environment = function, environment or {}
        self._workers: list[Worker] = []
        self._choosing = threading.Lock()

    def take(self, niceness: int = 0, *, demote: bool = False) -> "Worker":
        """A worker for one call. `demote` takes an idle one of higher priority over a new one."""
        with self._choosing:
            idle = [worker for worker in self._workers if not worker.busy]
            fit = [worker for worker in idle if worker.niceness == niceness]
            fit += [worker for worker in idle if demote and worker.niceness < niceness]
            worker = fit[0] if fit else self._add()
            worker.busy, worker.niceness = True, niceness
            return worker

    def busy(self, niceness: int) -> int:
        return sum(worker.busy and worker.niceness == niceness for worker in self._workers)

    def warm_up(self, count: int) -> None:
        with self._choosing:
            while len(self._workers) < count:
                self._add().start()

    def renew(self) -> None:
        """Later calls get new processes."""
        drop_forked()
        for worker in self._workers:
            worker.calls = _CALLS_A_PROCESS

    def close(self) -> None:
        for worker in self._workers:
            worker.stop()

    def _add(self) -> "Worker":
        self._workers.append(Worker(self._function, self._environment))
        return self._workers[-1]


class Worker:
    def __init__(self, function: str, environment: Mapping[str, str]) -> None:
        self._function, self._environment = function, environment
        self._process: Process | None = None
        self.busy, self.niceness, self.calls = False, 0, 0

    def call(
        self,
        argument: object,
        seconds: float,
        memory_bytes: int,
        abandoned: threading.Event | None = None,
    ) -> Any:
        """Returns or raises what the function does, and frees the worker for the next taker."""
        try:
            answer = self._ask(argument, seconds, memory_bytes, abandoned or threading.Event())
        except WorkerLost:
            self.stop()
            raise
        finally:
            self.busy = False
        if isinstance(answer, Exception):
            raise answer
        return answer

    def start(self) -> Process:
        if self._process and self._process.poll() is None and self.calls < _CALLS_A_PROCESS:
            return self._process
        self.stop()
        self.calls = 0
        if forked := adopt(self._function, self._environment, judges=not self.niceness):
            self._process, self._link = forked, forked.link
            return forked
        self._link, theirs = Pipe()
        with theirs:
            child = ["-m", f"{__package__}.child", str(theirs.fileno()), self._function]
            self._process = subprocess.Popen(
                [sys.executable, "-P", *child],
                stdin=subprocess.PIPE,
                stdout=2,  # what a plugin prints must not mix with an export
                pass_fds=[theirs.fileno()],
                env={**ONE_THREAD, **os.environ, **self._environment},
                # Out of Ctrl-C's reach. In a session of its own, Linux would ignore its niceness.
                process_group=0,
            )
        return self._process

    def stop(self) -> None:
        if process := self._process:
            self._process = None
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)  # with anything that a plugin started
            process.communicate()
            self._link.close()

    def _ask(
        self, argument: object, seconds: float, memory_bytes: int, abandoned: threading.Event
    ) -> object:
        try:
            process = self.start()
        except OSError as error:
            cause = f"no worker could be started: {error.strerror}"
            raise WorkerLost("unavailable", cause) from error

        def hear(seconds: float) -> object:
            deadline, usage = time.monotonic() + seconds, psutil.Process(process.pid)
            while not self._link.poll(_WATCH_SECONDS):
                if abandoned.is_set():
                    raise WorkerLost("interrupted")
                if process.poll() is not None:
                    raise EOFError
                if time.monotonic() > deadline:
                    raise WorkerLost("deadline", f"it was not finished after {seconds:g} seconds")
                if usage.memory_info().rss > memory_bytes:
                    raise WorkerLost(
                        "memory", f"it needed over {memory_bytes / 1e9:g} GB of memory"
                    )
            return self._link.recv()

        self.calls, taken = self.calls + 1, False
        try:
            if self.niceness:
                os.setpriority(os.PRIO_PROCESS, process.pid, os.nice(0) + self.niceness)
            self._link.send(argument)
            taken = bool(hear(_START_SECONDS))
            return hear(seconds)
        except (EOFError, OSError, psutil.NoSuchProcess):
            lost = _death(process)
        except WorkerLost as error:
            lost = error
        if not taken and lost.ending in ("crashed", "deadline"):
            raise WorkerLost("unavailable", f"no worker could be started: {lost.cause}")
        raise lost


def _death(process: Process) -> WorkerLost:
    deadline = time.monotonic() + 1
    while (code := process.poll()) is None:
        if time.monotonic() > deadline:
            return WorkerLost("crashed", "the worker stopped answering")
        time.sleep(0.01)
    if code == -signal.SIGKILL:
        return WorkerLost("killed", "the worker was killed, as when the machine lacks memory")
    if code < 0:
        return WorkerLost("crashed", f"the worker crashed ({signal.strsignal(-code)})")
    return WorkerLost("crashed", f"the worker exited with status {code}")
