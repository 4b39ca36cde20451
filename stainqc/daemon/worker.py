"""The handle on a worker process, which holds it to a deadline and a memory cap.

It is a plain subprocess: multiprocessing would import the caller's script again, and cannot start
children inside a Dask worker.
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

import psutil

from .order import Order, Outcome

_WATCH_SECONDS = 0.1
# Parallel work is by slide and by block, and the libraries' own pools would only spin.
_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1"
)
# Whatever a library leaks is given back this often.
_JOBS_A_PROCESS = 1000
# On a busy machine the imports alone can outlast a short deadline.
_START_SECONDS = 120


class Worker:
    def __init__(self, environment: Mapping[str, str], niceness: int = 0) -> None:
        self._environment, self._niceness = environment, niceness
        self._process: subprocess.Popen[bytes] | None = None
        self._jobs = 0

    def start(self) -> subprocess.Popen[bytes]:
        if self._process and self._process.poll() is None and self._jobs < _JOBS_A_PROCESS:
            return self._process
        self.stop()
        self._link, theirs = Pipe()
        with theirs:
            arguments = map(str, (theirs.fileno(), self._niceness))
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "stainqc.daemon.child", *arguments],
                stdin=subprocess.PIPE,
                stdout=2,  # what a plugin prints must not mix with an export
                pass_fds=[theirs.fileno()],
                env={**_ONE_THREAD, **os.environ, **self._environment},
                start_new_session=True,  # out of Ctrl-C's reach
            )
        self._jobs = 0
        return self._process

    def run(self, order: Order, abandoned: threading.Event) -> Outcome:
        process = self.start()
        self._jobs += 1
        try:
            self._link.send(order)
            ended = self._watch(process, order, abandoned, _START_SECONDS)
            if not ended:
                self._link.recv()
                ended = self._watch(process, order, abandoned, order.deadline_seconds)
            if not ended:
                return self._link.recv()
        except (EOFError, OSError, psutil.NoSuchProcess):
            ended = Outcome("crashed", _death(process))
        self.stop()
        return ended

    def retire(self) -> None:
        """Its next job gets a new process."""
        self._jobs = _JOBS_A_PROCESS

    def stop(self) -> None:
        if process := self._process:
            self._process = None
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)  # with anything that a plugin started
            process.communicate()
            self._link.close()

    def _watch(
        self,
        process: subprocess.Popen[bytes],
        order: Order,
        abandoned: threading.Event,
        seconds: float,
    ) -> Outcome | None:
        """None once the worker has something to say."""
        deadline, usage = time.monotonic() + seconds, psutil.Process(process.pid)
        while not self._link.poll(_WATCH_SECONDS):
            if abandoned.is_set():
                return Outcome("interrupted")
            if process.poll() is not None:
                raise EOFError
            if time.monotonic() > deadline:
                return Outcome("deadline", f"it was not finished after {seconds:g} seconds")
            if usage.memory_info().rss > order.memory_bytes:
                return Outcome(
                    "memory", f"it needed over {order.memory_bytes / 1e9:g} GB of memory"
                )
        return None


def _death(process: subprocess.Popen[bytes]) -> str:
    try:
        code = process.wait(1)
    except subprocess.TimeoutExpired:
        return "the worker stopped answering"
    if code < 0:
        return f"the worker crashed ({signal.strsignal(-code)})"
    return f"the worker exited with status {code}"
