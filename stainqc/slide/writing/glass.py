"""Finds the JPEG tiles of bare glass, which a change of colours leaves alone or shifts as a whole.

They are decoded only at a quarter of their size, and are never encoded again.
"""

import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray

from stainqc.geometry import Box, Pixels
from stainqc.slide.jpeg import JpegStyle, decode_stack
from stainqc.slide.reading.direct import DirectTiles

from .jpeg_shift import shifted
from .pyramid import STEP

# Up to this scale, a tile at a quarter of its size still resolves a lymphocyte.
_COARSEST_MPP = 1.25
# In levels. Across a tile, this is far less than would show as a seam.
_MEAN_ERROR = 0.4
# Most glass has specks of dust. Each that would differ visibly must be smaller than a nucleus.
_VISIBLE_ERROR, _DUST_UM2 = 6, 17
_FEWEST_TRIED, _MOST_TRIED, _TRIED_SHARE = 16, 128, 1 / 32
_SHIFT_TILES = 4
# Keeping a tile saves about this many times what trying one in vain costs.
_SAVING = 4
# RGB is slow to encode, so it is kept only if this share of the tiles is glass.
_WORTH_RGB = 0.2
_TO_YCBCR = np.array([[0.299, 0.587, 0.114], [-0.1687, -0.3313, 0.5], [0.5, -0.4187, -0.0813]])

Colour = tuple[float, float, float]


@dataclass(frozen=True)
class Glass:
    """How the glass of one slide is told, and what is done to it. Threads may share it."""

    style: JpegStyle
    side: int
    recolour: Callable[[Pixels], Pixels]
    dust_pixels: float
    largest_bytes: int = 0
    """A larger tile is not worth trying."""
    change: Colour = (0, 0, 0)
    """What recolouring adds to the red, green and blue of glass."""
    shift: Colour | None = None
    """What it adds to the stored channels, once they are quantized. None copies the tiles."""

    def kept(self, streams: Sequence[bytes]) -> tuple[list[bytes | None], Pixels, Pixels]:
        """Each tile as it is to be written, or None; and each at a quarter size, before and after.

        Raises ValueError for a corrupt tile.
        """
        made = [shifted(each, self.shift) if self.shift else each for each in streams]
        try:
            after = self._small([new or old for new, old in zip(made, streams, strict=True)])
        except ValueError:  # the tile's fault, which decoding it raises again, or else the shift's
            before = self._small(streams).reshape(len(streams), self.side // STEP, -1, 3)
            return [None] * len(streams), before, before
        before = cv2.subtract(after, (*self.change, 0)) if self.shift else after
        fits = self._are_alike(self.recolour(before.copy()), after)
        shape = len(streams), self.side // STEP, -1, 3
        written = [new if fit else None for new, fit in zip(made, fits, strict=True)]
        return written, before.reshape(shape), after.reshape(shape)

    def fitted(self, streams: Sequence[bytes]) -> "Glass | None":
        """To a sample of tiles, smallest first. None if too few of them are glass."""
        before = self._small(streams)
        wanted = self.recolour(before.copy())
        added = [_sums(wanted[..., at]) - _sums(before[..., at]) for at in range(3)]
        changes = list(map(tuple, np.rint(np.transpose(added) / before.shape[1] ** 2).tolist()))
        # The whole slide gets one change, so that its tiles still join as they did in the scan.
        change = statistics.mode(changes)
        kept = self._are_alike(wanted, cv2.add(before, (*change, 0)))
        gains = np.cumsum(np.where(kept, _SAVING, -1))
        if gains.max() <= 0 or (self.style.rgb and kept.mean() < _WORTH_RGB):
            return None
        # Up to the next tile of the sample, since those between may well be glass.
        largest = max(map(len, streams[: int(gains.argmax()) + 2]))
        if not any(change):
            return replace(self, largest_bytes=largest)
        typical = np.linspace(0, kept.sum() - 1, _SHIFT_TILES).astype(int)
        shift = self._shift_of([streams[at] for at in np.flatnonzero(kept)[typical]])
        return replace(self, largest_bytes=largest, change=change, shift=shift)

    def _shift_of(self, streams: Sequence[bytes]) -> Colour:
        """What encoding them again does, since the glass beside tissue must round the same way."""
        old = decode_stack(streams, self.side, rgb=self.style.rgb)
        tiles = np.split(self.recolour(old.copy()), len(streams))
        new = decode_stack(list(map(self.style.encode, tiles)), self.side, rgb=self.style.rgb)
        added = np.subtract(cv2.mean(new), cv2.mean(old))[:3]
        return tuple((added if self.style.rgb else _TO_YCBCR @ added).tolist())

    def _small(self, streams: Sequence[bytes]) -> Pixels:
        return decode_stack(streams, self.side // STEP, rgb=self.style.rgb, shrunk=True)

    def _are_alike(self, one: Pixels, other: Pixels) -> NDArray[np.bool_]:
        """For each tile of two stacks."""
        error, side = cv2.absdiff(one, other), one.shape[1]
        visible = ~cv2.inRange(error, (0, 0, 0), (_VISIBLE_ERROR,) * 3)
        alike = _sums(error) <= _MEAN_ERROR * 3 * side**2
        for at in np.flatnonzero(alike & (_sums(visible) > 255 * self.dust_pixels)):
            tile = visible[at * side : (at + 1) * side]
            specks = cv2.connectedComponents(tile)[1][tile > 0]
            alike[at] = np.bincount(specks).max() <= self.dust_pixels
        return alike


def find_glass(
    tiles: DirectTiles, style: JpegStyle, recolour: Callable[[Pixels], Pixels], mpp: float | None
) -> Glass | None:
    """Tries some of the finest level's tiles of every size. None if too few are glass."""
    mpp = mpp or _COARSEST_MPP
    if mpp > _COARSEST_MPP:
        return None
    glass = Glass(style, tiles.facts.tile_size, recolour, _DUST_UM2 / (STEP * mpp) ** 2)
    try:
        return glass.fitted(_of_every_size(tiles))
    except ValueError:  # the render will meet that tile again
        return None


def _of_every_size(tiles: DirectTiles) -> list[bytes]:
    """Smallest first."""
    level, side = tiles.facts.levels[0], tiles.facts.tile_size
    stored = np.count_nonzero(sizes := tiles.sizes(level))
    by_size = np.argsort(sizes, axis=None, kind="stable")[-stored:]
    count = np.clip(round(stored * _TRIED_SHARE), _FEWEST_TRIED, _MOST_TRIED)
    tried = by_size[np.linspace(0, stored - 1, min(count, stored)).astype(int)]
    return [
        tiles.stream(level, Box(column * side, row * side, side, side))
        for row, column in (divmod(number, sizes.shape[1]) for number in tried.tolist())
    ]


def _sums(stack: NDArray[np.uint8]) -> np.ndarray:
    """Of each square tile."""
    by_tile = stack.reshape(len(stack) // stack.shape[1], -1)
    return cv2.reduce(by_tile, 1, cv2.REDUCE_SUM, dtype=cv2.CV_32S)[:, 0]
