"""A worker's view of a network that runs in the owner."""

import queue
import time
from contextlib import suppress
from multiprocessing.connection import Client, Connection
from pathlib import Path

import numpy as np
import structlog

from stainqc.errors import BackendError

from ..model import ModelFile
from ..onnx_runtime import OnnxRuntimeModel
from .wire import Address, Answer, Refusal, receive, send

log = structlog.get_logger()

# Time for a new owner to import its libraries and open the GPU.
_RESTART_SECONDS = 60
# After two crashes on one request. This network may be their cause, and others need the owner.
_SHUNNED_SECONDS = 300


class RemoteModel:
    """Work that the GPU cannot do is done on the CPU, so that no slide is lost.

    With `insist`, that holds only for want of memory or range; any other fault is an error.
    """

    def __init__(self, path: Path, owner: Address, insist: bool = False) -> None:
        self._cpu = OnnxRuntimeModel(path)
        self._file, self._owner, self._insist = ModelFile.at(Path(path)), owner, insist
        self._idle: queue.SimpleQueue[Connection] = queue.SimpleQueue()
        self._warned: set[str] = set()
        self._shunned_until = 0.0
        self.inputs, self.metadata = self._cpu.inputs, self._cpu.metadata
        self.backend = owner.backend
        """The back end that gave the latest result, or is to give the first."""

    def run(self, *inputs: np.ndarray) -> list[np.ndarray]:
        reply = self._ask([np.ascontiguousarray(array) for array in inputs])
        if isinstance(reply, Answer):
            if all(np.isfinite(output).all() for output in reply.outputs):
                self.backend = reply.backend
                return reply.outputs
            reply = Refusal("A value is past the range of half precision.", past_limit=True)
        # This comes first, so that a wrong input raises the same error on every back end.
        outputs = self._cpu.run(*inputs)
        name = self._file.path.name
        if self._insist and not reply.past_limit:
            raise BackendError(f"The GPU cannot run {name}. {reply.cause}")
        if reply.cause not in self._warned:
            self._warned.add(reply.cause)
            log.warning("running on the CPU", model=name, cause=reply.cause)
        self.backend = self._cpu.backend
        return outputs

    def _ask(self, inputs: list[np.ndarray]) -> Answer | Refusal:
        if time.monotonic() > self._shunned_until:
            # The second attempt reaches the owner that replaces a crashed one.
            for _ in range(2):
                with suppress(OSError, EOFError):
                    return self._exchange(inputs)
                self._drop_idle()
            self._shunned_until = time.monotonic() + _SHUNNED_SECONDS
        return Refusal("The process that owns the GPU has stopped.")

    def _exchange(self, inputs: list[np.ndarray]) -> Answer | Refusal:
        connection = self._connection()
        try:
            send(connection, (self._file, inputs))
            reply = receive(connection)
        except BaseException:
            connection.close()
            raise
        self._idle.put(connection)
        return reply

    def _connection(self) -> Connection:
        try:
            return self._idle.get_nowait()
        except queue.Empty:
            deadline = time.monotonic() + _RESTART_SECONDS
        while True:
            try:
                return Client(str(self._owner.socket), authkey=self._owner.key)
            except (OSError, EOFError):
                # The folder goes when the owner is stopped for good.
                if time.monotonic() > deadline or not self._owner.socket.parent.exists():
                    raise
                time.sleep(0.05)

    def _drop_idle(self) -> None:
        with suppress(queue.Empty):
            while True:
                self._idle.get_nowait().close()
