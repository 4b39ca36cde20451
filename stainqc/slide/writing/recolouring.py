"""The short way through a render, for changes that depend on a pixel's colour alone.

JPEG tiles are then never put together into a picture, and those of bare glass are only glanced at.
"""

import functools
import itertools
from collections.abc import Callable, Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from stainqc.geometry import Box, Pixels
from stainqc.slide.jpeg import JpegStyle, decode_stack
from stainqc.slide.reading.direct import DirectTiles

from .pyramid import STEP, Block

# A glance shows a tile at a quarter of its size. Up to this scale, it still resolves a lymphocyte.
_COARSEST_GLANCE_MPP = 5
# In levels. Across a tile, this is far less than would show as a seam.
_MEAN_CHANGE = 0.4
# Most glass has specks of dust. What would change visibly must cover less than a small nucleus.
_VISIBLE_CHANGE, _DUST_UM2 = 6, 17
_FEWEST_TRIED, _MOST_TRIED, _TRIED_SHARE = 16, 128, 1 / 16
# Copying a tile saves about this many times what a glance in vain costs.
_SAVING = 4
# Few enough to stay in the processor's cache, and enough to spread the cost of each call.
_BATCH_PIXELS = 2**19
# RGB is slow to encode, so it is kept only if this share of the tiles can be copied.
_WORTH_RGB = 0.2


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
        glance_mpp = STEP * mpp if mpp else _COARSEST_GLANCE_MPP
        self._dust_pixels = _DUST_UM2 / glance_mpp**2
        self._glass_bytes = self._largest_glass() if glance_mpp <= _COARSEST_GLANCE_MPP else 0
        self.copies_glass = self._glass_bytes > 0
        self.style = stored if self.copies_glass else stored.as_ycbcr()

    def block(self, box: Box) -> tuple[Block, Pixels]:
        """Also gives the box as it was, at a quarter of its size. Raises ValueError for a flaw."""
        stored, columns = self._tiles.streams(self._level, box), box.width // self._side
        if any(stored):
            streams, before, after = self._recoloured([each or self._blank for each in stored])
        else:  # a canvas may be nearly all empty
            streams, *pictures = self._recoloured_blank
            before, after = (picture.repeat(len(stored), 0) for picture in pictures)
        changed = [new is not old for new, old in zip(itertools.cycle(streams), stored)]
        made = Block(streams, _laid_out(after, columns), np.reshape(changed, (-1, columns)))
        return made, _laid_out(before, columns)

    @functools.cached_property
    def _recoloured_blank(self) -> tuple[list[bytes], Pixels, Pixels]:
        return self._recoloured([self._blank])

    def _recoloured(self, streams: list[bytes]) -> tuple[list[bytes], Pixels, Pixels]:
        """The tiles to write, and a stack of them at a quarter of their size, before and after."""
        from .quarter import every_fourth, quarter

        side = self._side
        shape = (side // STEP, side // STEP, 3)
        before, copied = np.empty((len(streams), *shape), np.uint8), np.zeros(len(streams), bool)
        small = [at for at, stream in enumerate(streams) if len(stream) <= self._glass_bytes]
        for likely in _batches(small, side // STEP):
            before[likely], copied[likely] = self._glance([streams[at] for at in likely])
        after = before.copy()
        for others in _batches(np.flatnonzero(~copied).tolist(), side):
            stack = decode_stack([streams[at] for at in others], side, rgb=self._rgb)
            before[others] = every_fourth(stack).reshape(-1, *shape)
            stack = self._recolour(stack)
            after[others] = quarter(stack).reshape(-1, *shape)
            for at, pixels in zip(others, stack.reshape(-1, side, side, 3), strict=True):
                streams[at] = self.style.encode(pixels)
        return streams, before, after

    def _glance(self, streams: Sequence[bytes]) -> tuple[Pixels, NDArray[np.bool_]]:
        """Each tile at a quarter of its size, and whether it can stay as it is."""
        side = self._side // STEP
        stack = decode_stack(streams, side, rgb=self._rgb, shrunk=True)
        change = cv2.absdiff(stack, self._recolour(stack.copy()))
        unseen = cv2.inRange(change, (0, 0, 0), (_VISIBLE_CHANGE,) * 3)
        stays = _sums(change, len(streams)) <= _MEAN_CHANGE * 3 * side**2
        stays &= side**2 - _sums(unseen, len(streams)) // 255 <= self._dust_pixels
        return stack.reshape(-1, side, side, 3), stays

    def _largest_glass(self) -> int:
        """The bytes up to which a tile is worth a glance, found by trying some of every size."""
        sizes, side = self._tiles.sizes(self._level), self._side
        stored = np.count_nonzero(sizes)
        by_size = np.argsort(sizes, axis=None, kind="stable")[-stored:]
        count = np.clip(round(stored * _TRIED_SHARE), _FEWEST_TRIED, _MOST_TRIED)
        tried = by_size[np.linspace(0, stored - 1, min(count, stored)).astype(int)]
        streams = [
            self._tiles.stream(self._level, Box(column * side, row * side, side, side))
            for row, column in (divmod(number, sizes.shape[1]) for number in tried.tolist())
        ]
        try:
            _, stays = self._glance(streams)
        except ValueError:  # the render will meet that tile again
            return 0
        gains = np.cumsum(np.where(stays, _SAVING, -1))
        if gains.max() <= 0 or (self._rgb and stays.mean() < _WORTH_RGB):
            return 0
        return max(map(len, streams[: gains.argmax() + 1]))


def _batches(places: list[int], side: int) -> list[list[int]]:
    count = max(_BATCH_PIXELS // side**2, 1)
    return [places[start : start + count] for start in range(0, len(places), count)]


def _sums(stack: NDArray[np.uint8], tiles: int) -> np.ndarray:
    return cv2.reduce(stack.reshape(tiles, -1), 1, cv2.REDUCE_SUM, dtype=cv2.CV_32S)[:, 0]


def _laid_out(tiles: Pixels, columns: int) -> Pixels:
    side = tiles.shape[1]
    return tiles.reshape(-1, columns, side, side, 3).swapaxes(1, 2).reshape(-1, columns * side, 3)
