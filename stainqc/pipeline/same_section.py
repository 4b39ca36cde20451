"""Whether two scans show the same section, from their thumbnails."""

import functools
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from stainqc.resizing import resize

from .findings import TISSUE
from .report import THUMBNAIL_FILE
from .stored import mask_path

_MOST_FEATURES = 1500
# Lower than OpenCV's own, for pale stains.
_LEAST_CONTRAST = 0.01
# Lowe's test: a match counts only if the next best is clearly worse.
_CLEARLY_BEST = 0.7
_TOLERANCE_PIXELS = 2.0
# Unrelated sections share a few places by chance. A badly blurred scan keeps dozens.
_FEWEST_MATCHES = 20
# The next section of a block can be lined up too, but its fine detail correlates at about 0.2.
_LEAST_CORRELATION = 0.5
# As far as the blurs that give the detail reach past a picture's edge.
_RIM = np.ones((19, 19), np.uint8)


class _Picture(NamedTuple):
    grey: np.ndarray
    places: np.ndarray
    descriptors: np.ndarray


def show_same_section(folder: Path, other: Path) -> bool | None:
    """Of two result folders. None if one has no thumbnail, or too little tissue to tell."""
    one, another = (
        _described(_stored(each / THUMBNAIL_FILE), _stored(mask_path(each, TISSUE)))
        for each in (folder, other)
    )
    if one is None or another is None:
        return None
    move = _alignment(one, another)
    return move is not None and _correlation(one.grey, another.grey, move) >= _LEAST_CORRELATION


def _stored(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError:
        return b""


def _grey(stored: bytes) -> np.ndarray | None:
    return cv2.imdecode(np.frombuffer(stored, np.uint8), cv2.IMREAD_GRAYSCALE) if stored else None


# A slide is set beside each one that has its identifier.
@functools.lru_cache(24)
def _described(thumbnail: bytes, tissue: bytes) -> _Picture | None:
    """Only on tissue, since a maker's print and a scanner's dust are the same on every glass."""
    if (grey := _grey(thumbnail)) is None:
        return None
    within = None if (levels := _grey(tissue)) is None else resize(levels, grey.shape)
    sift = cv2.SIFT.create(_MOST_FEATURES, contrastThreshold=_LEAST_CONTRAST)
    points, descriptors = sift.detectAndCompute(grey, within)
    places = np.array([point.pt for point in points], np.float32)
    return _Picture(grey, places, descriptors) if len(places) >= _FEWEST_MATCHES else None


def _alignment(one: _Picture, other: _Picture) -> np.ndarray | None:
    """The shift, turn and change of scale that lays one on the other, if there is one."""
    pairs = cv2.BFMatcher().knnMatch(one.descriptors, other.descriptors, 2)
    clear = [best for best, second in pairs if best.distance < _CLEARLY_BEST * second.distance]
    if len(clear) < _FEWEST_MATCHES:
        return None
    here = one.places[[match.queryIdx for match in clear]]
    there = other.places[[match.trainIdx for match in clear]]
    move, fits = cv2.estimateAffinePartial2D(here, there, ransacReprojThreshold=_TOLERANCE_PIXELS)
    return move if len(np.unique(there[fits.ravel() > 0], axis=0)) >= _FEWEST_MATCHES else None


def _correlation(one: np.ndarray, other: np.ndarray, move: np.ndarray) -> float:
    """Of their fine detail, where they overlap."""
    laid, covered = (
        cv2.warpAffine(each, move, other.shape[::-1]) for each in (one, np.ones_like(one))
    )
    shared = cv2.erode(covered, _RIM) > 0
    own, its = (_detail(each)[shared] for each in (laid, other))
    return float(own @ its / (np.linalg.norm(own) * np.linalg.norm(its) or 1))


def _detail(grey: np.ndarray) -> np.ndarray:
    fine, coarse = (cv2.GaussianBlur(grey.astype(np.float32), (0, 0), sigma) for sigma in (1, 2))
    return fine - coarse
