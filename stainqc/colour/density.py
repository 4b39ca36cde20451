"""Optical density, in which dyes add up."""

from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .glass import GLASS

Colours: TypeAlias = NDArray[np.float32]
"""N × 3 in sRGB, from 0 to 255."""

FAINT_DENSITY = 0.05
"""Added to a density when its direction is taken, since that of a faint colour is noise."""


def optical_density(colours: ArrayLike, glass: ArrayLike = GLASS) -> NDArray[np.float32]:
    """log10 of the light that glass passes over the light that the colour does, by channel."""
    # With each channel in one piece, numpy's inner loops are long, here and in what follows.
    listed = np.shape(colours)[1:] == (3,)
    light = np.maximum(np.asarray(colours, np.float32, "F" if listed else "K"), 1)
    # Without AVX-512, numpy's log is several times quicker than its log10.
    return np.log(np.asarray(glass, np.float32) / light) * np.float32(1 / np.log(10))


def natural_density(colours: ArrayLike, glass: ArrayLike = GLASS) -> NDArray[np.float32]:
    """The same in natural logarithms, which the networks' training uses."""
    return optical_density(colours, glass) * np.float32(np.log(10))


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
