"""How a scan was lit: the colour of its bare glass, and how much of its stain is clipped."""

import math
from weakref import WeakKeyDictionary

import cv2
import numpy as np

from stainqc import Mask, Pixels, Scan
from stainqc.colour import DIM_GLASS, USUAL_GLASS

from .networks.tiles import read_tiles, spread_over

# Pen lies this evenly over a smaller field, which then cannot be told from a dim one.
_NARROWEST_MM = 0.8
_SAMPLED_SIDE = 400
# Glass varies by less than this between neighbours, and fills at least this share of the scan.
_SMOOTH_LEVELS, _LEAST_GLASS = 5, 0.02
# Darker than this there is no picture to light.
_BLACK = 30
# Where tissue fills the scan, its gaps must be darker than this at high power to count as dim.
_DIM_GAPS = 160
# Glass from the first level is pure white. JPEG leaves a clipped colour as low as the second.
_WHITE, _CLIPPED, _STAINED = 253, 248, 225
_TILES = 32

_glasses = WeakKeyDictionary[Scan, np.ndarray | None]()


def glass_of(scan: Scan) -> np.ndarray | None:
    """Its red, green and blue; None if the scan is too small or too full to show it."""
    if scan not in _glasses:
        wide = scan.slide.mpp and min(scan.slide.box.shape) * scan.slide.mpp >= 1000 * _NARROWEST_MM
        _glasses[scan] = _glass(scan) if wide else None
    return _glasses[scan]


def balanced(scan: Scan, pixels: Pixels) -> Pixels:
    """With dim or tinted glass made white, which the networks would otherwise take for pen."""
    glass = glass_of(scan)
    if glass is None or glass.min() >= DIM_GLASS:
        return pixels
    return np.minimum(pixels * (USUAL_GLASS / np.maximum(glass, _BLACK)), 255).astype(np.uint8)


def measure_lighting(scan: Scan, tissue: Mask) -> dict[str, float]:
    glass, found = glass_of(scan), {}
    if glass is not None:
        found = {
            "glass_level": float(glass.max()),
            "colour_cast": float(np.ptp(glass) / glass.max()),
        }
    # Stain can be clipped only if the glass is.
    if tissue and (scan.overview().max() if glass is None else glass.min()) >= _WHITE:
        colours = read_tiles(scan, spread_over(tissue.pixels, _TILES), tissue.shape).reshape(-1, 3)
        stained = colours[colours.min(1) < _STAINED]
        # Red is left out, since some scanners saturate it in bright eosin.
        found["clipped_share"] = np.sum(stained[:, 1:].max(1) >= _CLIPPED) / max(len(stained), 1)
    return found


def _glass(scan: Scan) -> np.ndarray | None:
    """The commonest smooth colour that is about as bright as any of the specimen."""
    overview = scan.overview()
    step = math.ceil(max(overview.shape) / _SAMPLED_SIDE)
    picture = np.ascontiguousarray(overview[::step, ::step])
    grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
    scanned = ~scan.slide.unscanned().resized(grey.shape).pixels
    smooth = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) <= _SMOOTH_LEVELS
    specimen = grey[scanned & ~smooth]
    dimmest = max(np.percentile(specimen, 75) - _SMOOTH_LEVELS if specimen.size else 0, _BLACK)
    bare = scanned & smooth & (grey >= dimmest)
    counts = np.convolve(
        np.bincount(grey[bare], minlength=256), np.ones(2 * _SMOOTH_LEVELS + 1), "same"
    )
    if counts.max() >= _LEAST_GLASS * grey.size:
        return np.median(
            picture[bare & (cv2.absdiff(grey, int(counts.argmax())) <= _SMOOTH_LEVELS)], 0
        )
    if not _BLACK < (brightest := np.percentile(grey, 99)) < _DIM_GAPS:
        return None
    gaps = read_tiles(scan, spread_over(grey >= brightest, _TILES), grey.shape)
    level = np.percentile(gaps.max(3), 99.8)
    return np.full(3, level) if level < _DIM_GAPS else None
