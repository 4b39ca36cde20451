"""A square view of an enclosure, in which its tissue is outlined at one size."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from stainqc import Box, Mask, Scan, resize
from stainqc.bitmaps import Bitmap, labelled

from .enclosure import enclosure

SIDE = 256
# The longer side, in pixels, at which the enclosure is traced.
_TRACED_SIDE = 384
# The view is this much wider than the enclosure, so that it shows the line too.
_SURROUND = 1.2
# Shrinking must not break a thin line, so a pixel that is a third ink counts.
_INK_LEVEL = 85
# A needle biopsy may fill no more of its ring than a few times this.
_LEAST_TISSUE = 0.01


@dataclass(frozen=True)
class Frame:
    box: Box
    ink: NDArray[np.uint8]
    """This and the next two are masks, each SIDE × SIDE."""
    enclosed: NDArray[np.uint8]
    tissue: Bitmap
    slide: Box

    @classmethod
    def around(cls, scan: Scan, ink: Mask, tissue: Mask) -> Self | None:
        """None if the ink encloses no tissue."""
        if not ink or not tissue:
            return None
        scale = min(_TRACED_SIDE / max(ink.shape), 1)
        shape = tuple(max(round(side * scale), 1) for side in ink.shape)
        spaces = enclosure(ink.resized(shape).levels > _INK_LEVEL)
        enclosed = scan.mask(_holding(spaces, tissue.resized(shape).pixels))
        if not enclosed:
            return None
        slide = scan.slide.box
        across, down = slide.width / shape[1], slide.height / shape[0]
        left, top, width, height = cv2.boundingRect(enclosed.levels)
        half = round(_SURROUND * max(width * across, height * down) / 2) + 1
        centre = round((left + width / 2) * across), round((top + height / 2) * down)
        box = Box(*centre, 0, 0).grown(half)
        inked, within, section = (view(mask.levels, slide, box) for mask in (ink, enclosed, tissue))
        return cls(box, inked, within, section > 127, slide)

    @property
    def inside(self) -> Bitmap:
        """The enclosure, short of the ink."""
        return (self.enclosed > 127) & (self.ink < 128)

    def placed(self, levels: NDArray[np.uint8], shape: tuple[int, int]) -> np.ndarray:
        """A picture of this view as a picture of the whole slide."""
        flags = cv2.INTER_LINEAR
        return cv2.warpAffine(
            levels, _to_picture(self.box, self.slide, shape), shape[::-1], flags=flags
        )


def _holding(spaces: Bitmap, tissue: Bitmap) -> Bitmap:
    """Without the loops of handwriting beside the section."""
    labels, stats = labelled(spaces)
    held = np.bincount(labels[spaces & tissue], minlength=len(stats))
    return (held > _LEAST_TISSUE * stats[:, cv2.CC_STAT_AREA])[labels]


def view(picture: np.ndarray, slide: Box, box: Box) -> np.ndarray:
    """The part `box` of a picture of the whole slide, SIDE × SIDE, with its edges carried on."""
    # Warping does not average, so a finer picture is shrunk first.
    height, width = (max(round(side * SIDE / box.width), 1) for side in slide.shape)
    if width < picture.shape[1]:
        picture = resize(picture, (height, width))
    return cv2.warpAffine(
        picture,
        _to_picture(box, slide, picture.shape),
        (SIDE, SIDE),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )


def _to_picture(box: Box, slide: Box, shape: tuple[int, ...]) -> NDArray[np.float64]:
    scale = np.array([shape[1] / slide.width, shape[0] / slide.height])
    step = scale * box.width / SIDE
    return np.column_stack([np.diag(step), scale * (box.x, box.y) + (step - 1) / 2])
