"""A worker process: `python -m stainqc.daemon.workers.child SOCKET MODULE:FUNCTION`."""

import ctypes
import gc
import logging
import os
import pkgutil
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection

from stainqc.processes import exit_after, in_this_process_only

CARRY_OUT = f"{__package__}.job:carry_out"
# Parallel work is by slide and by block, and the libraries' own pools would only spin.
ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1"
)
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def serve(daemon: Connection, name: str, first: Callable[[], None] = lambda: None) -> None:
    """Calls the function of this name with whatever the daemon sends, until that is gone."""
    # The daemon decides when we stop, even if a service manager signals its whole group.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    # Outside the terminal's foreground group, a line of the log could otherwise stop us.
    signal.signal(signal.SIGTTOU, signal.SIG_IGN)
    # Standard input is a pipe that closes when the parent dies, however it dies.
    exit_after(lambda: os.read(0, 1))

    _keep_freed_memory()
    gc.disable()  # imports make many objects and no garbage
    from stainqc.logs import configure_logs, survive_write_errors

    survive_write_errors("stdout", "stderr")
    configure_logs(logging.WARNING)
    function = pkgutil.resolve_name(name)
    gc.freeze()  # later collections then pass over them
    gc.enable()
    modules = len(sys.modules)

    with daemon, suppress(EOFError, ConnectionError):
        first()
        while True:
            argument = daemon.recv()
            daemon.send("taken")
            try:
                with in_this_process_only():
                    answer = function(argument)
            except Exception as error:
                answer = error
            daemon.send(answer)
            gc.collect()  # a slide's masks can be held by a cycle, and the next needs the room
            if modules < (modules := len(sys.modules)):
                gc.freeze()


def _keep_freed_memory() -> None:
    """glibc returns large arrays to the system, which spends a seventh of a job zeroing them."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_MMAP_THRESHOLD, 32 * 2**20)
        mallopt(_M_TRIM_THRESHOLD, 160 * 2**20)


if __name__ == "__main__":
    serve(Connection(int(sys.argv[1])), sys.argv[2])
