"""The circled mask of a scan: geometry finds the enclosure, and a network its tissue."""

from pathlib import Path

import cv2
import numpy as np

from stainqc import Mask, Scan

from .framing import Frame

MODEL = Path(__file__).with_name("circled.onnx")
MODELS = (MODEL,)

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
    outlines, _ = cv2.findContours(
        inside.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )
    filled = cv2.drawContours(np.zeros(inside.shape, np.uint8), outlines, -1, 255, cv2.FILLED)
    return scan.mask(frame.placed(filled, ink.shape)) - ink
