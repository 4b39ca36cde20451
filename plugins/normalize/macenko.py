"""Macenko et al. 2009: unmix the two dyes, and mix them again in the template's colours."""

import numpy as np

from stainqc.colour import ColourMap, Normalizer, Palette, Sample, optical_density, transmitted

# The paper's robust maximum.
_PERCENTILE = 99


class Macenko(Normalizer):
    """Matches each dye's colour and greatest strength."""

    name = "macenko"

    def mapping(self, sample: Sample, target: Palette) -> ColourMap:
        gain = self.capped(_strengths(target) / _strengths(sample))
        unmix = sample.dyes.unmixing
        # What neither dye explains is kept, where the paper drops it: it tells blood from eosin.
        rest = np.eye(3, dtype=np.float32) - unmix @ sample.dyes.matrix
        matrix = (unmix * gain) @ target.dyes.matrix + rest
        return lambda colours: transmitted(
            np.maximum(optical_density(colours, sample.glass) @ matrix, -1)
        )


def _strengths(palette: Palette) -> np.ndarray:
    amounts = np.ascontiguousarray(palette.dyes.amounts(palette.density).T)
    return np.maximum(np.percentile(amounts, _PERCENTILE, axis=1), 1e-3).astype(np.float32)
