"""What both file formats are read into, and which mask a class name means."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stainqc import StainQCError

Ring = NDArray[np.float64]
"""The x and y of each vertex, in full-resolution pixels."""

# No slide is a hundredth as wide.
_FARTHEST = 1e8

_PEN_WORDS = {"ink", "pen", "marker"}
_QUALIFIERS = {"black", "blue", "green", "red", "mark", "marks", "marking", "markings", "mask"}
# What ImageScope and QuPath call a layer or shape that nobody has named.
_DEFAULT_WORDS = {"layer", "annotation", "annotations", "unclassified", "none"}
_OWN_CLASSES = ("opaque", "suspect", "circled")


class BadMaskFile(StainQCError):
    """The message completes the sentence "The file cannot be used: ..."."""


@dataclass(frozen=True)
class Shape:
    outline: Ring
    holes: Sequence[Ring] = ()
    negative: bool = False


@dataclass(frozen=True)
class Layer:
    """Shapes of one class. A negative shape cuts only into its own layer."""

    name: str
    shapes: Sequence[Shape]


def ring(vertices: Any, where: str) -> Ring:
    try:
        points = np.array(vertices, np.float64)
    except (TypeError, ValueError, OverflowError):
        raise BadMaskFile(f"{where} has a vertex that is not a pair of numbers") from None
    if points.shape == (0,):
        return np.empty((0, 2))
    if points.ndim != 2 or points.shape[1] < 2:
        raise BadMaskFile(f"{where} has a vertex that is not a pair of numbers")
    if not (np.abs(points[:, :2]) < _FARTHEST).all():
        raise BadMaskFile(f"{where} has a coordinate that is missing, infinite or far too large")
    return points[:, :2]


def mask_named(name: str) -> str | None:
    """The mask that shapes of this class belong to. Shapes without a class are ink."""
    words = set(re.findall(r"[^\W\d_]+", name.casefold()))
    for mask in _OWN_CLASSES:
        if words - _PEN_WORDS - _QUALIFIERS == {mask}:
            return mask
    if words <= _DEFAULT_WORDS:
        return "ink"
    return "ink" if words & _PEN_WORDS and words <= _PEN_WORDS | _QUALIFIERS else None
