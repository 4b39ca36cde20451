"""Beside a stroke there is only a trace of its own ink, so nothing else is taken out there."""

import cv2
import numpy as np

# In natural log density: a change that the pen cannot explain by this much is of blood or dye.
_UNEXPLAINED = (0.04, 0.1)
# A channel that the pen dims by less than this share of its most tells nothing of its thickness.
_TELLING_SHARE = 0.3
# Where the ink's density changes by this much among neighbouring nodes, half the detail is its own.
_STEEP, _NEIGHBOURS = 0.5, np.ones((3, 3), np.uint8)


def only_the_pen(
    matrices: np.ndarray, scanned: np.ndarray, inked: np.ndarray, reach: float
) -> np.ndarray:
    """Holds the matrices outside `inked` to the colour of the ink within `reach` nodes.

    `scanned` is each node's colour.
    """
    removed = _removed(_applied(matrices, scanned), scanned)
    window = (2 * round(reach) + 1,) * 2
    pen = np.stack([cv2.blur(plane * inked, window) for plane in removed]).clip(0)
    pen /= np.maximum(pen.max(0), 1e-5)
    removed = np.stack([cv2.blur(plane, (3, 3)) for plane in removed])
    thickness = np.where(pen > _TELLING_SHARE, removed / np.maximum(pen, _TELLING_SHARE), np.inf)
    trace = pen * np.nan_to_num(thickness.min(0), posinf=0).clip(0)

    least, most = _UNEXPLAINED
    foreign = np.clip((np.abs(removed - trace).max(0) - least) / (most - least), 0, 1)
    foreign *= 1 - inked
    matrices = matrices * (1 - foreign)
    matrices[::5] += np.exp(trace) * foreign
    return matrices


def without_rims(matrices: np.ndarray, scanned: np.ndarray) -> np.ndarray:
    """The same colour for each node, but less detail where the ink's own edge is that detail."""
    restored = _applied(matrices, scanned)
    step = cv2.morphologyEx(_removed(restored, scanned).mean(0), cv2.MORPH_GRADIENT, _NEIGHBOURS)
    kept = 1 / (1 + (step / _STEEP) ** 2)
    matrices = matrices * kept
    matrices[3::4] += restored * (1 - kept)
    return matrices


def _applied(matrices: np.ndarray, scanned: np.ndarray) -> np.ndarray:
    return matrices[3::4] + sum(matrices[column::4] * scanned[column] for column in range(3))


def _removed(restored: np.ndarray, scanned: np.ndarray) -> np.ndarray:
    """As density. The offset keeps a channel that the ink has killed from outweighing the rest."""
    return np.log((restored.clip(0) + 0.05) / (scanned + 0.05))
