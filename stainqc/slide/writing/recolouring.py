"""The short way through a render, for changes that depend on a pixel's colour alone.

JPEG tiles are then never put together into a picture.
"""

import functools
import itertools
from collections.abc import Callable

import numpy as np

from stainqc.geometry import Box, Pixels
from stainqc.slide.jpeg import JpegStyle, decode_stack, laid_out
from stainqc.slide.reading.direct import DirectTiles

from .glass import find_glass
from .pyramid import STEP, Block

# Few enough to stay in the processor's cache, and enough to spread the cost of each call.
_BATCH_PIXELS = 2**19


class Recolouring:
    """Of the finest level, whose tiles are `stored` in this style. Threads may share it."""

    def __init__(
        self,
        tiles: DirectTiles,
        stored: JpegStyle,
        recolour: Callable[[Pixels], Pixels],
        mpp: float | None,
    ) -> None:
        """`recolour` may overwrite its pixels."""
        self._tiles, self._rgb, self._recolour = tiles, stored.rgb, recolour
        self._level, self._side = tiles.facts.levels[0], tiles.facts.tile_size
        background = np.full((self._side, self._side, 3), tiles.facts.background, np.uint8)
        self._blank = stored.encode(background)
        self._glass = find_glass(tiles, stored, recolour, mpp)
        self.copies_glass = bool(self._glass and not self._glass.shift)
        self.style = stored if self._glass else stored.as_ycbcr()

    def block(self, box: Box) -> tuple[Block, Pixels]:
        """Also gives the box as it was, at a quarter of its size. Raises ValueError for a flaw."""
        stored, columns = self._tiles.streams(self._level, box), box.width // self._side
        if any(stored):
            streams, before, after = self._recoloured([each or self._blank for each in stored])
        else:  # a canvas may be nearly all empty
            streams, *pictures = self._recoloured_blank
            before, after = (picture.repeat(len(stored), 0) for picture in pictures)
        changed = [new is not old for new, old in zip(itertools.cycle(streams), stored)]
        made = Block(streams, laid_out(after, columns), np.reshape(changed, (-1, columns)))
        return made, laid_out(before, columns)

    @functools.cached_property
    def _recoloured_blank(self) -> tuple[list[bytes], Pixels, Pixels]:
        return self._recoloured([self._blank])

    def _recoloured(self, streams: list[bytes]) -> tuple[list[bytes], Pixels, Pixels]:
        """The tiles to write, and a stack of them at a quarter of their size, before and after."""
        from .quarter import every_fourth, quarter

        side = self._side
        shape = (side // STEP, side // STEP, 3)
        before, after = np.empty((2, len(streams), *shape), np.uint8)
        written: list[bytes | None] = [None] * len(streams)
        if glass := self._glass:
            small = [at for at, stream in enumerate(streams) if len(stream) <= glass.largest_bytes]
            for likely in _batches(small, side // STEP):
                kept, before[likely], after[likely] = glass.kept([streams[at] for at in likely])
                for at, stream in zip(likely, kept, strict=True):
                    written[at] = stream
        for others in _batches([at for at, stream in enumerate(written) if not stream], side):
            stack = decode_stack([streams[at] for at in others], side, rgb=self._rgb)
            before[others] = every_fourth(stack).reshape(-1, *shape)
            stack = self._recolour(stack)
            after[others] = quarter(stack).reshape(-1, *shape)
            for at, pixels in zip(others, stack.reshape(-1, side, side, 3), strict=True):
                written[at] = self.style.encode(pixels)
        return list(filter(None, written)), before, after


def _batches(places: list[int], side: int) -> list[list[int]]:
    count = max(_BATCH_PIXELS // side**2, 1)
    return [places[start : start + count] for start in range(0, len(places), count)]
