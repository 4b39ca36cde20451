"""The circled mask of a scan: geometry finds the enclosure, and then its tissue is outlined."""

from pathlib import Path

import numpy as np

from stainqc import Mask, Scan
from stainqc.bitmaps import closed, distance_to, filled

from .framing import Frame

CIRCLED_MODEL = Path(__file__).with_name("circled.onnx")

# People outline tissue loosely. In pixels of the frame: the radius of the bays that they cut
# across, the margin that they leave around tissue, and the margin that they keep from the pen line.
_BAY, _MARGIN, _CLEARANCE = 10, 3.5, 2.1
# The network moves that outline by up to this much. Given a free hand it is no more accurate, and
# it learns from incomplete labels to drop whole rings.
_MOST_INWARDS, _MOST_OUTWARDS = 3, 2


def circled_region(scan: Scan, ink: Mask, tissue: Mask, model: Path = CIRCLED_MODEL) -> Mask:
    """The tissue inside the given ink. It never reaches beyond what that ink encloses."""
    frame = Frame.around(scan, ink, tissue)
    if frame is None:
        return scan.mask(np.zeros(ink.shape, bool))
    shift = np.interp(_likelihood(scan, frame, model), (0, 1), (-_MOST_INWARDS, _MOST_OUTWARDS))
    inside = (outline_depth(frame) + shift > 0) & frame.inside
    # Lumens and tears belong to the region around them.
    return scan.mask(frame.placed(filled(inside) * np.uint8(255), ink.shape)) - ink


def outline_depth(frame: Frame) -> np.ndarray:
    """How far each pixel is inside a loose outline of the enclosed tissue; negative outside."""
    tissue = filled(closed(frame.tissue & frame.inside, _BAY))
    return np.minimum(_MARGIN - distance_to(tissue), distance_to(~frame.inside) - _CLEARANCE)


def _likelihood(scan: Scan, frame: Frame, model: Path) -> np.ndarray:
    """The network's mean answer for the frame and the frame upside down."""
    views = np.array([frame.layers, frame.layers[:, ::-1, ::-1]], np.float32)
    upright, turned = scan.model(model).run(views)[0][:, 0]
    return (upright + turned[::-1, ::-1]) / 2
