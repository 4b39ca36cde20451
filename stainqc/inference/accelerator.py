"""What the owner asks of a GPU back end. One thread makes all of these calls."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Protocol

import numpy as np

from stainqc.errors import BackendError

from .profile import Profile

if TYPE_CHECKING:
    import onnx

Row = Sequence[np.ndarray]
"""One item of a batch: an array for each input, without the batch axis."""

Pending = Callable[[], list[np.ndarray]]
"""Waits for a batch's outputs, which stay valid until the next batch but one is started."""


class OutOfGpuMemory(BackendError):
    """A smaller batch may fit."""


class Engine(Protocol):
    def start(self, rows: Sequence[Row]) -> Pending:
        """Queues the batch and returns. At most two batches are in flight on an accelerator."""


class Accelerator(Protocol):
    backend: str
    device: str

    def load(self, model: "onnx.ModelProto", profile: Profile) -> Engine: ...

    def synchronize(self) -> None:
        """Waits for all queued work. Raises if a fault has left the context unusable."""

    def release_memory(self) -> None:
        """Gives back buffers that were kept for reuse."""

    def close(self) -> None: ...
