"""When a sample cannot carry a fit."""

import cv2
import numpy as np

from ..density import grey
from ..stain.palette import MIN_PIXELS, Palette
from ..stain.sample import Sample, spread

# Under this spread of density there is noise but no structure.
_FLAT_DENSITY = 0.006
# Closer dyes cannot be unmixed: their amounts would be mostly noise.
_MIN_SEPARATION_DEGREES = 6.0
# JPEG keeps colour coarser than brightness, which splits one dye into two up to 15° apart.
# Means of whole blocks undo that, and two real dyes still differ in them.
_BLOCK = 8
_MIN_BLOCK_SEPARATION_DEGREES = 4.5
# At coarser scales a block holds many cells, and even tissue has one colour in all of them.
_COARSEST_BLOCK_MPP = 1.5
# Even at an unknown scale it is eosin alone if the blocks are this close and the bluest pass red.
_EOSIN_ALONE_DEGREES = 7.0
_EOSIN_ALONE_RED_OVER_GREEN = 0.32
_BLOCK_FIELDS = 32


def why_unfit(sample: Sample) -> str | None:
    """Why a sample of H&E should not be normalized, or None if it can be."""
    if len(sample.colours) < MIN_PIXELS:
        return "there is too little stained tissue"
    if np.std(grey(sample.density)) < _FLAT_DENSITY:
        return "the tissue is one flat colour"
    if sample.dyes.separation_degrees < _MIN_SEPARATION_DEGREES or _blocks_show_one_dye(sample):
        return "only one dye can be told apart"
    return None


def _blocks_show_one_dye(sample: Sample) -> bool:
    if sample.mpp and sample.mpp > _COARSEST_BLOCK_MPP:
        return False
    centres = np.s_[_BLOCK // 2 :: _BLOCK, _BLOCK // 2 :: _BLOCK]
    means = [
        cv2.blur(field.pixels, (_BLOCK, _BLOCK))[centres][field.usable[centres]]
        for field in spread(sample.fields, _BLOCK_FIELDS)
    ]
    blocks = Palette(np.concatenate(means), sample.glass)
    if len(blocks.colours) < MIN_PIXELS:
        return False
    red, green, _ = blocks.dyes.haematoxylin
    if red < _EOSIN_ALONE_RED_OVER_GREEN * green:
        return blocks.dyes.separation_degrees < _EOSIN_ALONE_DEGREES
    return bool(sample.mpp) and blocks.dyes.separation_degrees < _MIN_BLOCK_SEPARATION_DEGREES
