"""What holds for every method: glass stays glass, gain is capped and other dyes keep their hue."""

import numpy as np

from .density import Colours, grey, optical_density, transmitted
from .palette import Palette

# Glass is made neutral. Its brightness is kept as far as slides still look alike.
_GLASS_LEVELS = (243, 250)
# The method takes over between these densities, as shares of the tissue's median...
_GLASS_FADE = (0.1, 0.4)
# ...but never within the noise of the glass.
_GLASS_NOISE_DENSITY = 0.008
# The method lets go between these angles from the nearest mix of the slide's two dyes.
_FOREIGN_FADE_DEGREES = (10, 22)
# Added to a density when its angle is taken, since a faint colour's direction is noise.
_FAINT_DENSITY = 0.05


class Guard:
    def __init__(self, palette: Palette, max_gain: float) -> None:
        self._palette, self._max_gain = palette, max_gain
        self._glass = np.full(3, np.clip(palette.glass.mean(), *_GLASS_LEVELS), np.float32)
        start, end = np.multiply(_GLASS_FADE, np.median(grey(palette.density))).tolist()
        self._fade = _GLASS_NOISE_DENSITY + start, _GLASS_NOISE_DENSITY + end

    def __call__(self, colours: Colours, mapped: np.ndarray) -> Colours:
        """The colours to use, where a method would turn `colours` into `mapped`."""
        density = optical_density(colours, self._palette.glass)
        wanted = optical_density(np.minimum(mapped, 255), self._glass)
        strength = grey(np.maximum(density, 0))
        capped = np.minimum(self._max_gain * strength / np.maximum(grey(wanted), 1e-6), 1)
        foreign = _ramp(self._degrees_from_dyes(density), *_FOREIGN_FADE_DEGREES)
        weight = _ramp(strength, *self._fade) * (1 - foreign)
        change = wanted * capped[:, None] - density
        return transmitted(density + weight[:, None] * change, self._glass)

    def _degrees_from_dyes(self, density: np.ndarray) -> np.ndarray:
        dyes = self._palette.dyes
        amounts = dyes.amounts(density)
        between = (amounts[:, 0] > 0) & (amounts[:, 1] > 0)
        nearer = np.maximum(np.maximum(density @ dyes.haematoxylin, density @ dyes.eosin), 0)
        explained = np.where(between, 3 * grey(np.square(amounts @ dyes.matrix)), nearer**2)
        total = 3 * grey(np.square(density))
        sine = np.sqrt(np.maximum(total - explained, 0)) / (np.sqrt(total) + _FAINT_DENSITY)
        return np.degrees(np.arcsin(sine))


def _ramp(values: np.ndarray, start: float, end: float) -> np.ndarray:
    return np.clip((values - start) / (end - start), 0, 1)
