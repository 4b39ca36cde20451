"""Names the pens on a slide."""

import cv2
import numpy as np
from numpy.typing import NDArray

from stainqc import Pixels
from stainqc.bitmaps import Bitmap, eroded
from stainqc.colour import USUAL_GLASS

# Where each name's hues end, in degrees.
_HUES = (("red", 18), ("brown", 50), ("yellow", 70), ("green", 190), ("blue", 262), ("purple", 320))
# Black ink absorbs its least absorbed channel at least this well, against its most absorbed.
_NEUTRAL = 0.62
# Through black ink the faint tint of the dye and of the tissue beneath is all that differs.
_DARKEST_COLOUR = 45
# Less than this share of the ink is a fringe or a crossing, not another pen.
_LEAST_SHARE = 0.08
_WHOLLY_INKED = 0.9
_GLASS = (USUAL_GLASS,) * 3
_SAMPLE = 20_000


def pen_colours(picture: Pixels, ink: Bitmap, tissue: Bitmap) -> dict[str, float]:
    """Each pen's share of the ink, largest first."""
    if not ink.any():
        return {}
    core = eroded(ink, 2)
    places = _sampled(core if core.any() else ink)
    smooth = cv2.blur(picture, (5, 5)).reshape(-1, 3)
    beneath = np.where(
        tissue.flat[places][:, None],
        _typical(smooth, tissue & ~ink, otherwise=(215, 165, 205)),
        _typical(smooth, ~tissue & ~ink, otherwise=_GLASS),
    )
    seen = smooth[places]
    if ink.mean() > _WHOLLY_INKED:
        # With no clean tissue to compare, the brightest places are the nearest to bare glass.
        brightness = seen.sum(1)
        seen, beneath = seen[brightness >= np.quantile(brightness, 0.9)], np.array(_GLASS)
    passed = np.minimum((seen + 4.0) / (beneath + 4.0), 1).astype(np.float32)
    density = -np.log(passed)
    black = (density.min(1) > _NEUTRAL * density.max(1)) | (seen.max(1) < _DARKEST_COLOUR)
    hues = cv2.cvtColor(passed[None], cv2.COLOR_RGB2HSV)[0, :, 0]
    sectors = np.searchsorted([end for _, end in _HUES], hues) % len(_HUES)
    counts = np.bincount(np.where(black, len(_HUES), sectors), minlength=len(_HUES) + 1)
    counts[counts < _LEAST_SHARE * counts.sum()] = 0
    names = [*(name for name, _ in _HUES), "black"]
    order = np.argsort(-counts, kind="stable")
    return {names[i]: round(float(counts[i] / counts.sum()), 3) for i in order if counts[i]}


def _sampled(where: Bitmap) -> NDArray[np.intp]:
    step = np.count_nonzero(where) // _SAMPLE + 1
    places = np.flatnonzero(where.ravel()[::step]) * step
    return places if len(places) else np.flatnonzero(where)


def _typical(colours: np.ndarray, where: Bitmap, otherwise: tuple[int, ...]) -> np.ndarray:
    return np.median(colours[_sampled(where)], 0) if where.any() else np.array(otherwise)
