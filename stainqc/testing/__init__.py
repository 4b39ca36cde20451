"""Generated slides whose tissue, ink and blur are known, for tests of stainqc and of plugins."""

from .scene import DAB, PENS, Blur, Scene, Section, Stroke, ring
from .slides import GeneratedSlide, dice, make_slide

__all__ = [
    "DAB",
    "PENS",
    "Blur",
    "GeneratedSlide",
    "Scene",
    "Section",
    "Stroke",
    "dice",
    "make_slide",
    "ring",
]
