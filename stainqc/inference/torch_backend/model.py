"""torch on the CPU, in the caller's own process."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import onnx
import torch

from .graph import Graph


class TorchModel:
    backend = "torch"

    def __init__(self, path: Path) -> None:
        model = onnx.load(path)
        self._graph = Graph(model, torch.device("cpu"))
        self.inputs: Mapping[str, tuple[int | None, ...]] = {
            port.name: tuple(axis.dim_value or None for axis in port.type.tensor_type.shape.dim)
            for port in self._graph.inputs
        }
        self.metadata: Mapping[str, str] = {one.key: one.value for one in model.metadata_props}

    @torch.inference_mode()
    def run(self, *inputs: np.ndarray) -> list[np.ndarray]:
        outputs = self._graph(*(torch.from_numpy(np.array(array, order="C")) for array in inputs))
        return [output.contiguous().numpy() for output in outputs]
