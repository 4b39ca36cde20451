"""The circled mask of a scan: geometry finds the enclosure, and a network its tissue."""

from pathlib import Path

import numpy as np

from stainqc import Mask, Scan

from .enclosure import filled
from .framing import Frame

MODEL = Path(__file__).with_name("circled.onnx")

# The best on the validation thumbnails. At one half, more glass is taken in beside thin biopsies.
_LEAST_LIKELIHOOD = 0.7


def circled_region(scan: Scan, ink: Mask, tissue: Mask, model: Path = MODEL) -> Mask:
    """The tissue inside the given ink. It never reaches beyond what that ink encloses."""
    frame = Frame.around(scan, ink, tissue)
    if frame is None:
        return scan.mask(np.zeros(ink.shape, bool))
    shares = scan.model(model).run(frame.layers[None].astype(np.float32))[0][0, 0]
    inside = (shares > _LEAST_LIKELIHOOD) & (frame.enclosed > 0)
    # Lumens and tears belong to the region around them.
    return scan.mask(frame.placed(filled(inside) * np.uint8(255), ink.shape)) - ink
