"""Where a level's tiles are stored, for the formats that we can read without OpenSlide."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stainqc.geometry import Box, Pixels


@dataclass(frozen=True, eq=False)
class Grid:
    path: Path
    tile_width: int
    tile_height: int
    spans: NDArray[np.int64]
    """Rows × columns × (offset, size). A tile of no size is absent."""
    jpeg_colours: str | None
    """Either rgb or ycbcr. The container decides this, not the stream."""
    jpeg_tables: bytes | None = None
    decode_other: Callable[[bytes, int], Pixels] | None = None
    """From a tile's bytes and its number."""
    is_jpeg_2000: bool = False

    @property
    def fullest_tile(self) -> Box:
        row, column = divmod(int(self.spans[..., 1].argmax()), self.spans.shape[1])
        width, height = self.tile_width, self.tile_height
        return Box(column * width, row * height, width, height)


def in_rows(spans: ArrayLike, size: tuple[int, int], tile: tuple[int, int]) -> NDArray[np.int64]:
    """A list of offsets and sizes as a grid's `spans`."""
    rows, columns = -(-size[1] // tile[1]), -(-size[0] // tile[0])
    return np.asarray(spans, np.int64).reshape(rows, columns, 2)
