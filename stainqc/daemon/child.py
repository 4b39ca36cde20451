"""A worker process: `python -m stainqc.daemon.child SOCKET NICENESS`."""

import logging
import os
import signal
import sys
import threading
from contextlib import suppress
from multiprocessing.connection import Connection


def main() -> None:
    # The daemon decides when we stop, even if a service manager signals its whole group.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    os.nice(int(sys.argv[2]))

    from stainqc.logs import configure_logs

    from .work import carry_out

    configure_logs(logging.WARNING)
    with Connection(int(sys.argv[1])) as daemon, suppress(EOFError, ConnectionError):
        while True:
            order = daemon.recv()
            daemon.send("taken")
            daemon.send(carry_out(order))


def _end_with_parent() -> None:
    """Standard input is a pipe that closes when the parent dies, however it dies."""
    os.read(0, 1)
    os._exit(1)


if __name__ == "__main__":
    main()
