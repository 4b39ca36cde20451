"""Runs a generator on overlapping windows, which fade into each other so that no grid shows.

They lie on a grid from the slide's corner, so a pixel is the same whichever box it is read in.
"""

from collections.abc import Iterator

import numpy as np

from stainqc import Box, Mask, Model, Pixels

from ..layout import PATCH, SIDE_STEP

# Each is a side and a stride. The paper's are for generators that take only its patches.
_ANY_SIZE, _PAPERS = (512, 384), (PATCH, 100)
_BATCH_PIXELS = 512 * 512


class Windows:
    def __init__(self, model: Model, slide: Box, wanted: Mask) -> None:
        self._model, self._slide, self._wanted = model, slide, wanted
        fixed = any(shape[-1] for shape in model.inputs.values())
        self.side, self._stride = _PAPERS if fixed else _ANY_SIZE
        # A field smaller than a window is mirrored no further than it must be.
        step = PATCH if fixed else SIDE_STEP
        self._shape = tuple(min(side + -side % step, self.side) for side in slide.shape)
        centres = np.arange(self.side, dtype=np.float32) + 0.5
        ramp = (np.minimum(centres, centres[::-1]) / (self.side - self._stride)).clip(max=1)
        self._fade = np.outer(ramp, ramp)[..., None]

    def painted(self, pixels: Pixels, box: Box) -> np.ndarray:
        """The generator's pixels where they are wanted, but for a window around the box's edge."""
        total = np.zeros(pixels.shape, np.float32)
        shares = np.zeros((*box.shape, 1), np.float32)
        windows = [window for window in self._within(box) if self._wanted.touches(window)]
        count = _BATCH_PIXELS // self.side**2
        for start in range(0, len(windows), count):
            batch = windows[start : start + count]
            inked = np.stack([self._whole(pixels[window.within(box)]) for window in batch])
            (made,) = self._model.run(np.ascontiguousarray(inked.transpose(0, 3, 1, 2), np.float32))
            for window, cleaned in zip(batch, made.transpose(0, 2, 3, 1), strict=True):
                fade = self._fade[: window.height, : window.width]
                total[window.within(box)] += fade * cleaned[: window.height, : window.width]
                shares[window.within(box)] += fade
        return np.divide(total, shares, out=pixels.astype(np.float32), where=shares > 0)

    def _within(self, box: Box) -> Iterator[Box]:
        overlap = self.side - self._stride
        for cell in box.tiles(self._stride):
            window = Box(cell.x, cell.y, self.side, self.side) & self._slide
            # The last row and column are left out where the ones before already reach the edge.
            thin = (window.x and window.width <= overlap) or (window.y and window.height <= overlap)
            if window and box.holds(window) and not thin:
                yield window

    def _whole(self, pixels: Pixels) -> Pixels:
        below, right = np.subtract(self._shape, pixels.shape[:2])
        return np.pad(pixels, ((0, below), (0, right), (0, 0)), "symmetric")
