"""Sorts the marks that the network finds into pen, doubtful ones, and ones that are not pen."""

import numpy as np
from numpy.typing import NDArray

from stainqc import Pixels
from stainqc.bitmaps import Bitmap, dilated

from .traits import Traits

# Mean likelihoods of a mark. Real strokes score over 0.95, with their faint edges.
_SURE, _CERTAIN = 0.85, 0.94
# Smaller marks are dust. A doubtful one must also be as large as the smallest dot of a pen.
_LEAST_PIXELS, _LEAST_DOUBTFUL_MM2 = 12, 0.005
# The finest marker draws 0.3 mm. Cracks and the rims of bubbles are less than half as wide.
_FINEST_PEN_MM, _HAIRLINE_MM = 0.3, 0.12
# A black dot narrower than this is dust.
_DUST_MM = 0.22
# Margin dye is ragged and grainy. Thin pen on a thumbnail is too, up to the second of each pair.
_RAGGED, _VERY_RAGGED = 0.3, 0.45
_GRAINY, _VERY_GRAINY = 0.1, 0.2
_CRUMB_SHARE = 0.05
# Even the broadest dye has more than this share of its pixels beside glass.
_COASTAL_SHARE = 0.01
# With no scale, any mark may be as narrow as dye. One with the first share beside glass
# must score the second to be spared that doubt.
_LINING_SHARE, _BEYOND_DOUBT = 0.3, 0.97
# However faint or narrow, a mark that covers this share of the picture may be pen.
_WIDESPREAD = 0.05
# A pool of blood is less elongated than this.
_STROKE_ELONGATION = 3.5
# A lesser mark this many pixels from a stroke is a dry or faint part of it.
_BESIDE = 6


def sort_marks(
    picture: Pixels, likelihood: NDArray[np.uint8], tissue: Bitmap, pixel_mm: float | None
) -> tuple[Bitmap, Bitmap]:
    """The pen, and the marks that may or may not be pen."""
    marked = likelihood > 127
    if not marked.any():
        return marked, marked
    marks = Traits(picture, marked)
    score, in_tissue = marks.mean(likelihood) / 255, marks.mean(tissue) > 0.97
    compact = marks.elongation < _STROKE_ELONGATION
    width_mm = marks.width.clip(1) * (pixel_mm or np.inf)
    width_mm[marks.half_hidden & compact] = np.inf
    red, green, blue = marks.density
    grey = marks.density.min(0) > 0.75 * marks.density.max(0)
    stain_coloured = (red < 0.75 * green) & (blue < 0.72 * green)
    reddish = np.minimum(green, blue) > np.maximum(red + 0.35, 1.4 * red)

    coverslip = grey & marks.lines_the_frame
    hairline = (width_mm < _HAIRLINE_MM) & (score < _CERTAIN) & ~marks.half_hidden
    dense_stain = stain_coloured & (score < _SURE)
    dust = compact & (width_mm < _DUST_MM) & (marks.density.min(0) > 0.55 * marks.density.max(0))
    dust &= ~marks.reaches_the_frame  # such a mark may be a short stretch of a long stroke
    widespread = marks.area > _WIDESPREAD * marked.size
    harmless = (hairline | dense_stain) & ~widespread | dust | (marks.area < _LEAST_PIXELS)

    blood = in_tissue & compact & ~marks.reaches_the_frame & reddish
    fold = in_tissue & stain_coloured & (score < _CERTAIN) & ~marks.half_hidden
    # Dye marks a margin, so a clear stroke that keeps away from the glass is not dye.
    coastal = marks.mean(dilated(~tissue, _BESIDE))
    narrow = width_mm < _FINEST_PEN_MM
    if pixel_mm is None:
        narrow = score < np.where(coastal > _LINING_SHARE, _BEYOND_DOUBT, _CERTAIN)
    inland = (coastal < _COASTAL_SHARE) & (score >= _CERTAIN) & (width_mm >= _HAIRLINE_MM)
    dye = _like_dye(marks, narrow) & ~inland

    sure = (score >= _SURE) & ~(coverslip | harmless | hairline | blood | fold | dye)
    beside = marks.mean(dilated(marks.pixels_of(sure), _BESIDE)) > 0
    pen = sure | beside & ~(coverslip | dye)
    large = widespread | (marks.area * (pixel_mm or np.inf) ** 2 >= _LEAST_DOUBTFUL_MM2)
    return marks.pixels_of(pen), marks.pixels_of(large & ~(pen | coverslip | harmless))


def _like_dye(marks: Traits, narrow: Bitmap) -> Bitmap:
    """Dye lies in the focal plane, so it is sharp. Pen lies above it, and keeps its width."""
    dye = narrow & (marks.raggedness > _RAGGED) & (marks.grain > _GRAINY)
    dye |= (marks.raggedness > _VERY_RAGGED) & (marks.grain > _VERY_GRAINY) & ~marks.half_hidden
    # It sheds crumbs, which are too small to have a shape.
    crumbs = narrow & (marks.grain > _GRAINY) | (marks.area < _CRUMB_SHARE * marks.area[dye].sum())
    return dye | dye.any() & crumbs
