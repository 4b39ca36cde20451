"""Restoration by a CycleGAN's generator: overlapping patches, averaged."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from stainqc import Box, Correction, Pixels, Scan

from ..layout import PATCH

MODEL = Path(__file__).with_name("cyclegan.onnx")
KIND = "cyclegan"
STRIDE = 100

_BATCH = 16
# Ink fades out over about this distance, and the generator's output is faded in over it.
_FADE_UM = 50.0


class CycleGanCorrection(Correction):
    """Replaces the pixels under the ink mask, opaque ink included, with generated ones."""

    margin = PATCH - 1

    def __init__(self, scan: Scan, model_path: Path) -> None:
        self._model = scan.model(model_path)
        steps = self._model.metadata["steps"]
        self.description = (
            f"Ink removed by a CycleGAN ({model_path.name}, {steps} training steps). "
            "The pixels where ink was are generated, and may show texture that is not on the slide."
        )
        self._slide = scan.slide.box
        ink = scan.masks["ink"] | scan.masks["opaque"]
        radius = max(round(_FADE_UM / 2 / scan.slide.nominal_mpp / ink.downsample), 1)
        window = np.ones((2 * radius + 1,) * 2, np.uint8)
        faded = cv2.blur(cv2.dilate(ink.pixels * np.uint8(255), window), window.shape)
        self._weight = scan.mask(faded) - scan.masks["suspect"]
        # One pixel more, because the weight is interpolated.
        self._reach = scan.mask(cv2.dilate(self._weight.levels, np.ones((3, 3), np.uint8)) > 0)

    def touches(self, box: Box) -> bool:
        return self._reach.touches(box)

    def apply(self, pixels: Pixels, box: Box) -> Pixels:
        total = np.zeros(pixels.shape, np.float32)
        count = np.zeros((*box.shape, 1), np.float32)
        patches = [patch for patch in self._patches(box) if self.touches(patch)]
        for start in range(0, len(patches), _BATCH):
            batch = patches[start : start + _BATCH]
            inked = np.stack([_whole(pixels[patch.within(box)]) for patch in batch])
            cleaned = self._model.run(np.ascontiguousarray(inked.transpose(0, 3, 1, 2), np.float32))
            for patch, made in zip(batch, cleaned[0].transpose(0, 2, 3, 1), strict=True):
                total[patch.within(box)] += made[: patch.height, : patch.width]
                count[patch.within(box)] += 1
        weight = self._weight.crop(box, box.shape)[..., None] / np.float32(255) * (count > 0)
        change = weight * (total / np.maximum(count, 1) - pixels)
        return np.rint(np.clip(pixels + change, 0, 255)).astype(np.uint8)

    def _patches(self, box: Box) -> Iterator[Box]:
        """Those wholly in `box`, on a grid from the slide's corner, so that tiles join exactly."""
        for cell in box.tiles(STRIDE):
            patch = Box(cell.x, cell.y, PATCH, PATCH) & self._slide
            # The last row and column are left out where the ones before already reach the edge.
            thin_x = patch.x and patch.width <= PATCH - STRIDE
            thin_y = patch.y and patch.height <= PATCH - STRIDE
            if patch and patch & box == patch and not (thin_x or thin_y):
                yield patch


def _whole(patch: Pixels) -> Pixels:
    missing = (0, PATCH - patch.shape[0]), (0, PATCH - patch.shape[1]), (0, 0)
    return np.pad(patch, missing, "symmetric")
