"""Writes a scene as a slide file, and scores masks against its truth."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

from PIL import Image

from stainqc.geometry import Box, Pixels
from stainqc.mask import Mask
from stainqc.slide.jpeg import JpegStyle
from stainqc.slide.writing.pyramid import Pyramid

from .painter import Painter
from .scene import Scene


@dataclass(frozen=True)
class GeneratedSlide:
    path: Path
    scene: Scene
    tissue: Mask
    ink: Mask
    blur: Mask
    """Blurred tissue; blurred glass looks no different."""

    def __fspath__(self) -> str:
        return str(self.path)


def make_slide(
    path: str | PathLike[str],
    scene: Scene | None = None,
    *,
    state_scale: bool = True,
    retouch: Callable[[Pixels, Box], Pixels] | None = None,
    **changes: Any,
) -> GeneratedSlide:
    """Writes a JPEG pyramid, or a plain image if the name ends in .png or .jpg.

    Keywords change the scene: `make_slide("a.tiff", ink=[Stroke(colour="green")])`.
    `retouch` may paint a fault of your own onto each block of pixels.
    """
    path, scene = Path(path), replace(scene or Scene(), **changes)
    painter, whole = Painter(scene), Box(0, 0, scene.width, scene.height)

    def paint(box: Box) -> Pixels:
        return retouch(painter.paint(box), box) if retouch else painter.paint(box)

    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix.lower() in (".png", ".jpg", ".jpeg"):
        Image.fromarray(paint(whole)).save(path, quality=95, compress_level=1)
    else:
        mpp_xy = (scene.mpp, scene.mpp) if state_scale else None
        Pyramid(whole, paint, JpegStyle(quality=80), mpp_xy=mpp_xy).write(path)
    truths = (painter.tissue, painter.ink, painter.blur & painter.tissue)
    return GeneratedSlide(path, scene, *(Mask.of(truth, whole, scene.mpp) for truth in truths))


def dice(first: Mask, second: Mask) -> float:
    """1 for masks that are the same, empty ones included; 0 for masks that do not meet."""
    both = (first & second).share
    either = (first | second).share
    return 2 * both / (both + either) if either else 1.0
