"""Tells a label or macro image by its look, for when neither its name nor its file says so."""

import cv2
import numpy as np

from stainqc.errors import UnsupportedSlide
from stainqc.geometry import Pixels
from stainqc.slide.reading.preview import preview
from stainqc.slide.reading.source import Source

from .text import INK_BRIGHTNESS, paper_of_writing

# More than any label or macro camera has.
MAX_LABEL_PIXELS = 25_000_000
PREVIEW_SIDE = 1024
# A label camera resolves 10 µm at best, and a 2.5× objective 4 µm.
_MAX_SCAN_MPP = 5.0
# A glass is 75 × 25 mm, and a camera crops it or sees a little of the tray.
_GLASS_ASPECTS = (2.2, 3.6)
# Light does not pass through a label, so without a lamp above it that end of the glass is black.
_BLACK_LEVEL, _LABEL_END = 40, 1 / 6
# Tissue is mottled, and of another colour than the paper or glass that is written on.
_TISSUE_CHROMA, _TISSUE_MOTTLE = 12, 3.0
# Pathologists write beside the tissue too, so writing makes a label only below this much of it.
_MAX_LABEL_TISSUE = 0.02
_MIN_FIELD_TISSUE = 0.1
# Dyed paper is bright, strongly coloured and the same over much of the picture.
_DYED_LEVEL, _DYED_CHROMA, _DYED_TOLERANCE, _DYED_SHARE = 190, 50, 30, 1 / 3


def refuse_label(source: Source) -> None:
    """A label names the patient, and every picture that is judged is also published."""
    facts = source.facts
    if facts.bounds.width * facts.bounds.height > MAX_LABEL_PIXELS:
        return
    if is_label(preview(source, PREVIEW_SIDE), facts.mpp_xy):
        raise UnsupportedSlide(
            "The picture looks like a slide's label or macro image, so it is neither judged nor "
            "shown. If it is a scan, crop it to the tissue."
        )


def is_microscope_scale(mpp_xy: tuple[float, float] | None) -> bool:
    return mpp_xy is not None and mpp_xy[0] <= _MAX_SCAN_MPP


def is_label(picture: Pixels, mpp_xy: tuple[float, float] | None) -> bool:
    """Or a macro image, which shows the whole glass with its label."""
    if not _has_shape_of_glass(picture):
        return _is_written_paper(picture)
    lying = picture if picture.shape[1] > picture.shape[0] else picture.swapaxes(0, 1)
    side, length, _ = lying.shape
    black, end = lying.max(axis=2) < _BLACK_LEVEL, max(round(_LABEL_END * length), 1)
    has_black_end = max(black[:, :end].mean(), black[:, -end:].mean()) > 0.5 > black.mean()
    # Converters fill the unscanned part of a scan with black too.
    if has_black_end and not is_microscope_scale(mpp_xy):
        return True
    return any(_is_written_paper(one.copy()) for one in (lying[:, :side], lying[:, -side:]))


def is_blank(picture: Pixels) -> bool:
    return bool(np.ptp(picture, axis=(0, 1)).max() < _TISSUE_CHROMA)


def is_plainly_tissue(picture: Pixels) -> bool:
    """Enough to outweigh a name that says otherwise."""
    return (
        not _has_shape_of_glass(picture)
        and _tissue_share(picture, np.full(3, 255)) > _MIN_FIELD_TISSUE
        and paper_of_writing(picture) is None
    )


def _has_shape_of_glass(picture: Pixels) -> bool:
    shortest, longest = _GLASS_ASPECTS
    return shortest < max(picture.shape[:2]) / min(picture.shape[:2]) < longest


def _is_written_paper(picture: Pixels) -> bool:
    paper = paper_of_writing(picture)
    return paper is not None and (
        _is_dyed_paper(picture, paper) or _tissue_share(picture, paper) < _MAX_LABEL_TISSUE
    )


def _is_dyed_paper(picture: Pixels, paper: np.ndarray) -> bool:
    """Its fibres can be as mottled as tissue. Pink is left out, which H&E can be all over."""
    if paper.max() < _DYED_LEVEL or paper[1] - paper.min() < _DYED_CHROMA:
        return False
    return bool((np.abs(picture - paper).max(axis=2) < _DYED_TOLERANCE).mean() > _DYED_SHARE)


def _tissue_share(picture: Pixels, paper: np.ndarray) -> float:
    smooth = cv2.blur(picture, (3, 3))
    red, green, blue = cv2.split(cv2.multiply(smooth, (*(255 / np.maximum(paper, 1)).tolist(), 0)))
    brightest = cv2.max(cv2.max(red, green), blue)
    coloured = brightest - cv2.min(cv2.min(red, green), blue) > _TISSUE_CHROMA
    mottle = cv2.medianBlur(cv2.absdiff(green, cv2.medianBlur(green, 15)), 15)
    by_ink = cv2.erode(brightest, np.ones((9, 9), np.uint8)) < 255 * INK_BRIGHTNESS
    return float((coloured & (mottle > _TISSUE_MOTTLE) & ~by_ink).mean())
