"""From an ONNX graph to a serialized engine."""

import importlib
import re
from collections import deque
from importlib.util import find_spec
from typing import Any

import onnx

from stainqc.errors import BackendError

from ..accelerator import OutOfGpuMemory
from ..profile import Profile
from ..requirements import TENSORRT_MODULES

trt: Any = importlib.import_module(next(filter(find_spec, TENSORRT_MODULES), "tensorrt"))

VERSION = f"{trt.__name__} {trt.__version__}"


class _Errors(trt.ILogger):  # type: ignore[misc]
    """TensorRT reports a failure with None or False, and tells the cause only to its logger."""

    def __init__(self) -> None:
        super().__init__()
        self._messages: deque[str] = deque(maxlen=3)

    def log(self, severity: Any, message: str) -> None:
        if int(severity) <= int(trt.ILogger.Severity.ERROR):
            self._messages.append(message)

    def failure(self, action: str) -> BackendError:
        causes = " ".join(self._messages)
        self._messages.clear()
        kind = OutOfGpuMemory if re.search("out ?of ?memory", causes, re.I) else BackendError
        return kind(f"TensorRT could not {action}. {causes}".strip())


# TensorRT keeps the first logger that it is given for the life of the process.
errors = _Errors()


def build_plan(model: onnx.ModelProto, profile: Profile, for_this_gpu: bool = True) -> bytes:
    """Only TensorRT for RTX can build without `for_this_gpu`, and then it needs no GPU at all."""
    builder = trt.Builder(errors)
    # Precision follows the graph's own types. TensorRT 10 has to be asked; 11 knows no other way.
    typed = getattr(trt.NetworkDefinitionCreationFlag, "STRONGLY_TYPED", None)
    network = builder.create_network(0 if typed is None else 1 << int(typed))
    parser = trt.OnnxParser(network, errors)
    if not parser.parse(model.SerializeToString()):
        raise errors.failure(f"parse the graph: {parser.get_error(0).desc()}")
    shapes = builder.create_optimization_profile()
    for index, (smallest, largest) in enumerate(
        zip(profile.smallest, profile.largest, strict=True)
    ):
        shapes.set_shape(network.get_input(index).name, smallest, largest, largest)
    config = builder.create_builder_config()
    config.add_optimization_profile(shapes)
    # TF32 is no more exact than half precision, from which float32 is the way out.
    config.clear_flag(trt.BuilderFlag.TF32)
    if for_this_gpu and hasattr(trt, "ComputeCapability"):
        config.num_compute_capabilities = 1
        config.set_compute_capability(trt.ComputeCapability.CURRENT, 0)
    plan = builder.build_serialized_network(network, config)
    if plan is None:
        raise errors.failure("build an engine")
    return bytes(plan)
