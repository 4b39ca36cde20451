"""Which of a slide's colours are red cells."""

import numpy as np

from ..density import FAINT_DENSITY, ramp
from .palette import Palette

# Haemoglobin absorbs more blue than red: by this much, and by this share of the green density.
_DENSITIES, _REDNESS, _FADE = (0.12, 0.22), 0.24, 0.1
# Some scanners show eosin itself as red, so blood must also be redder than the slide's tissue.
_REDDER_THAN_TISSUE = 0.1
# The median colour may itself be blood. Even a clot has some nuclei, which show the scanner's hue:
# they are the bluest of the colours that absorb most red, and tissue is about this much redder.
_NUCLEI_PERCENTILE, _TISSUE_OVER_NUCLEI = 0.5, 0.15


class Blood:
    def __init__(self, palette: Palette) -> None:
        own, red = redness(palette.density), palette.density[:, 0]
        nuclei = np.percentile(own[red >= np.median(red)], _NUCLEI_PERCENTILE)
        tissue = min(np.median(own), nuclei + _TISSUE_OVER_NUCLEI)
        self._least = max(_REDNESS, float(tissue) + _REDDER_THAN_TISSUE)

    def share(self, density: np.ndarray) -> np.ndarray:
        """From 0 to 1 for each of N × 3 densities."""
        red = ramp(redness(density), self._least, self._least + _FADE)
        return red * ramp(density[:, 2] - density[:, 0], *_DENSITIES)


def redness(density: np.ndarray) -> np.ndarray:
    red, green, blue = density.T
    return (blue - red) / (np.maximum(green, 0) + FAINT_DENSITY)
