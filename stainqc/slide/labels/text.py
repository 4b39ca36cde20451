"""Finds print, handwriting and barcodes, without reading them."""

import itertools
from collections.abc import Iterator

import cv2
import numpy as np

from stainqc.bitmaps import labelled
from stainqc.geometry import Pixels

# Ink is at most this bright in every channel, as a share of the paper around it.
INK_BRIGHTNESS = 0.55
_MIN_PAPER_LEVEL = 90
# In pixels. A smaller character could not be read.
_MIN_HEIGHT = 8
_MAX_MARKS = 1500
_ROW_MARKS = 4
# Between characters the paper is plain, which tissue between dark nuclei is not.
_MAX_PAPER_SPREAD = 0.12


def paper_of_writing(picture: Pixels) -> np.ndarray | None:
    """The colour behind a row of dark characters or bars, across or down. None if there is none."""
    brightness = np.maximum.reduce(cv2.split(picture))
    reach = max(min(brightness.shape) // 8, 15)
    paper = cv2.morphologyEx(brightness, cv2.MORPH_CLOSE, np.ones((reach, reach), np.uint8))
    ink = ((brightness < INK_BRIGHTNESS * paper) & (paper > _MIN_PAPER_LEVEL)).view(np.uint8)
    marks = labelled(ink.view(bool))[1][1:]
    clear = cv2.dilate(ink, np.ones((3, 3), np.uint8)) == 0
    across = _behind_rows(marks, picture, clear)
    down = _behind_rows(marks[:, [1, 0, 3, 2, 4]], picture.swapaxes(0, 1), clear.T)
    return next(itertools.chain(across, down), None)


def _behind_rows(marks: np.ndarray, picture: Pixels, clear: np.ndarray) -> Iterator[np.ndarray]:
    """`marks` are rows of left, top, width, height and area."""
    _, _, width, height, area = marks.T
    # Characters are made of strokes, and barcodes of bars. A dot or a nucleus is round and full.
    is_round = (
        (area > 0.7 * width * height) & (area < 0.85 * width * height) & (width > 0.85 * height)
    )
    shaped = ~is_round & (height >= _MIN_HEIGHT) & (width < 2.5 * height)
    left, top, width, height, _ = marks[shaped][:_MAX_MARKS].T
    middle, right = top + height / 2, left + width
    for first, size in enumerate(height):
        alike = np.maximum(np.abs(middle - middle[first]), np.abs(height - size)) <= 0.4 * size
        later = np.flatnonzero(alike & (left >= left[first]))
        row = later[np.argsort(left[later])][:_ROW_MARKS]
        if len(row) == _ROW_MARKS and (left[row[1:]] - right[row[:-1]]).max() <= size:
            place = np.s_[top[first] : top[first] + size, left[first] : right[row[-1]]]
            if (paper := picture[place][clear[place]]).size:
                low, usual, high = np.percentile(paper[:, 1], (30, 50, 70))
                if usual > _MIN_PAPER_LEVEL and high - low < _MAX_PAPER_SPREAD * usual:
                    yield np.median(paper, axis=0)
