"""Decodes the viewer's tiles. It runs in a worker, so that a bad slide cannot crash the daemon."""

from pathlib import Path

import numpy as np

from stainqc.geometry import Box
from stainqc.pipeline.opening import load_readers
from stainqc.slide.jpeg import JpegStyle
from stainqc.slide.slide import Slide, reopen_slide

_STYLE = JpegStyle(quality=88, subsampling=(1, 1))
_OUTSIDE_GREY = 190  # darker than glass, for which it must not be taken
# An original and its corrected copy, with one more pair for a second viewer.
_OPEN_SLIDES = 4
_open: dict[tuple[Path, int], Slide] = {}


def decode(wanted: tuple[Path, Box, int, Path | None]) -> bytes:
    """A JPEG of a slide's box at a downsample, with the readers of a plugins folder."""
    path, box, downsample, plugins = wanted
    load_readers(plugins)
    slide, shape = _opened(path), (box.height // downsample, box.width // downsample, 3)
    pixels = np.full(shape, _OUTSIDE_GREY, np.uint8)
    if inside := box & slide.box:
        part = slide.read(inside, downsample)
        pixels[: part.shape[0], : part.shape[1]] = part
    return _STYLE.encode(pixels)


def _opened(path: Path) -> Slide:
    key = (path, path.stat().st_ctime_ns)
    _open[key] = _open.pop(key) if key in _open else reopen_slide(path)
    if len(_open) > _OPEN_SLIDES:
        _open.pop(next(iter(_open))).close()
    return _open[key]
