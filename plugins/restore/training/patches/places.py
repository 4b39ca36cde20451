"""Where a slide's patches are, sorted into clean tissue, bare glass and each category of ink."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from stainqc import Box, Mask, Scan, Slide
from stainqc.colour import DIM_GLASS
from stainqc.testing import PENS

INK_CATEGORIES = ("black", "blue", "green", "opaque")
OTHER_INK = "other"
"""Pens that the paper's lab did not use, such as red."""
TISSUE, GLASS = "tissue", "glass"

# A patch with less of the mask than this may hold only the mask's own margin.
_LEAST_INK = 0.25
_MOSTLY = 0.5
# Ink fades out over about 0.1 mm, so a clean patch keeps that far from it.
_CLEAR_UM = 100.0
# Bare glass is bright in this share of a patch.
_GLASS_SHARE = 0.97
# Patches closer than this share of their side are nearly the same patch.
_CLOSEST = 0.125
_TYPICAL_TISSUE = (215, 165, 205)


@dataclass(frozen=True)
class Place:
    path: Path
    box: Box
    category: str


def random_boxes(slide: Slide, side: int, most: int, rng: np.random.Generator) -> list[Box]:
    """Fewer than `most` on a small slide, and none if a patch does not fit."""
    spare = np.array([slide.width, slide.height]) - side + 1
    if (spare < 1).any():
        return []
    count = min(most, int(np.ceil(spare / (_CLOSEST * side)).prod()))
    return [Box(x, y, side, side) for x, y in rng.integers(spare, size=(count, 2)).tolist()]


def sorted_places(scan: Scan, boxes: Sequence[Box]) -> Iterator[Place]:
    """By the ink stage's masks, or as all clean if it has not run. Doubtful ones are left out."""
    overview = scan.overview()
    bright = scan.mask(overview.min(2) > DIM_GLASS)
    ink = scan.masks.get("ink")
    marked = None
    if ink is not None:
        ink |= scan.masks["opaque"]
        marked = (ink | scan.masks["suspect"]).grown(_CLEAR_UM / scan.slide.nominal_mpp)
    for box in boxes:
        if ink is None or marked is None or not marked.touches(box):
            bare = share_under(bright, box) > _GLASS_SHARE
            yield Place(scan.slide.path, box, GLASS if bare else TISSUE)
        elif (share := share_under(ink, box)) >= _LEAST_INK:
            hidden = share_under(scan.masks["opaque"], box) > _MOSTLY * share
            yield Place(scan.slide.path, box, "opaque" if hidden else _pen(scan, ink, box))


def share_under(mask: Mask, box: Box) -> float:
    return float(np.mean(mask.crop(box, (16, 16)) > 127))


def _pen(scan: Scan, ink: Mask, box: Box) -> str:
    """Of the pens that the ink stage named, the one that absorbs most nearly the same colours."""
    named = list(scan.findings["ink"].parameters["colours"])
    if len(named) > 1:
        overview, slide = scan.overview(), scan.slide
        scale = overview.shape[1] / slide.width
        centre = (box.x + box.width / 2) * scale - 0.5, (box.y + box.height / 2) * scale - 0.5
        size = (max(round(box.width * scale), 1),) * 2
        seen = cv2.getRectSubPix(overview, size, centre)[ink.crop(box, size) > 127]
        if len(seen):
            density = -np.log((np.median(seen, 0) + 1) / _TYPICAL_TISSUE)
            named.sort(key=lambda name: -density @ _direction(name))
    return named[0] if named and named[0] in INK_CATEGORIES else OTHER_INK


def _direction(pen: str) -> np.ndarray:
    absorbed = -np.log(PENS.get(pen, PENS["red"]))
    return absorbed / np.linalg.norm(absorbed)
