"""The owner process. Its main thread makes every CUDA call; other threads only move bytes."""

import contextlib
import json
import os
import shutil
import signal
import socket
import sys
import threading
from collections.abc import Sequence
from multiprocessing import AuthenticationError
from multiprocessing.connection import Connection, answer_challenge, deliver_challenge
from typing import TYPE_CHECKING

from stainqc.logs import configure_logs

from ..requirements import TITLES, lacking_libraries
from .wire import Address, Refusal, receive, send

if TYPE_CHECKING:
    from ..accelerator import Accelerator
    from .batching import Batcher

# An orphan that is busy building an engine is given this long to end in good order.
_ORPHAN_SECONDS = 3


def main() -> None:
    """Reads its orders from standard input, and says on standard output how the start went."""
    orders = json.loads(sys.stdin.readline())
    address = Address.parse(orders["address"])
    threading.Thread(target=_end_with_parent, args=[address], daemon=True).start()
    greeting = os.fdopen(os.dup(1), "w")
    # Libraries print, and the parent's standard output may be a table that someone is parsing.
    os.dup2(2, 1)
    configure_logs()
    with contextlib.ExitStack() as stack:
        accelerators, causes = [], []
        for backend in orders["backends"]:
            try:
                accelerator = open_accelerator(backend, orders["torch_device"])
                accelerators.append(stack.enter_context(contextlib.closing(accelerator)))
            except Exception as error:
                if not accelerators:
                    causes.append(f"{TITLES[backend]} cannot be used. {error}")
        facts = {"declined": " ".join(causes)}
        if accelerators:
            batcher = _listen(address, accelerators)
            facts |= {"backend": accelerators[0].backend, "device": accelerators[0].device}
        with greeting:
            print(json.dumps(facts), file=greeting)
        if accelerators:
            batcher.serve()


def open_accelerator(backend: str, torch_device: str = "cuda") -> "Accelerator":
    if missing := lacking_libraries(backend):
        raise ImportError(" ".join(missing))
    if backend == "tensorrt":
        from ..tensorrt_backend.accelerator import TensorRtAccelerator

        return TensorRtAccelerator()
    from ..torch_backend.accelerator import TorchAccelerator

    return TorchAccelerator(torch_device)


def _listen(address: Address, accelerators: Sequence["Accelerator"]) -> "Batcher":
    from .batching import Batcher
    from .engines import Engines

    batcher = Batcher(Engines(accelerators))
    signal.signal(signal.SIGTERM, lambda *_: batcher.stop())
    address.socket.unlink(missing_ok=True)
    listener = socket.create_server(str(address.socket), family=socket.AF_UNIX)

    def accept() -> None:
        while True:
            arguments = Connection(listener.accept()[0].detach()), address.key, batcher
            threading.Thread(target=_converse, args=arguments, daemon=True).start()

    threading.Thread(target=accept, daemon=True).start()
    return batcher


def _converse(connection: Connection, key: bytes, batcher: "Batcher") -> None:
    with connection, contextlib.suppress(OSError, EOFError, AuthenticationError):
        # Here and not in `accept`, where a worker stopped in mid-handshake would hold up the rest.
        deliver_challenge(connection, key)
        answer_challenge(connection, key)
        while True:
            file, inputs = receive(connection)
            lengths = {len(array) if array.size else 0 for array in inputs}
            if len(lengths) == 1 and 0 not in lengths:
                send(connection, batcher.submit(file, inputs).result())
            else:
                send(connection, Refusal("The inputs are not one batch.", past_limit=True))


def _end_with_parent(address: Address) -> None:
    """Standard input closes when the parent ends, however it ends."""
    while os.read(0, 1):
        pass
    shutil.rmtree(address.socket.parent, ignore_errors=True)
    signal.alarm(_ORPHAN_SECONDS)
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)


if __name__ == "__main__":
    main()
