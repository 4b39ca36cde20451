"""The one interface through which every network runs."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np


class Model(Protocol):
    """An ONNX graph on some back end. Threads may share one."""

    backend: str

    inputs: Mapping[str, tuple[int | None, ...]]
    """Each input's shape, with None for a free axis."""

    metadata: Mapping[str, str]
    """The file's own properties, such as its scale or class names."""

    def run(self, *inputs: np.ndarray) -> list[np.ndarray]:
        """Inputs and outputs are in the graph's order, with the batch first."""


@dataclass(frozen=True)
class ModelFile:
    """A process that runs for long must tell a retrained file from the one that it loaded."""

    path: Path
    size: int
    modified_ns: int

    @classmethod
    def at(cls, path: Path) -> "ModelFile":
        status = path.stat()
        return cls(path.absolute(), status.st_size, status.st_mtime_ns)
