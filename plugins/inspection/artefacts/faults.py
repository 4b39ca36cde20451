"""All the faults of one view. They are looked for in turn, so that no pixel is blamed twice."""

from dataclasses import dataclass

import numpy as np

from stainqc.bitmaps import Bitmap

from .folds import find_folds
from .holes import find_holes
from .mounting import find_bubbles, find_dirt, find_edges, grey_lines, stray
from .stripes import Stripes, find_stripes
from .view import View

# A seam that changes brightness by less than this is left in the usable tissue.
_STRIPE_DEVIATION = 0.05


@dataclass(frozen=True)
class Faults:
    bitmaps: dict[str, Bitmap]
    stripes: Stripes
    not_tissue: Bitmap
    """Edges and dirt that were mistaken for tissue."""


def find_faults(view: View) -> Faults:
    lines = grey_lines(view)
    missing, bubble = find_holes(view), find_bubbles(view, lines)
    edge = find_edges(view, lines & ~bubble)
    stripes = find_stripes(view, bubble | missing)
    striped = np.zeros(view.shape, bool)
    if stripes.contrast > _STRIPE_DEVIATION:
        striped |= np.abs(stripes.deviation) > _STRIPE_DEVIATION
        edge = edge & ~view.grown(striped, view.mpp)
    fold = find_folds(view, bubble | edge | striped)
    dust = find_dirt(view) & ~(bubble | edge | missing | striped | fold)
    bitmaps = {
        "fold": fold,
        "bubble": bubble,
        "edge": edge,
        "dust": dust,
        "stripe": striped & view.tissue,
        "missing": missing,
    }
    return Faults(bitmaps, stripes, stray(view, edge | dust))
