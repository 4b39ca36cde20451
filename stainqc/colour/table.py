"""A 3-D colour table: any function of a pixel's colour, at one look-up a pixel."""

import functools
from collections.abc import Callable
from typing import Self

import numpy as np
from numpy.typing import NDArray

from stainqc.geometry import Pixels

from .density import Colours

# Closest near white, where pale tissue parts from glass, and near black, where density is steep.
NODES = np.array([0, 3, 7, 15, 23, *range(31, 159, 16), *range(159, 223, 8), *range(223, 256, 4)])
_SHAPE = (len(NODES), len(NODES), len(NODES), 3)
# Pixels. A thumbnail is done before a table of every colour would pay for its pages.
_WORTH_REMEMBERING = 3_000_000


class ColourTable:
    """Colours at the nodes of a lattice, interpolated between them. Threads may share it."""

    def __init__(self, lattice: NDArray[np.uint8]) -> None:
        if lattice.shape != _SHAPE or lattice.dtype != np.uint8:
            raise ValueError(f"A colour table is a uint8 array of {_SHAPE}, not {lattice.shape}.")
        self.lattice = lattice
        self._pixels_seen = 0

    @classmethod
    def of(cls, function: Callable[[Colours], np.ndarray]) -> Self:
        """Tabulates a function from N × 3 colours to N × 3 colours."""
        colours = function(_node_colours())
        if not np.isfinite(colours).all():
            raise ValueError("The colour function gave a value that is not finite.")
        return cls(to_pixels(colours).reshape(_SHAPE))

    @property
    def is_identity(self) -> bool:
        return np.array_equal(self.lattice.reshape(-1, 3), _node_colours())

    def apply(self, pixels: Pixels, *, overwrite: bool = False) -> Pixels:
        """`pixels` is uint8 of any shape that ends in 3. `overwrite` may reuse its memory."""
        from .lookup import interpolate, recall

        if pixels.dtype != np.uint8 or pixels.shape[-1:] != (3,):
            raise ValueError(f"Pixels are uint8 RGB, not {pixels.dtype} of {pixels.shape}.")
        source = np.ascontiguousarray(pixels).reshape(-1)
        # One compiled form then serves writable and read-only arrays alike.
        source.flags.writeable = False
        target = pixels if overwrite and pixels.flags.carray else np.empty(pixels.shape, np.uint8)
        arguments = source, target.reshape(-1), self._words, _cells(), len(NODES) + 1
        self._pixels_seen += source.size // 3
        if self._pixels_seen < _WORTH_REMEMBERING:
            interpolate(*arguments)
        else:
            recall(*arguments, self._memory)
        return target

    @functools.cached_property
    def _memory(self) -> NDArray[np.uint32]:
        # The system hands over zeroed pages only as they are touched.
        return np.zeros(256**3, np.uint32)

    @functools.cached_property
    def _words(self) -> NDArray[np.uint64]:
        from .lookup import LANE_BITS

        red, green, blue = np.moveaxis(self.lattice, -1, 0).astype(np.uint64)
        # Level 255 lies on the last node and reads, with no weight, one beyond it.
        return np.pad(red | green << LANE_BITS | blue << 2 * LANE_BITS, (0, 1)).reshape(-1)


def to_pixels(colours: np.ndarray) -> Pixels:
    return np.rint(np.clip(colours, 0, 255)).astype(np.uint8)


@functools.cache
def _node_colours() -> Colours:
    colours = np.stack(np.meshgrid(NODES, NODES, NODES, indexing="ij"), -1).reshape(-1, 3)
    colours = colours.astype(np.float32)
    colours.flags.writeable = False
    return colours


@functools.cache
def _cells() -> NDArray[np.uint16]:
    from .lookup import WEIGHT_BITS

    position = np.interp(np.arange(256), NODES, np.arange(len(NODES)))
    return np.rint(position * 2**WEIGHT_BITS).astype(np.uint16)
