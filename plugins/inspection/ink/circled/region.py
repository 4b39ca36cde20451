"""The circled mask of a scan: geometry finds the enclosure, and then its tissue is outlined."""

from pathlib import Path

import numpy as np

from stainqc import Mask, Scan
from stainqc.bitmaps import closed, distance_to, filled

from .framing import Frame
from .lab_model import outward_shift

# People outline tissue loosely. In pixels of the frame: the radius of the bays that they cut
# across, the margin that they leave around tissue, and the margin that they keep from the pen line.
_BAY, _MARGIN, _CLEARANCE = 10, 3.5, 2.1


def circled_region(scan: Scan, ink: Mask, tissue: Mask, model: Path | None = None) -> Mask:
    """The tissue inside the given ink. It never reaches beyond what that ink encloses."""
    frame = Frame.around(scan, ink, tissue)
    if frame is None:
        return scan.mask(np.zeros(ink.shape, bool))
    shift = outward_shift(scan, frame, model) if model else 0
    inside = (_outline_depth(frame) + shift > 0) & frame.inside
    # Lumens and tears belong to the region around them.
    return scan.mask(frame.placed(filled(inside) * np.uint8(255), ink.shape)) - ink


def _outline_depth(frame: Frame) -> np.ndarray:
    """How far each pixel is inside a loose outline of the enclosed tissue; negative outside."""
    tissue = filled(closed(frame.tissue & frame.inside, _BAY))
    return np.minimum(_MARGIN - distance_to(tissue), distance_to(~frame.inside) - _CLEARANCE)
