"""No engine is trusted until it agrees with the CPU on a fixed input."""

from collections.abc import Sequence

import numpy as np

from stainqc.errors import BackendError

from .accelerator import Engine, OutOfGpuMemory, Row
from .model import Model
from .onnx_runtime import OnnxRuntimeModel

TOLERANCE_GREY_LEVELS = 2
# Past the self-check's own seeds, so that an example is a second opinion.
_FIRST_EXAMPLE = 100
# Shares, densities and standardized values stay under this; grey levels do not.
_SURELY_LEVELS = 32


def fixed_row(like: Row, seed: int, pale: bool = False) -> list[np.ndarray]:
    """Broad waves under noise, with the shapes, types and scale (1 or 255) of `like`."""
    random = np.random.default_rng(seed)
    row = []
    for array in like:
        phase = np.tensordot(
            random.uniform(0.02, 0.1, array.ndim), np.indices(array.shape, np.float32), 1
        )
        values = 0.55 + 0.25 * np.sin(phase) + random.uniform(-0.2, 0.2, array.shape)
        if pale:
            # As pale and flat as bare glass, which is where half precision is weakest.
            values = 0.95 + 0.02 * (values - 0.55)
        in_levels = array.dtype == np.uint8 or array.max() > _SURELY_LEVELS
        row.append(np.asarray(values * (255 if in_levels else 1), array.dtype))
    return row


def example_inputs(model: OnnxRuntimeModel, rows: int = 1, side: int = 256) -> list[np.ndarray]:
    """A fixed batch, with `side` for every free axis."""
    like = [
        np.zeros([fixed or side for fixed in axes[1:]], dtype)
        for axes, dtype in zip(model.inputs.values(), model.input_types, strict=True)
    ]
    batch = [fixed_row(like, seed) for seed in range(_FIRST_EXAMPLE, _FIRST_EXAMPLE + rows)]
    return [np.stack(arrays) for arrays in zip(*batch, strict=True)]


def grey_levels_apart(expected: np.ndarray, actual: np.ndarray) -> float:
    """The largest difference, in 255ths of the output's size, or in units for whole numbers."""
    if expected.shape != actual.shape or expected.dtype != actual.dtype:
        return np.inf
    worst = np.abs(expected.astype(np.float32) - actual).max()
    if expected.dtype.kind == "f":
        worst *= 255 / max(np.abs(expected).max(), 1)
    return float(np.nan_to_num(worst, nan=np.inf))


def require_agreement(expected: Sequence[np.ndarray], actual: Sequence[np.ndarray]) -> None:
    apart = max(map(grey_levels_apart, expected, actual))
    if apart > TOLERANCE_GREY_LEVELS:
        raise BackendError(f"Its self-check is {apart:.3g} grey levels out.")


class SelfCheck:
    """The CPU takes the rows one by one, so a network that mixes the rows of a batch fails."""

    def __init__(self, reference: Model, like: Row, rows: int, half: bool) -> None:
        self._reference = reference
        self._rows: Sequence[Row] = [
            fixed_row(like, seed, half and seed > 0) for seed in range(rows)
        ]
        singly = [reference.run(*(array[None] for array in row)) for row in self._rows]
        if any(output.shape[:1] != (1,) for output in singly[0]):
            raise BackendError("The first axis of each output must be the batch.")
        self._expected = [np.concatenate(outputs) for outputs in zip(*singly, strict=True)]

    def require(self, engine: Engine) -> None:
        try:
            require_agreement(self._expected, engine.start(self._rows)())
            return
        except OutOfGpuMemory:
            pass
        # With room for one row only, it is the CPU that shows whether rows stay apart.
        require_agreement([whole[:1] for whole in self._expected], engine.start(self._rows[:1])())
        batch = map(np.stack, zip(*self._rows, strict=True))
        require_agreement(self._expected, self._reference.run(*batch))
