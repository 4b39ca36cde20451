"""The GPU as TensorRT and PyCUDA hold it."""

import contextlib
import weakref

import numpy as np
import onnx
import pycuda.driver as cuda

from ..profile import Profile
from .buffers import Workspace
from .builder import VERSION, build_plan, errors, trt
from .cache import EngineCache, cache_folder
from .engine import TensorRtEngine


class TensorRtAccelerator:
    """The context is current on the thread that makes this, until `close`."""

    backend = "tensorrt"

    def __init__(self) -> None:
        cuda.init()
        gpu = cuda.Device(0)
        self.device = gpu.name()
        self._cache = EngineCache(
            cache_folder(), VERSION, f"{self.device} {gpu.compute_capability()}"
        )
        self._engines: weakref.WeakSet[TensorRtEngine] = weakref.WeakSet()
        # The primary context is the one that TensorRT and torch use through the CUDA runtime.
        self._context = gpu.retain_primary_context()
        self._context.push()
        try:
            self._workspace = Workspace()
            self._runtime = trt.Runtime(errors)
            self._prove()
        except BaseException:
            self._context.pop()
            raise

    def load(self, model: onnx.ModelProto, profile: Profile) -> TensorRtEngine:
        loaded = self._cache.load(model, profile, build_plan, self._runtime.deserialize_cuda_engine)
        if loaded is None:
            raise errors.failure(f"load the engine that it built on the {self.device}")
        weights = {tensor.name for tensor in model.graph.initializer}
        inputs = [port.name for port in model.graph.input if port.name not in weights]
        outputs = [port.name for port in model.graph.output]
        engine = TensorRtEngine(loaded, inputs, outputs, self._workspace)
        self._engines.add(engine)
        return engine

    def synchronize(self) -> None:
        cuda.Context.synchronize()

    def release_memory(self) -> None:
        self._workspace.free()

    def close(self) -> None:
        try:
            with contextlib.suppress(cuda.Error):
                self.synchronize()
                self.release_memory()
            for engine in self._engines:
                engine.close()
        finally:
            # PyCUDA aborts a process that ends with a context on its stack.
            self._context.pop()

    def _prove(self) -> None:
        """A TensorRT that is too old or too new for this GPU shows it only when it runs."""
        model = onnx.parser.parse_model(
            '<ir_version: 8, opset_import: ["": 17]>'
            "trial (float[1, 4] x) => (float[1, 4] y) { y = Relu(x) }"
        )
        engine = self.load(model, Profile(((1, 4),), ((1, 4),)))
        engine.start([[np.ones(4, np.float32)]])()
