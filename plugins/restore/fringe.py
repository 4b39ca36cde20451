"""Beside a stroke there is only a trace of its own ink, so nothing else is taken out there."""

import cv2
import numpy as np

from stainqc import Pixels, resize

# In natural log density: a change that the pen cannot explain by this much is of blood or dye.
_UNEXPLAINED = (0.04, 0.1)
# A channel that the pen dims by less than this share of its most tells nothing of its thickness.
_TELLING_SHARE = 0.3


def only_the_pen(
    matrices: np.ndarray, picture: Pixels, inked: np.ndarray, reach: float
) -> np.ndarray:
    """Holds the matrices outside `inked` to the colour of the ink within `reach` nodes."""
    scanned, restored = _at_nodes(picture, inked.shape), applied(matrices, picture)
    # The offset keeps a channel that the ink has killed from outweighing the others.
    removed = np.log((restored.clip(0) + 0.05) / (scanned + 0.05))
    window = (2 * round(reach) + 1,) * 2
    pen = np.stack([cv2.blur(plane * inked, window) for plane in removed]).clip(0)
    pen /= np.maximum(pen.max(0), 1e-5)
    removed = np.stack([cv2.blur(plane, (3, 3)) for plane in removed])
    thickness = np.where(pen > _TELLING_SHARE, removed / np.maximum(pen, _TELLING_SHARE), np.inf)
    trace = pen * np.nan_to_num(thickness.min(0), posinf=0).clip(0)

    least, most = _UNEXPLAINED
    foreign = np.clip((np.abs(removed - trace).max(0) - least) / (most - least), 0, 1)
    plain = np.zeros_like(matrices)
    plain[::5] = np.exp(trace)
    return matrices + (plain - matrices) * (foreign * (1 - inked))


def applied(matrices: np.ndarray, picture: Pixels) -> np.ndarray:
    """Each node's colour after its matrix, as 3 × height × width from 0 to 1."""
    rows = matrices.reshape(3, 4, *matrices.shape[1:])
    return (rows[:, :3] * _at_nodes(picture, matrices.shape[1:])).sum(1) + rows[:, 3]


def _at_nodes(picture: Pixels, shape: tuple[int, ...]) -> np.ndarray:
    return (resize(picture, (shape[0], shape[1])).astype(np.float32) / 255).transpose(2, 0, 1)
