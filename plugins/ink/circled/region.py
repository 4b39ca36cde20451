"""The circled mask of a scan: geometry finds the enclosure, and a network its tissue."""

from pathlib import Path

import cv2
import numpy as np

from stainqc import Mask, Scan

from .framing import Frame

MODEL = Path(__file__).with_name("circled.onnx")
MODELS = (MODEL,)


def circled_region(scan: Scan, ink: Mask, tissue: Mask, model: Path = MODEL) -> Mask:
    """The tissue inside the given ink. It never reaches beyond what that ink encloses."""
    frame = Frame.around(scan, ink, tissue)
    if frame is None:
        return scan.mask(np.zeros(ink.shape, bool))
    shares = scan.model(model).run(frame.layers[None].astype(np.float32))[0][0, 0]
    # The enclosure is traced coarsely, so the network may go a little past its edge.
    allowed = cv2.dilate(frame.enclosed, np.ones((3, 3), np.uint8))
    circled = frame.placed(np.rint(shares * allowed).astype(np.uint8), ink.shape)
    return scan.mask(circled) - ink
