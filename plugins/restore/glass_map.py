"""The colour of the glass around each stroke. One colour for all would leave writing legible."""

import cv2
import numpy as np

from stainqc import Mask, Pixels, Scan, resize

_MOST_SIDE = 192
# In levels. What differs from the glass by the first is dirt. Shading is followed up to the second,
# since more is a smear of ink, which must not be carried on into the stroke.
_DIRT_LEVELS, _SHADING_LEVELS = 20, 6
# In pixels of the map: glass is taken from this near, and from further only where there is none.
_SIGMAS = (1.0, 3.0, 9.0)
_FEW = 0.02


def glass_map(scan: Scan, bare: Mask, glass: np.ndarray) -> Pixels:
    """A small picture of the scan as if all of it were like the `bare` glass nearby."""
    overview = scan.overview()
    step = max(max(overview.shape) // (2 * _MOST_SIDE), 1)
    pixels = overview[::step, ::step].astype(np.float32)
    known = bare.resized(pixels.shape).pixels.copy()
    for plane, level in zip(cv2.split(pixels), glass, strict=True):
        known &= np.abs(plane - level) < _DIRT_LEVELS
    shrink = max(max(pixels.shape) / _MOST_SIDE, 1)
    shape = max(round(len(pixels) / shrink), 1), max(round(pixels.shape[1] / shrink), 1)
    sums = resize(pixels * known[..., None], shape)
    weights = resize(known.astype(np.float32), shape)
    colours = np.broadcast_to(glass, (*shape, 3))
    for sigma in reversed(_SIGMAS):
        near, weight = (cv2.GaussianBlur(one, (0, 0), sigma) for one in (sums, weights))
        colours = (near + _FEW * colours) / (weight[..., None] + _FEW)
    return np.rint(colours.clip(glass - _SHADING_LEVELS, glass + _SHADING_LEVELS)).astype(np.uint8)
