"""ONNX Runtime on the CPU."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import onnxruntime


class OnnxRuntimeModel:
    backend = "onnxruntime"

    def __init__(self, path: Path) -> None:
        options = onnxruntime.SessionOptions()
        # Slides and blocks already run in parallel, and idle pool threads would spin.
        options.intra_op_num_threads = 1
        # The arena would keep a worker at the size of the largest overview it ever saw.
        options.enable_cpu_mem_arena = False
        # A plan is kept for every size of input, and asks for one block too large to be reused.
        options.enable_mem_pattern = False
        self._session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        self.inputs: Mapping[str, tuple[int | None, ...]] = {
            port.name: tuple(side if isinstance(side, int) else None for side in port.shape)
            for port in self._session.get_inputs()
        }
        self.metadata: Mapping[str, str] = self._session.get_modelmeta().custom_metadata_map

    @property
    def input_types(self) -> list[np.dtype]:
        names = (port.type[len("tensor(") : -1] for port in self._session.get_inputs())
        return [np.dtype("float32" if name == "float" else name) for name in names]

    def run(self, *inputs: np.ndarray) -> list[np.ndarray]:
        return self._session.run(None, dict(zip(self.inputs, inputs, strict=True)))
