"""Real PyCUDA buffers, streams and context, around an engine that only copies its input.

It serves on a GPU that the installed TensorRT does not support.
"""

from contextlib import closing
from itertools import pairwise

import numpy as np
import pytest

from stainqc.inference.accelerator import OutOfGpuMemory
from stainqc.inference.requirements import obstacles

pytestmark = [
    pytest.mark.gpu,
    pytest.mark.skipif(bool(obstacles("tensorrt")), reason=" ".join(obstacles("tensorrt"))),
]


class CopyingEngine:
    """It is its own execution context."""

    def __init__(self, trt, cuda, stream):
        self.trt, self.cuda, self.stream = trt, cuda, stream
        self.addresses, self.activations = {}, 1024

    def create_execution_context(self, strategy):
        return self

    def get_tensor_dtype(self, name):
        return self.trt.float32

    def set_input_shape(self, name, shape):
        self.shape = shape
        return True

    def get_tensor_shape(self, name):
        return self.shape

    def update_device_memory_size_for_shapes(self):
        return self.activations

    def set_device_memory(self, address, size):
        assert address % 256 == 0 and size >= self.activations

    def set_tensor_address(self, name, address):
        self.addresses[name] = address

    def execute_async_v3(self, handle):
        assert handle == self.stream.handle
        size = 4 * int(np.prod(self.shape))
        self.cuda.memcpy_dtod_async(self.addresses["y"], self.addresses["x"], size, self.stream)
        return True


@pytest.fixture
def copier(monkeypatch):
    import pycuda.driver as cuda

    from stainqc.inference.tensorrt_backend.accelerator import TensorRtAccelerator, trt
    from stainqc.inference.tensorrt_backend.engine import TensorRtEngine

    monkeypatch.setattr(TensorRtAccelerator, "_prove", lambda self: None)
    with closing(TensorRtAccelerator()) as accelerator:
        inner = CopyingEngine(trt, cuda, accelerator._workspace.compute)
        yield accelerator, inner, TensorRtEngine(inner, ["x"], ["y"], accelerator._workspace)
    assert cuda.Context.get_current() is None


def test_two_batches_in_flight_do_not_disturb_each_other(copier, pixels):
    *_, engine = copier
    batches = [pixels(rows, 512, 512) for rows in (4, 4, 1, 9, 9, 2, 16, 3)]
    pending = engine.start([[row] for row in batches[0]])
    for earlier, later in pairwise(batches):
        pending, finished = engine.start([[row] for row in later]), pending
        np.testing.assert_array_equal(finished()[0], earlier)
    np.testing.assert_array_equal(pending()[0], batches[-1])


def test_a_failed_allocation_is_named_and_leaves_the_gpu_usable(copier, pixels):
    accelerator, inner, engine = copier
    (row,), inner.activations = pixels(1), 2**42
    with pytest.raises(OutOfGpuMemory):
        engine.start([[row]])
    accelerator.release_memory()
    inner.activations = 1024
    np.testing.assert_array_equal(engine.start([[row]])()[0][0], row)
