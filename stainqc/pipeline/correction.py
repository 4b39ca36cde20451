"""Lazy pixel functions, and the reading of a slide through them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from stainqc.geometry import Box, Pixels
from stainqc.slide.slide import Slide


class Correction(ABC):
    """A change to full-resolution pixels. Several threads may call it at once."""

    description: str
    """What made the change. It goes into the corrected slide's metadata."""

    margin: int = 0
    """How many pixels of context `apply` needs on each side. Its output there is dropped."""

    pointwise: bool = False
    """True if each colour becomes the same one everywhere. `apply` may then be given any pixels
    with any box, and tiles that it would hardly change, such as bare glass, are copied."""

    def touches(self, box: Box) -> bool:
        """False if `apply` would leave this box as it is. It is asked of every tile."""
        return True

    @abstractmethod
    def apply(self, pixels: Pixels, box: Box) -> Pixels:
        """Corrects the pixels of `box`, in place or not. Boxes have any size and position."""


def read_corrected(slide: Slide, corrections: Sequence[Correction], box: Box) -> Pixels:
    """The full-resolution pixels of `box` after each correction in turn."""
    margin = 0
    needed: list[Correction] = []
    for correction in reversed(corrections):
        if correction.touches(box.grown(margin)):
            needed.insert(0, correction)
            margin += correction.margin
    padded = box.grown(margin) & slide.box
    if not padded:
        return slide.read(box)
    pixels = slide.read(padded)
    for correction in needed:
        pixels = correction.apply(pixels, padded)
    inside = box & slide.box
    if inside == box:
        return pixels[box.within(padded)]
    overhanging = slide.read(box)
    if inside:
        overhanging[inside.within(box)] = pixels[inside.within(padded)]
    return overhanging
