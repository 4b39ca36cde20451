"""One batch through a TensorRT engine."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pycuda.driver as cuda

from stainqc.errors import BackendError

from ..accelerator import Pending, Row
from .buffers import Workspace
from .builder import errors, trt


class TensorRtEngine:
    def __init__(
        self, engine: Any, inputs: Sequence[str], outputs: Sequence[str], workspace: Workspace
    ) -> None:
        self._engine, self._workspace = engine, workspace
        self._inputs, self._outputs = inputs, outputs
        # Otherwise each context would hold the memory of its largest batch for good.
        strategy = trt.ExecutionContextAllocationStrategy.USER_MANAGED
        self._context = engine.create_execution_context(strategy)
        if self._context is None:
            raise errors.failure("make an execution context")

    def start(self, rows: Sequence[Row]) -> Pending:
        context, space = self._context, self._workspace
        for name, array in zip(self._inputs, rows[0], strict=True):
            if array.dtype != self._dtype(name):
                raise BackendError(f"The input {name} is {array.dtype}, not {self._dtype(name)}.")
            if not context.set_input_shape(name, (len(rows), *array.shape)):
                raise errors.failure(f"take the shape {array.shape} for {name}")
        address = space.activations.address(context.update_device_memory_size_for_shapes())
        context.set_device_memory(address, space.activations.size)
        lane = space.next_lane()
        places = []
        for index, name in enumerate((*self._inputs, *self._outputs)):
            shape = tuple(context.get_tensor_shape(name))
            if min(shape, default=-1) < 0:
                raise errors.failure(f"work out the shape of {name}")
            places.append(lane.transfers[index].reserve(shape, self._dtype(name)))
            context.set_tensor_address(name, places[-1][1])
        inputs, outputs = places[: len(self._inputs)], places[len(self._inputs) :]

        for (pinned, address), arrays in zip(inputs, zip(*rows, strict=True), strict=True):
            np.stack(arrays, out=pinned)
            cuda.memcpy_htod_async(address, pinned, space.upload)
        space.compute.wait_for_event(lane.uploaded.record(space.upload))
        if not context.execute_async_v3(space.compute.handle):
            raise errors.failure("run the batch")
        space.download.wait_for_event(lane.computed.record(space.compute))
        for pinned, address in outputs:
            cuda.memcpy_dtoh_async(pinned, address, space.download)
        lane.downloaded.record(space.download)

        def finished() -> list[np.ndarray]:
            lane.downloaded.synchronize()
            return [pinned for pinned, _ in outputs]

        return finished

    def close(self) -> None:
        """TensorRT's objects must go in this order, and while the CUDA context is current."""
        self._context = None
        self._engine = None

    def _dtype(self, name: str) -> np.dtype:
        return np.dtype(trt.nptype(self._engine.get_tensor_dtype(name)))
