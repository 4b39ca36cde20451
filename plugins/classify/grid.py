"""Where the patches lie on a scan, and their pixels."""

import functools
import itertools
import operator
from collections.abc import Iterator

import cv2
import numpy as np

from stainqc import Box, NotApplicable, Scan

# A 20× scan may be enlarged for a 40× model. Past that, the detail that it needs is not there.
_MOST_ENLARGEMENT = 2.2
# Neighbouring patches are read together, in blocks of about this many scanned pixels a side.
_BLOCK = 2048
# The R2 sequence: its lowest values are spread evenly over any part of a grid.
_DITHER = (0.5698402910, 0.7548776662)


class Grid:
    """Cells that divide the scan exactly, each about one patch large."""

    def __init__(self, scan: Scan, side: int, mpp: float) -> None:
        if scan.mpp > _MOST_ENLARGEMENT * mpp:
            raise NotApplicable(
                f"the scan has {scan.mpp:.3g} µm a pixel, too coarse for a model of {mpp:.3g}"
            )
        self.scan, self.side = scan, side
        self.span = max(round(side * mpp / scan.mpp), 1)
        """The side of a patch in scanned pixels."""
        if min(scan.slide.box.shape) < self.span:
            raise NotApplicable(f"the scan is smaller than one patch of {side * mpp:.0f} µm")
        self.tops, self.lefts = (_starts(length, self.span) for length in scan.slide.box.shape)
        self.shape = len(self.tops), len(self.lefts)

    def usable(self, least_share: float) -> np.ndarray:
        levels = self.scan.masks["usable"].resized(self.shape).levels
        return levels >= least_share * 255

    def sample(self, usable: np.ndarray, most: int) -> np.ndarray:
        """Up to `most` usable cells, evenly spread, as rows and columns in reading order."""
        cells = np.argwhere(usable)
        return cells[np.sort(np.argsort(cells @ _DITHER % 1, kind="stable")[:most])]

    def spread(self, cells: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Gives every cell the value of the nearest of `cells`, which are in reading order."""
        elsewhere = np.ones(self.shape, np.uint8)
        elsewhere[tuple(cells.T)] = 0
        _, nearest = cv2.distanceTransformWithLabels(
            elsewhere, cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
        )
        return values[nearest.astype(int) - 1]

    def box(self, row: int, column: int) -> Box:
        return Box(int(self.lefts[column]), int(self.tops[row]), self.span, self.span)

    def read(self, cells: np.ndarray, corrected: bool) -> Iterator[tuple[list[int], np.ndarray]]:
        """Patches at the model's scale, a block at a time, with their positions in `cells`."""
        blocks = (cells // max(_BLOCK // max(self.span, self.side), 1)).tolist()
        in_blocks = sorted(range(len(cells)), key=blocks.__getitem__)
        for _, group in itertools.groupby(in_blocks, key=blocks.__getitem__):
            members = list(group)
            yield members, self._read_block([self.box(*cells[i]) for i in members], corrected)

    def _read_block(self, boxes: list[Box], corrected: bool) -> np.ndarray:
        block, downsample = functools.reduce(operator.or_, boxes), self.span / self.side
        # A patch alone decodes about four times its own area in tiles.
        if block.width * block.height > 4 * len(boxes) * self.span**2:
            return np.stack([self.scan.read(box, downsample, corrected=corrected) for box in boxes])
        pixels = self.scan.read(block, downsample, corrected=corrected)
        patches = []
        for box in boxes:
            top = min(round((box.y - block.y) / downsample), pixels.shape[0] - self.side)
            left = min(round((box.x - block.x) / downsample), pixels.shape[1] - self.side)
            patches.append(pixels[top : top + self.side, left : left + self.side])
        return np.stack(patches)


def _starts(length: int, span: int) -> np.ndarray:
    count = round(length / span)
    centres = (np.arange(count) + 0.5) * length / count
    return np.rint(centres - span / 2).clip(0, length - span).astype(int)
