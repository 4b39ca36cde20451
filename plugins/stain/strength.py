"""How strong the stain and each dye are, and in what colour."""

import numpy as np

from stainqc.colour import Dyes, Palette, Sample, optical_density, transmitted

# Nuclei may be a few pixels in a hundred, while eosin is nearly everywhere.
_HAEMATOXYLIN_PERCENTILE = 99
_EOSIN_PERCENTILE = 90


def stain_strength(sample: Sample) -> float:
    """The mean optical density of the densest parts, whatever their colour."""
    density = optical_density(sample.all_colours[sample.stained], sample.glass)
    return float(np.percentile(density.mean(1), _HAEMATOXYLIN_PERCENTILE))


def dye_strengths(palette: Palette) -> dict[str, float]:
    """The optical density of each dye where it is strong.

    The dyes' typical colours unmix them: a slide's own would find two dyes where one is missing.
    """
    haematoxylin, eosin = np.maximum(Dyes.typical().amounts(palette.density), 0).T
    return {
        "haematoxylin": float(np.percentile(haematoxylin, _HAEMATOXYLIN_PERCENTILE)),
        "eosin": float(np.percentile(eosin, _EOSIN_PERCENTILE)),
    }


def dye_colours(palette: Palette) -> dict[str, dict[str, object]]:
    """The slide's own dyes: the direction in optical density, and a swatch at unit strength."""
    dyes = {"haematoxylin": palette.dyes.haematoxylin, "eosin": palette.dyes.eosin}
    return {
        name: {
            "density": [round(part, 3) for part in density.tolist()],
            "colour": "#" + transmitted(density).astype(np.uint8).tobytes().hex(),
        }
        for name, density in dyes.items()
    }
