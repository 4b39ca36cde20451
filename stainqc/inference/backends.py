"""The choice of back end."""

import functools
from pathlib import Path

from .model import Model


@functools.cache
def open_model(path: Path, backend: str = "auto") -> Model:
    from .onnx_runtime import OnnxRuntimeModel

    return OnnxRuntimeModel(path)
