"""Pinned and device memory, and the streams that let copies run beside inference."""

import math
from collections import defaultdict
from typing import Any

import numpy as np
import pycuda.driver as cuda

from ..accelerator import OutOfGpuMemory


class DeviceBuffer:
    """Grows to the largest size asked of it. Allocation is slow, and stalls every stream."""

    def __init__(self) -> None:
        self._memory: Any = None
        self.size = 0

    def address(self, size: int) -> int:
        if self._memory is None or size > self.size:
            self.free()
            try:
                self._memory = cuda.mem_alloc(max(size, 1))
            except cuda.MemoryError as error:
                raise OutOfGpuMemory(f"The GPU has no room for {size:,} bytes.") from error
            self.size = size
        return int(self._memory)

    def free(self) -> None:
        if self._memory is not None:
            cuda.Context.synchronize()
            self._memory.free()
        self._memory, self.size = None, 0


class Transfer:
    """One tensor's place on both sides. Only copies from pinned memory run asynchronously."""

    def __init__(self) -> None:
        self.device = DeviceBuffer()
        self._pinned = np.empty(0, np.uint8)

    def reserve(self, shape: tuple[int, ...], dtype: np.dtype) -> tuple[np.ndarray, int]:
        size = math.prod(shape) * dtype.itemsize
        address = self.device.address(size)
        if size > self._pinned.size:
            try:
                self._pinned = cuda.pagelocked_empty(size, np.uint8)
            except cuda.MemoryError as error:
                raise OutOfGpuMemory(f"{size:,} bytes of memory cannot be pinned.") from error
        return self._pinned[:size].view(dtype).reshape(shape), address


class Lane:
    """The buffers of one batch in flight."""

    def __init__(self) -> None:
        self.transfers: defaultdict[int, Transfer] = defaultdict(Transfer)
        self.uploaded, self.computed, self.downloaded = (
            cuda.Event(cuda.event_flags.DISABLE_TIMING) for _ in range(3)
        )


class Workspace:
    """Shared by all engines, which run one after another on the `compute` stream."""

    def __init__(self) -> None:
        self.upload, self.compute, self.download = cuda.Stream(), cuda.Stream(), cuda.Stream()
        self.activations = DeviceBuffer()
        self._lanes = [Lane(), Lane()]

    def next_lane(self) -> Lane:
        self._lanes.reverse()
        return self._lanes[0]

    def free(self) -> None:
        self.activations.free()
        for lane in self._lanes:
            for transfer in lane.transfers.values():
                transfer.device.free()
            lane.transfers.clear()
