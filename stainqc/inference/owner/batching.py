"""Joins the rows that workers send into batches, and keeps two batches in flight."""

import faulthandler
import queue
import time
from collections import deque
from collections.abc import Hashable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import structlog

from ..accelerator import OutOfGpuMemory, Pending
from ..model import ModelFile
from .engines import Engines
from .wire import Answer, Refusal

log = structlog.get_logger()

# Memory that another program held may have been freed by then.
_SHRUNK_SECONDS = 60
# Far longer than building an engine takes. A driver that hangs then costs a restart.
_STUCK_SECONDS = 1800


class Request:
    def __init__(self, file: ModelFile, inputs: Sequence[np.ndarray]) -> None:
        self.file, self.inputs = file, inputs
        self.reply: Future[Answer | Refusal] = Future()
        self.kind: Hashable = (file, *((array.shape[1:], array.dtype) for array in inputs))
        """Rows of one kind can share a batch."""
        self.waiting = deque(range(len(inputs[0])))
        self._unanswered = len(self.waiting)
        self._outputs: list[np.ndarray] = []

    def row(self, index: int) -> list[np.ndarray]:
        return [array[index] for array in self.inputs]

    def answer(self, index: int, backend: str, row: Sequence[np.ndarray]) -> None:
        if not self._outputs:
            self._outputs = [np.empty((self._unanswered, *one.shape), one.dtype) for one in row]
        for output, one in zip(self._outputs, row, strict=True):
            output[index] = one
        self._unanswered -= 1
        if self._unanswered == 0:
            self.reply.set_result(Answer(backend, self._outputs))

    def refuse(self, error: Exception) -> None:
        self.waiting.clear()
        if not self.reply.done():
            self.reply.set_result(Refusal(str(error), isinstance(error, OutOfGpuMemory)))


@dataclass(frozen=True)
class _Batch:
    members: list[tuple[Request, int]]
    backend: str
    pending: Pending


class Batcher:
    """It never waits for a batch to fill: rows gather by themselves while the GPU is busy."""

    def __init__(self, engines: Engines) -> None:
        self._engines = engines
        self._arrivals: queue.SimpleQueue[Request | None] = queue.SimpleQueue()
        self._requests: list[Request] = []
        self._shrunk: dict[Hashable, tuple[int, float]] = {}
        self._in_flight: _Batch | None = None

    def submit(self, file: ModelFile, inputs: Sequence[np.ndarray]) -> Future[Answer | Refusal]:
        """Any thread may call this."""
        request = Request(file, inputs)
        self._arrivals.put(request)
        return request.reply

    def stop(self) -> None:
        """Any thread, or a signal handler, may call this."""
        self._arrivals.put(None)

    def serve(self) -> None:
        """Runs until `stop`, on the thread that owns the GPU. Raises if the context breaks."""
        while self._gather():
            with _watchdog():
                started = self._start() if self._requests else None
                self._finish()
                self._in_flight = started
            self._requests = [request for request in self._requests if request.waiting]

    def _gather(self) -> bool:
        while not (self._requests or self._in_flight) or not self._arrivals.empty():
            request = self._arrivals.get()
            if request is None:
                return False
            self._requests.append(request)
        return True

    def _start(self) -> _Batch | None:
        oldest = self._requests[0]
        members: list[tuple[Request, int]] = []
        try:
            trusted = self._engines.find(oldest.file, oldest.row(0), before_loading=self._finish)
            limit, until = self._shrunk.get(oldest.kind, (0, 0))
            limit = limit if time.monotonic() < until else trusted.rows
            for request in self._requests:
                while request.kind == oldest.kind and request.waiting and len(members) < limit:
                    members.append((request, request.waiting.popleft()))
            if not members:
                return None
            pending = trusted.engine.start([request.row(index) for request, index in members])
        except Exception as error:
            self._finish()
            self._recover(error)
            if isinstance(error, OutOfGpuMemory) and len(members) > 1:
                self._shrink(members)
            else:
                for request in {oldest, *(request for request, _ in members)}:
                    request.refuse(error)
            return None
        return _Batch(members, trusted.backend, pending)

    def _finish(self) -> None:
        batch, self._in_flight = self._in_flight, None
        if batch is None:
            return
        outputs = batch.pending()
        for place, (request, index) in enumerate(batch.members):
            if not request.reply.done():
                request.answer(index, batch.backend, [output[place] for output in outputs])

    def _recover(self, error: Exception) -> None:
        for accelerator in self._engines.accelerators:
            accelerator.synchronize()
            if isinstance(error, OutOfGpuMemory):
                accelerator.release_memory()

    def _shrink(self, members: Sequence[tuple[Request, int]]) -> None:
        rows = len(members) // 2
        log.warning("out of GPU memory", model=members[0][0].file.path.name, batch=rows)
        self._shrunk[members[0][0].kind] = rows, time.monotonic() + _SHRUNK_SECONDS
        for request, index in reversed(members):
            if not request.reply.done():
                request.waiting.appendleft(index)


@contextmanager
def _watchdog() -> Iterator[None]:
    faulthandler.dump_traceback_later(_STUCK_SECONDS, file=2, exit=True)
    try:
        yield
    finally:
        faulthandler.cancel_dump_traceback_later()
