"""What each GPU back end needs, found out without importing it or starting CUDA."""

import ctypes
import functools
from importlib.util import find_spec

from stainqc.errors import how_to_install

GPU_BACKENDS = ("tensorrt", "torch")
"""Fastest first."""

TITLES = {"tensorrt": "TensorRT", "torch": "PyTorch"}

TENSORRT_MODULES = ("tensorrt", "tensorrt_rtx")
"""TensorRT for RTX has the same interface, and serves where TensorRT proper is absent."""

_DRIVER = "libcuda.so.1"
_LIBRARIES: dict[str, dict[str, tuple[str, ...]]] = {
    "tensorrt": {"TensorRT": TENSORRT_MODULES, "PyCUDA": ("pycuda",), "ONNX": ("onnx",)},
    "torch": {"PyTorch": ("torch",), "ONNX": ("onnx",)},
}
_EXTRAS = {"tensorrt": "gpu", "torch": "train"}


@functools.cache
def has_driver() -> bool:
    try:
        ctypes.CDLL(_DRIVER)
    except OSError:
        return False
    return True


def lacking_libraries(backend: str) -> list[str]:
    absent = [
        name for name, modules in _LIBRARIES[backend].items() if not any(map(find_spec, modules))
    ]
    if not absent:
        return []
    return [f"This machine lacks {' and '.join(absent)}. {how_to_install(_EXTRAS[backend])}"]


def obstacles(backend: str) -> list[str]:
    """A sentence for each thing that keeps this back end off the GPU."""
    driver = [] if has_driver() else [f"There is no NVIDIA GPU driver ({_DRIVER}) on this machine."]
    return driver + lacking_libraries(backend)
