"""Masks that a person draws or corrects in ImageScope or QuPath."""

from .shapes import BadMaskFile
from .sidecars import SIDECARS, drawn_masks, editable_files, edited_masks, read_layers

__all__ = [
    "SIDECARS",
    "BadMaskFile",
    "drawn_masks",
    "editable_files",
    "edited_masks",
    "read_layers",
]
