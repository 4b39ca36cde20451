"""The colour of bare glass, which optical density is measured against."""

import numpy as np
from numpy.typing import NDArray

from stainqc.geometry import Pixels

# Shipped networks were trained with the first three levels, so a change means retraining them.
GLASS = np.full(3, 246, np.float32)
"""The glass of every template. It is short of white, so that its noise is not clipped."""

USUAL_GLASS = 243
"""The level that most scanners give it, which is assumed where a scan shows none."""

DIM_GLASS = 200
"""A scan whose glass is darker in any channel is dim. The ink networks have seen none."""

DIMMEST_GLASS = 180
"""Even under a tired lamp, a darker colour is more likely to be tissue."""

GLASS_NOISE = 8
"""The levels that sensor noise and JPEG spread it over."""

# A bright colour with more of a tint than this is pale tissue.
_GLASS_TINT = 12
# With no glass in view, it is taken to be no darker than this.
_UNSEEN_GLASS = 240


def find_glass(colours: np.ndarray) -> NDArray[np.float32]:
    """The colour of the glass among N × 3 colours, or a likely one if they show no glass."""
    brightness = colours @ np.full(3, 1 / 3, np.float32)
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


def glass_colour(picture: Pixels) -> NDArray[np.float32]:
    """The commonest bright colour, or the usual glass where tissue fills the picture."""
    sample = picture[::3, ::3].reshape(-1, 3)
    darkest = sample.min(1)
    counts = np.convolve(np.bincount(darkest, minlength=256), np.ones(3), "same")
    level = 215 + int(counts[215:].argmax())
    bright = sample[np.abs(darkest.astype(int) - level) <= 2]
    if counts[level] < 0.04 * len(sample):
        return np.full(3, USUAL_GLASS, np.float32)
    return np.median(bright, 0).astype(np.float32)
