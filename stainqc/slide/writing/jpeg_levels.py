"""Any slide as levels of JPEG tiles, which is what the other formats are written from."""

import functools
import math
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from stainqc.errors import DamagedSlide, UnsupportedSlide
from stainqc.geometry import Box, Pixels
from stainqc.slide.jpeg import JpegStyle, with_colours_named
from stainqc.slide.reading.direct import DirectTiles
from stainqc.slide.reading.source import Level
from stainqc.slide.slide import Slide, reopen_slide

from .pyramid import Original, Pyramid

# Someone may make a diagnosis on these pixels, so little is lost and colour is not subsampled.
_FINE = JpegStyle(quality=92, subsampling=(1, 1))
# A viewer needs a level about this small to show the whole slide.
_OVERVIEW_SIDE = 4096


@dataclass(frozen=True)
class JpegLevel:
    source: DirectTiles
    level: Level
    style: JpegStyle

    @property
    def tile_size(self) -> int:
        return self.source.facts.tile_size

    @property
    def tile_count(self) -> int:
        return self.source.stored(self.level).size

    @property
    def reduction(self) -> tuple[float, float]:
        """Across and down. It is a whole number if only the rounding of the sides hides that."""
        base, level = self.source.facts.levels[0], self.level
        across, down = base.width / level.width, base.height / level.height
        for step in (2 ** round(math.log2(across)), round(across)):
            if (
                max(abs(base.width / step - level.width), abs(base.height / step - level.height))
                < 2
            ):
                return step, step
        return across, down

    def streams(self) -> Iterator[bytes]:
        """Row by row. Each is a whole JPEG picture, and an absent one is filled with background."""
        size = self.tile_size
        blank = self.style.encode(np.full((size, size, 3), self.source.facts.background, np.uint8))
        for tile in self.level.box.tiles(size):
            if not (stream := self.source.stream(self.level, tile)):
                yield blank
            else:
                # Aperio leaves it to the TIFF to say RGB, and other decoders would guess wrong.
                yield with_colours_named(stream, rgb=True) if self.style.rgb else stream


@contextmanager
def jpeg_levels(slide: Slide, scratch: Path, threads: int = 1) -> Iterator[list[JpegLevel]]:
    """Finest first, in the slide's own colours. What cannot be copied is encoded into `scratch`."""
    facts = slide.source.facts
    if facts.planes > 1 or facts.scans > 1:
        kind = "focal planes" if facts.planes > 1 else "scans"
        raise UnsupportedSlide(
            f"The file has several {kind}, and a conversion would keep only one."
        )
    stored = _copyable_levels(slide)
    if len(stored) == len(facts.levels) and max(facts.levels[-1].box.shape) <= _OVERVIEW_SIDE:
        yield stored
        return
    pyramid = Pyramid(slide.box, functools.partial(_stored_pixels, slide), _FINE)
    if stored:
        untouched = Original(stored[0].source, lambda _: False)
        pyramid = replace(pyramid, tile_size=facts.tile_size, original=untouched)
    try:
        pyramid.write(scratch, threads)
        if slide.unreadable:
            raise DamagedSlide("Some tiles cannot be decoded, and a conversion would hide that.")
        with closing(reopen_slide(scratch)) as written:
            yield _copyable_levels(written)
    finally:
        scratch.unlink(missing_ok=True)


def _copyable_levels(slide: Slide) -> list[JpegLevel]:
    """Up to the first that is not."""
    source, found = slide.source, []
    if isinstance(source, DirectTiles) and source.facts.bounds == source.facts.levels[0].box:
        for level in source.facts.levels:
            if (style := source.jpeg_style(level)) is None:
                break
            found.append(JpegLevel(source, level, style))
    return found


def _stored_pixels(slide: Slide, box: Box) -> Pixels:
    facts = slide.source.facts
    on_canvas = replace(box, x=box.x + facts.bounds.x, y=box.y + facts.bounds.y)
    return slide.source.read(facts.levels[0], on_canvas)
