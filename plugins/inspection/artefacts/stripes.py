"""Stitching stripes: bands of brightness that run the whole way along the scanner's lanes."""

from dataclasses import dataclass

import cv2
import numpy as np

from stainqc import Pixels
from stainqc.bitmaps import Bitmap

from .view import View, is_grey

# Wider than a scanner's lane, so that each stretch holds a seam.
_STRETCH_UM = 2500.0
_MIN_STRETCHES = 4
_MIN_STRETCH_UM = 400.0
_ROWS = 200
_MIN_ROWS = 6
_TISSUE_FRINGE_UM = 60.0
# Glass at this level is clipped, and shows no stripes.
_CLIPPED = 254
# A stripe is the same in both halves of its length and in all colours; tissue patterns are not.
_MIN_AGREEMENT = 0.8


@dataclass(frozen=True)
class Stripes:
    contrast: float
    """From the darkest to the brightest of a typical stripe, as a share of the brightness."""
    deviation: np.ndarray
    """Each column's or row's share of brightness more or less than usual; it broadcasts."""
    vertical: bool


def find_stripes(view: View, elsewhere: Bitmap) -> Stripes:
    """The stronger direction. `elsewhere` is what other faults explain."""
    clear = ~(elsewhere | view.near_ink | view.unscanned)
    glass = clear & ~view.grown(view.tissue, _TISSUE_FRINGE_UM) & (view.grey < _CLIPPED)
    tissue = clear & ~view.grown(~view.tissue, _TISSUE_FRINGE_UM)
    layers: list[np.ndarray] = [view.pixels, glass, tissue]
    found = []
    for vertical in (True, False):
        pixels, *grounds = (array if vertical else array.swapaxes(0, 1) for array in layers)
        step = max(len(pixels) // _ROWS, 1)
        contrast, profile = _across(pixels[::step], [ground[::step] for ground in grounds], view)
        deviation = 10**-profile - 1
        found.append(Stripes(contrast, deviation if vertical else deviation[:, None], vertical))
    return max(found, key=lambda stripes: stripes.contrast)


def _across(pixels: Pixels, grounds: list[Bitmap], view: View) -> tuple[float, np.ndarray]:
    """The contrast and density profile across columns, from the first ground that spans them."""
    width = pixels.shape[1]
    stretch = min(view.length(_STRETCH_UM), width // _MIN_STRETCHES)
    nothing = 0.0, np.zeros(width)
    ground = next((g for g in grounds if np.mean(g.sum(0) >= 2 * _MIN_ROWS) > 0.6), None)
    if ground is None or stretch < max(view.length(_MIN_STRETCH_UM), 8):
        return nothing
    first = ground & (ground.cumsum(0) <= ground.sum(0) / 2)
    halves = np.stack([_profile(pixels, half, stretch, view) for half in (first, ground & ~first)])
    one, other = halves.mean(2)
    spread = halves.mean(0).std(0)
    if 2 * one @ other <= _MIN_AGREEMENT * (one @ one + other @ other) or not is_grey(spread):
        return nothing
    profile = (one + other) / 2
    ranges = np.ptp(profile[: width // stretch * stretch].reshape(-1, stretch), axis=1)
    # The lower quartile, because stripes repeat: one or two lines are something else.
    return float(1 - 10 ** -np.percentile(ranges, 25, method="higher")), profile


def _profile(pixels: Pixels, ground: Bitmap, stretch: int, view: View) -> np.ndarray:
    """Each column's median density, less the slow shading of the whole slide."""
    counts = ground.sum(0)
    known = np.flatnonzero(counts >= _MIN_ROWS)
    # What is off the ground turns black, and so sorts first. A stable sort of bytes is linear.
    ordered = np.sort(np.multiply(pixels.T, ground.T, order="C"), kind="stable")
    medians = view.density_of(ordered[:, known, -1 - counts[known] // 2].T)
    columns = np.arange(len(counts))
    profile = np.column_stack([np.interp(columns, known, channel) for channel in medians.T])
    profile -= cv2.blur(profile, (1, 2 * stretch + 1))
    return profile - np.median(profile, axis=0)
