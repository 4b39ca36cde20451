"""Optical density, in which dyes add up, and the glass that it is measured against."""

from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Colours: TypeAlias = NDArray[np.float32]
"""N × 3 in sRGB, from 0 to 255."""

GLASS = np.full(3, 246, np.float32)
"""The glass of every template. It is short of white, so that its noise is not clipped."""

FAINT_DENSITY = 0.05
"""Added to a density when its direction is taken, since that of a faint colour is noise."""

# Glass is never darker than this, even on a scanner with a tired lamp.
DIMMEST_GLASS = 180
# Levels that sensor noise and JPEG spread the glass over.
GLASS_NOISE = 8
# A bright colour with more of a tint than this is pale tissue.
_GLASS_TINT = 12
# With no glass in view, it is taken to be no darker than most scanners make it.
_UNSEEN_GLASS = 240


def optical_density(colours: ArrayLike, glass: ArrayLike = GLASS) -> NDArray[np.float32]:
    """log10 of the light that glass passes over the light that the colour does, by channel."""
    # With each channel in one piece, numpy's inner loops are long, here and in what follows.
    listed = np.shape(colours)[1:] == (3,)
    light = np.maximum(np.asarray(colours, np.float32, "F" if listed else "K"), 1)
    return np.log10(np.asarray(glass, np.float32) / light)


def transmitted(density: np.ndarray, glass: ArrayLike = GLASS) -> Colours:
    """The colours of these optical densities."""
    return np.asarray(glass, np.float32) * np.exp(np.float32(-np.log(10)) * density, dtype="f4")


def grey(values: np.ndarray) -> NDArray[np.float32]:
    """The mean of the three channels. numpy's own mean is slow along so short an axis."""
    return values @ np.full(3, 1 / 3, np.float32)


def ramp(values: np.ndarray, start: float, end: float) -> np.ndarray:
    """0 up to `start`, and 1 from `end`."""
    return np.clip((values - start) / (end - start), 0, 1)


def rows_of(density: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """`density[rows]`, with each channel still in one piece."""
    return density.T.take(rows, 1).T


def denser_half(density: np.ndarray) -> np.ndarray:
    """Noise decides a faint pixel's hue, but a fixed floor would leave nothing of a pale scan."""
    strength = grey(density)
    return rows_of(density, np.flatnonzero(strength >= np.median(strength)))


def find_glass(colours: np.ndarray) -> NDArray[np.float32]:
    """The colour of the glass among N × 3 colours, or a likely one if they show no glass."""
    brightness = grey(colours)
    if not brightness.size:
        return GLASS
    bright = colours.compress(brightness >= np.percentile(brightness, 99.5) - GLASS_NOISE, 0)
    red, green, blue = np.median(bright[:: len(bright) // 2048 + 1], axis=0)
    # A lack of green is a trace of stain. A lamp's tint runs from red to blue.
    glass = np.array([red, max(green, (red + blue) / 2), blue], np.float32)
    if (
        glass.min() >= DIMMEST_GLASS
        and max(red, green, blue) - min(red, green, blue) <= _GLASS_TINT
    ):
        return glass
    return np.full(3, max(glass.max(), _UNSEEN_GLASS), np.float32)
