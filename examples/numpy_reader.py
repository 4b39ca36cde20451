"""A reader for a lab's own format: a NumPy array, with its scale in a JSON file beside it."""

import json
from pathlib import Path

import numpy as np

from stainqc import (
    Box,
    DamagedSlide,
    Facts,
    Level,
    Pixels,
    Reader,
    TiledSource,
    UnsupportedSlide,
    hookimpl,
)


class ArrayTiles(TiledSource):
    def __init__(self, pixels: Pixels, mpp: float) -> None:
        height, width, _ = pixels.shape
        super().__init__(Facts.of("numpy", [(width, height)], mpp_xy=(mpp, mpp)))
        self._pixels = pixels

    def decode(self, level: Level, tile: Box) -> Pixels:
        return self._pixels[tile.within(level.box)]


class NumpyReader(Reader):
    name = "numpy"
    extensions = (".npy",)

    def parts(self, path: Path) -> list[Path]:
        return [path.with_suffix(".json")]

    def open(self, path: Path, plane: int) -> ArrayTiles:
        try:
            pixels = np.load(path, mmap_mode="r")
            mpp = json.loads(path.with_suffix(".json").read_text())["mpp"]
        except (ValueError, KeyError, FileNotFoundError) as error:
            raise DamagedSlide("The array or its JSON file is missing or cut short.") from error
        if pixels.dtype != np.uint8 or pixels.shape[2:] != (3,):
            raise UnsupportedSlide("The array is not 8-bit RGB. Save it as height × width × 3.")
        return ArrayTiles(pixels, mpp)


@hookimpl
def stainqc_readers() -> list[type[Reader]]:
    return [NumpyReader]
