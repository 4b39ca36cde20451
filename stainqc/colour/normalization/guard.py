"""What holds for every method: glass stays glass, gain is capped, blood and dyes keep their hue."""

import numpy as np

from ..density import FAINT_DENSITY, Colours, grey, optical_density, ramp, transmitted
from ..stain.blood import Blood, redness
from ..stain.palette import Palette

# Glass is made neutral. Its brightness is kept as far as slides still look alike.
_GLASS_LEVELS = (243, 250)
# Glass this near to that, in brightness and in tint, stays as it is, so its tiles can be copied.
_NEAR_LEVELS, _NEAR_TINT = 5, 3
# The method takes over from where the noise of glass ends, over a share of the tissue's density.
_GLASS_NOISE_DENSITY = 0.008
_GLASS_FADE_SHARE = 0.1
# The method lets go between these angles from the nearest mix of the slide's two dyes.
_FOREIGN_FADE_DEGREES = (10.0, 22.0)
# Also between these ratios of red or blue density to green, which H&E absorbs most.
_FOREIGN_FADE_RATIOS = (1.1, 1.3)
# Blood is kept only this red, so that scanners which show it redder still come to agree.
_RED_ENOUGH = 0.35
# Between these shares of blood, less and less of a slide shows its stain, so less is changed.
_BLOODY_SHARES, _BLOODY_KEPT = (0.15, 0.38), 0.7
# Brown and black absorb about as much blue as green, which neither dye does on a usual scanner.
_PIGMENT_DULLNESS, _DULLER_THAN_USUAL, _PIGMENT_FADE = 0.85, 0.18, 0.12
_PIGMENT_DENSITIES = (0.12, 0.25)
# In a colour's brightest channel: where black ends, and where hue begins to be more than noise.
_BLACK_LEVELS, _HUE_LEVELS = (0, 20), (30, 80)


class Guard:
    def __init__(self, palette: Palette, max_gain: float) -> None:
        self._palette, self._max_gain = palette, max_gain
        self._glass = _wanted_glass(palette.glass)
        width = _GLASS_FADE_SHARE * float(np.median(grey(palette.density)))
        self._fade = _GLASS_NOISE_DENSITY, _GLASS_NOISE_DENSITY + width
        self._blood = Blood(palette)
        blood = self._blood.share(palette.density).mean()
        self._kept = _BLOODY_KEPT * float(ramp(blood, *_BLOODY_SHARES))
        usual = float(np.median(_dullness(palette.density)))
        self._pigment = max(_PIGMENT_DULLNESS, usual + _DULLER_THAN_USUAL)

    def __call__(self, colours: Colours, mapped: np.ndarray) -> Colours:
        """The colours to use, where a method would turn `colours` into `mapped`."""
        density = optical_density(colours, self._palette.glass)
        wanted = optical_density(np.minimum(mapped, 255), self._glass)
        wanted += self._kept * (density - wanted)
        strength = np.maximum(grey(np.maximum(density, 0)), 1e-6)
        gain = np.maximum(grey(np.maximum(wanted, 0)), 1e-6) / strength
        wanted *= np.minimum(self._max_gain / gain, 1)[:, None]
        brightest = np.maximum(np.maximum(colours[:, 0], colours[:, 1]), colours[:, 2])
        foreign = np.maximum(self._foreignness(density), self._kept_red(density, wanted))
        foreign = np.maximum(foreign, self._pigment_share(density))
        foreign *= ramp(brightest, *_HUE_LEVELS)
        # Another dye keeps its hue. It follows the tissue's tone, or noise would become speckle,
        # but the more surely it is a dye, the less it is lightened.
        own_hue = density * np.clip(gain, ramp(foreign, 0, 2), self._max_gain)[:, None]
        wanted += np.minimum(foreign, 1)[:, None] * (own_hue - wanted)
        stained = ramp(strength, *self._fade) * ramp(brightest, *_BLACK_LEVELS)
        result = transmitted(density + stained[:, None] * (wanted - density), self._glass)
        # Black has no optical density, and would come back one level up.
        result[brightest == 0] = 0
        return result

    def _pigment_share(self, density: np.ndarray) -> np.ndarray:
        """From 0 to 1. Plentiful pigment would otherwise pass for one of the slide's two dyes."""
        dull = ramp(_dullness(density), self._pigment, self._pigment + _PIGMENT_FADE)
        return dull * ramp(density[:, 1], *_PIGMENT_DENSITIES)

    def _kept_red(self, density: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        """The share of its own hue that a colour needs so that, if it is blood, it stays red."""
        own, given = redness(density), redness(wanted)
        lacking = np.minimum(own, _RED_ENOUGH) - given
        return self._blood.share(density) * np.clip(lacking / np.maximum(own - given, 1e-3), 0, 1)

    def _foreignness(self, density: np.ndarray) -> np.ndarray:
        """0 for the slide's H&E, and from 1 up for another dye."""
        start, end = _FOREIGN_FADE_DEGREES
        unlike_slide = (self._degrees_from_dyes(density) - start) / (end - start)
        red, green, blue = density.T
        ratio = np.maximum(red, blue) / (np.maximum(green, 0) + FAINT_DENSITY)
        start, end = _FOREIGN_FADE_RATIOS
        return np.maximum(np.maximum(unlike_slide, (ratio - start) / (end - start)), 0)

    def _degrees_from_dyes(self, density: np.ndarray) -> np.ndarray:
        dyes = self._palette.dyes
        amounts = dyes.amounts(density)
        between = (amounts[:, 0] > 0) & (amounts[:, 1] > 0)
        nearer = np.maximum(np.maximum(density @ dyes.haematoxylin, density @ dyes.eosin), 0)
        explained = np.where(between, 3 * grey(np.square(amounts @ dyes.matrix)), nearer**2)
        total = 3 * grey(np.square(density))
        sine = np.sqrt(np.maximum(total - explained, 0)) / (np.sqrt(total) + FAINT_DENSITY)
        return np.degrees(np.arcsin(sine))


def _wanted_glass(glass: np.ndarray) -> np.ndarray:
    level = np.clip(glass.mean(), *_GLASS_LEVELS)
    if abs(glass.mean() - level) <= _NEAR_LEVELS and np.ptp(glass) <= _NEAR_TINT:
        return glass
    return np.full(3, level, np.float32)


def _dullness(density: np.ndarray) -> np.ndarray:
    return density[:, 2] / np.maximum(density[:, 1], FAINT_DENSITY)
