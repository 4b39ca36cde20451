"""Restoration by a CycleGAN's generator."""

from pathlib import Path

import cv2
import numpy as np

from stainqc import Box, Correction, Pixels, Scan

from .windows import Windows

MODEL = Path(__file__).with_name("cyclegan.onnx")
KIND = "cyclegan"

# Ink fades out over about this distance, and the generator's output is faded in over it.
_FADE_UM = 50.0


class CycleGanCorrection(Correction):
    """Replaces the pixels under the ink mask with generated ones. Hidden tissue stays hidden."""

    def __init__(self, scan: Scan, model_path: Path) -> None:
        model, masks = scan.model(model_path), scan.masks
        steps = model.metadata["steps"]
        self.description = (
            f"Ink removed by a CycleGAN ({model_path.name}, {steps} training steps). "
            "The pixels where ink was are generated, and may show texture that is not on the slide."
        )
        ink = masks["ink"] | masks["opaque"]
        radius = max(round(_FADE_UM / 2 / scan.slide.nominal_mpp / ink.downsample), 1)
        window = np.ones((2 * radius + 1,) * 2, np.uint8)
        faded = cv2.blur(cv2.dilate(ink.pixels * np.uint8(255), window), window.shape)
        self._weight = scan.mask(faded) - masks["suspect"] - (masks["opaque"] & masks["tissue"])
        # One pixel more, because the weight is interpolated.
        self._reach = scan.mask(cv2.dilate(self._weight.levels, np.ones((3, 3), np.uint8)) > 0)
        self._windows = Windows(model, scan.slide.box, self._reach)
        self.margin = self._windows.side - 1

    def touches(self, box: Box) -> bool:
        return self._reach.touches(box)

    def apply(self, pixels: Pixels, box: Box) -> Pixels:
        weight = self._weight.crop(box, box.shape)[..., None] / np.float32(255)
        change = weight * (self._windows.painted(pixels, box) - pixels)
        return np.rint(np.clip(pixels + change, 0, 255)).astype(np.uint8)
