"""A lab's own model, which moves the circled outline by a few pixels. None ships."""

from pathlib import Path

import numpy as np

from stainqc import Scan, UsageError, check_model, open_model

from .framing import Frame, view

_LAYERS = 5
# In pixels of the frame, for a probability of 0 and of 1.
_SHIFTS = (-3, 2)


def check_circled_model(path: Path) -> None:
    check_model(path)
    if [shape[1:2] for shape in open_model(path).inputs.values()] != [(_LAYERS,)]:
        raise UsageError(f"{path} cannot be used: it does not take {_LAYERS} layers.")


def outward_shift(scan: Scan, frame: Frame, model: Path) -> np.ndarray:
    """From the model's mean answer for the frame and the frame upside down."""
    picture = view(scan.overview(), frame.slide, frame.box)
    layers = np.dstack([picture, frame.ink, frame.enclosed]).transpose(2, 0, 1)
    views = np.array([layers, layers[:, ::-1, ::-1]], np.float32)
    upright, turned = scan.model(model).run(views)[0][:, 0]
    return np.interp((upright + turned[::-1, ::-1]) / 2, (0, 1), _SHIFTS)
