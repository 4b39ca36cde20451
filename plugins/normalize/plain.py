"""The two baselines, which need no fit and so apply to any stain."""

import numpy as np

from stainqc.colour import ColourMap, ColourTable, Normalizer, Palette, Sample

# ITU-R BT.601, as in OpenCV and Pillow.
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)


class _Fixed(Normalizer):
    needs_he = False

    def fit(self, sample: Sample) -> ColourTable:
        return ColourTable.of(self.mapping(sample, sample))


class Identity(_Fixed):
    """Leaves the colours as they are."""

    name = "identity"

    def mapping(self, sample: Sample, target: Palette) -> ColourMap:
        return lambda colours: colours


class Grayscale(_Fixed):
    """Keeps only the brightness, of margin dye too."""

    name = "grayscale"

    def mapping(self, sample: Sample, target: Palette) -> ColourMap:
        return lambda colours: np.repeat((colours @ _LUMA)[:, None], 3, axis=1)
