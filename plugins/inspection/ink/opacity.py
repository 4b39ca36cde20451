"""Where ink lets nothing through that could be restored."""

import cv2
import numpy as np

from stainqc import Box, Pixels, Scan, resize
from stainqc.bitmaps import Bitmap, closed, dilated, eroded, labelled, opened

from ..networks.overview import OverviewMaps

# With its brightest channel below this level, the tissue's detail is lost in noise and JPEG.
_DARKEST_RESTORABLE = 26
# Where the network is less sure than this, cells still show and can be restored.
_SURE_LEVEL = 191
# Paint hides tissue all along its stroke. In a stroke with less than this share hidden, a blank
# place brighter than the level is only glass seen through ink.
_PAINTED_SHARE, _BRIGHT = 0.2, 64
# A dark spot narrower than this is a cluster of nuclei under ordinary ink.
_NUCLEI_UM = 50

# Detail is measured at the first scale, on scans no coarser than the second, where nuclei show.
_DETAIL_MPP, _COARSEST_MPP = 1.0, 5.0
_PROBES, _CLEAN_PROBES, _PROBE_UM, _LEAST_PROBE_PIXELS = 64, 16, 48.0, 16
# Ink that leaves more than this grey level is too thin to hide anything.
_DENSE = 110
# Detail is lost under both of these: a share of the clean tissue's, and a spread in levels.
_LEAST_DETAIL_SHARE, _AMPLE_DETAIL = 0.25, 1.6
# Probes whose colours are within about this many levels lie under the same ink.
_SAME_INK_LEVELS = 8.0


def opaque_places(scan: Scan, maps: OverviewMaps, ink: Bitmap) -> Bitmap:
    """Where the ink is too dark to see through, lies on like paint, or leaves no detail."""
    smooth = cv2.blur(maps.picture, (3, 3))
    grey = cv2.cvtColor(smooth, cv2.COLOR_RGB2GRAY)
    hidden = maps.probabilities["opaque"] > _SURE_LEVEL
    if (bright := hidden & (grey > _BRIGHT)).any():
        labels, stats = labelled(ink)
        counts = np.bincount(labels[hidden], minlength=len(stats))
        hidden[bright] = (counts > _PAINTED_SHARE * stats[:, cv2.CC_STAT_AREA])[labels[bright]]
    hidden |= cv2.inRange(smooth, (0, 0, 0), (_DARKEST_RESTORABLE - 1,) * 3) > 0
    radius = max(round(_NUCLEI_UM / maps.mpp) // 2, 1)
    if scan.slide.nominal_mpp <= _COARSEST_MPP:
        tissue = scan.masks["tissue"].resized(ink.shape).pixels
        if (dense := eroded(ink, radius) & tissue & (grey < _DENSE)).any():
            lost, clean = np.zeros_like(dense), tissue & ~dilated(ink, 4 * radius)
            lost[dense] = _without_detail(scan, smooth, dense, clean)
            # A thinner speck inside a blot would come back as an island of tissue.
            hidden |= closed(lost, 3 * radius)
    return opened(cv2.medianBlur(hidden.view(np.uint8), 2 * radius + 1).view(bool), radius)


def _without_detail(scan: Scan, picture: Pixels, dense: Bitmap, clean: Bitmap) -> Bitmap:
    """For each dense pixel, by the probes that lie under ink of its colour."""
    least = _AMPLE_DETAIL / 2
    if (places := np.flatnonzero(clean)).size:
        usual = np.median([_detail(scan, one, clean) for one in _evenly(places, _CLEAN_PROBES)])
        least = min(_LEAST_DETAIL_SHARE * float(usual), _AMPLE_DETAIL)

    colours = picture[dense].astype(np.float32)
    probes = _evenly(np.argsort(colours.sum(1), kind="stable"), _PROBES)
    details = np.array([_detail(scan, place, dense) for place in np.flatnonzero(dense)[probes]])
    probed = colours[probes]
    alike = np.exp(-np.square((probed[:, None] - probed) / _SAME_INK_LEVELS).sum(2) / 2)
    clear = alike @ (details >= least) >= alike.sum(1) / 2

    # The overview has far fewer colours than pixels.
    shades, shade_of = np.unique(picture[dense] // 4 @ (4096, 64, 1), return_inverse=True)
    shown = 4.0 * np.column_stack([shades // 4096, shades // 64 % 64, shades % 64]) + 2
    apart = shown[:, None] - probed
    # A lumen has no detail either, but is brighter than tissue that shows through the same ink.
    brighter = (apart[:, clear] >= 0).all(2).any(1)
    return (~clear[np.square(apart).sum(2).argmin(1)] & ~brighter)[shade_of]


def _detail(scan: Scan, place: int, where: Bitmap) -> float:
    """The spread, in levels, of what is as small as a nucleus, in the channel that shows most."""
    slide, (row, column) = scan.slide, divmod(int(place), where.shape[1])
    shrink = max(_DETAIL_MPP / slide.nominal_mpp, 1)
    side = max(_PROBE_UM / slide.nominal_mpp, _LEAST_PROBE_PIXELS)
    x, y = (column + 0.5) * slide.width / where.shape[1], (row + 0.5) * slide.height / len(where)
    box = Box(int(x), int(y), 0, 0).grown(round(side / 2)) & slide.box
    shape = max(round(box.height / shrink), 1), max(round(box.width / shrink), 1)
    pixels = resize(slide.read(box), shape).astype(np.float32)
    fine = cv2.GaussianBlur(pixels, (0, 0), 0.6)
    # Twice over, so that the ink's own soft edges drop out.
    for _ in range(2):
        fine = fine - cv2.GaussianBlur(fine, (0, 0), 2.5, borderType=cv2.BORDER_REFLECT)
    inner = fine[2:-2, 2:-2] if min(shape) > 8 else fine
    return float(inner.std((0, 1)).max())


def _evenly(items: np.ndarray, most: int) -> np.ndarray:
    count = min(most, len(items))
    return items[(2 * np.arange(count) + 1) * len(items) // (2 * count)]
