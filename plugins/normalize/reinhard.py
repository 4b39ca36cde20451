"""Reinhard et al. 2001: match the mean and spread of each axis of a perceptual colour space."""

import cv2
import numpy as np

from stainqc.colour import GLASS, ColourMap, Colours, Normalizer, Palette, Sample


class Reinhard(Normalizer):
    """Matches the mean and spread of L*, a* and b* in the tissue."""

    name = "reinhard"

    def mapping(self, sample: Sample, target: Palette) -> ColourMap:
        have, want = _lab(sample.colours, sample.glass), _lab(target.colours, target.glass)
        gain = self.capped(want.std(0) / np.maximum(have.std(0), 1e-3))
        offset = want.mean(0) - gain * have.mean(0)

        def match(colours: Colours) -> Colours:
            matched = _lab(colours, sample.glass) * gain + offset
            return 255 * cv2.cvtColor(matched[None], cv2.COLOR_Lab2RGB)[0]

        return match


def _lab(colours: np.ndarray, glass: np.ndarray) -> np.ndarray:
    balanced = np.minimum(colours * (GLASS / glass / 255), 1, dtype=np.float32)
    return cv2.cvtColor(balanced[None], cv2.COLOR_RGB2Lab)[0]
