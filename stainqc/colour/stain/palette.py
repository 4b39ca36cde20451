"""The colours of one slide's stained tissue, with no trace of where each was."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ..density import grey, optical_density, rows_of
from ..dyes import Dyes

# Fewer pixels than this give no stable percentile.
MIN_PIXELS = 200
# Density at which JPEG noise on glass ends: about eight levels.
_NOISE_DENSITY = 0.015
# A share of the slide's own median, so that pale and dark scans keep the same pixels.
_FAINT_SHARE = 0.3
# Both dyes absorb green most. Much more blue is brown or yellow; much more red, blue or green.
_BROWN_RATIO = 1.12
_BLUE_RATIO = 1.25
# DAB over a counterstain is only a little brown, but unlike blood it absorbs red.
_TAN_RED_RATIO = 0.5


class Palette:
    """Built from any N × 3 colours of ink-free tissue. It keeps those that H&E can give."""

    def __init__(self, colours: np.ndarray, glass: np.ndarray, mpp: float | None = None) -> None:
        self.glass = np.asarray(glass, np.float32)
        self.mpp = mpp
        density = optical_density(colours, self.glass)
        strength = grey(density)
        self.faintest = _faintest(strength)
        """The mean density over which a colour is stain."""
        self.stained = strength > self.faintest
        """Which of the given colours are not glass."""
        self.kept = np.flatnonzero(self.stained & ~_is_brown(density) & ~_is_blue(density))
        """Which of the given colours the arrays below hold."""
        self.colours: NDArray[np.uint8] = colours.take(self.kept, 0)
        self.density: NDArray[np.float32] = rows_of(density, self.kept)

    @cached_property
    def dyes(self) -> Dyes:
        return Dyes.estimate(self.density)

    @cached_property
    def nuclear(self) -> NDArray[np.bool_]:
        """Which colours are of nuclei."""
        raise NotImplementedError("Only a sample or a template knows where its nuclei are.")

    @property
    def is_empty(self) -> bool:
        return int(np.count_nonzero(self.stained)) < MIN_PIXELS


def _is_brown(density: np.ndarray) -> NDArray[np.bool_]:
    red, green, blue = density.T
    tan = (blue > green + _NOISE_DENSITY / 2) & (red > _TAN_RED_RATIO * green)
    return tan | (blue > _BROWN_RATIO * green + _NOISE_DENSITY)


def _is_blue(density: np.ndarray) -> NDArray[np.bool_]:
    return density[:, 0] > _BLUE_RATIO * density[:, 1] + _NOISE_DENSITY


def _faintest(strength: np.ndarray) -> float:
    visible = strength[strength > _NOISE_DENSITY]
    median = float(np.median(visible)) if visible.size else 0
    return max(_FAINT_SHARE * median, _NOISE_DENSITY)
