"""What the slide looks like without ink: its glass, and samples of its stained tissue."""

from pathlib import Path

import numpy as np

from stainqc import Box, Mask, Pixels, Scan, Slide, StainQCError, UsageError, open_slide
from stainqc.colour import DIM_GLASS, USUAL_GLASS

from . import zones
from .glass_map import glass_map
from .grid import network_downsample, read_averaged
from .layout import STAIN_SAMPLES

_PATCHES, _PATCH_SIDE = 24, 32
# Tissue takes at least this share of the light in some channel.
_LEAST_STAIN = 0.08
_LEAST_GLASS_PIXELS = 64
# A small field has nothing beyond the ink's fringe, so its outer part has to do.
_FRINGES = (1.0, 0.3)


def own_reference(scan: Scan) -> dict[str, np.ndarray]:
    """`glass`, `glass_map` and `stain`. Each is left out if the scan shows too little of it."""
    found: dict[str, np.ndarray] = {}
    tissue, overview = scan.masks["tissue"], scan.overview()[::3, ::3]
    scanned = ~scan.slide.unscanned().resized(tissue.shape)
    for fringes in _FRINGES:
        clean = zones.clean(scan, fringes) & scanned
        bare = overview[(clean - tissue.grown(1)).resized(overview.shape).pixels]
        pixels = _patches(scan.slide, clean & tissue, network_downsample(scan.slide))
        found = _reference(pixels, bare) | found
        if "stain" in found:
            break
    if "glass" not in found:
        # A small field may show glass only in the ink's fringe, which dims the nearer half of it.
        marked = scan.masks["ink"] | scan.masks["suspect"] | tissue
        bare = overview[(scanned - marked).resized(overview.shape).pixels]
        found |= _reference(bare[:0], bare[bare.min(1).argsort()[len(bare) // 2 :]])
    if "glass" in found:
        around = (zones.clean(scan) & scanned) - tissue.grown(1)
        found["glass_map"] = glass_map(scan, around, found["glass"])
    return found


def borrowed_reference(image: Path, like: Slide) -> dict[str, np.ndarray]:
    """The same from an ink-free image, which is taken to have the slide's scale if it has none."""
    with open_slide(image, like.nominal_mpp) as slide:
        downsample = max(network_downsample(like) * like.nominal_mpp / slide.nominal_mpp, 1)
        everywhere = slide.mask(np.ones((_PATCHES, _PATCHES), bool))
        pixels = _patches(slide, everywhere, downsample)
    return _reference(pixels, pixels[:0])


def check_reference(image: Path) -> None:
    try:
        open_slide(image).close()
    except StainQCError as error:
        raise UsageError(f"{image} cannot be the reference: {error}") from error


def _patches(slide: Slide, where: Mask, downsample: float) -> Pixels:
    """Pixels of `where` at the network's scale, from patches spread evenly over it."""
    spots = np.flatnonzero(where.pixels)
    found = [np.empty((0, 3), np.uint8)]
    for spot in np.random.default_rng(0).choice(spots, min(_PATCHES, len(spots)), replace=False):
        row, column = divmod(spot, where.shape[1])
        x = int((column + 0.5) * slide.width / where.shape[1])
        y = int((row + 0.5) * slide.height / where.shape[0])
        box = Box(x, y, 0, 0).grown(round(_PATCH_SIDE * downsample / 2)) & slide.box
        pixels = read_averaged(slide, box, downsample)
        found.append(pixels[where.crop(box, pixels.shape) > 127])
    return np.concatenate(found)


def _reference(pixels: Pixels, bare: Pixels) -> dict[str, np.ndarray]:
    found = {}
    bare = bare[bare.min(1) > DIM_GLASS]
    if len(bare) < _LEAST_GLASS_PIXELS:
        bare = _gaps(pixels)
    if len(bare) >= _LEAST_GLASS_PIXELS:
        found["glass"] = np.median(bare, axis=0).astype(np.float32)
    stained = pixels[(pixels < (1 - _LEAST_STAIN) * found.get("glass", USUAL_GLASS)).any(1)]
    if len(stained) >= STAIN_SAMPLES:
        found["stain"] = np.random.default_rng(0).choice(stained, STAIN_SAMPLES, replace=False)
    return found


def _gaps(pixels: Pixels) -> Pixels:
    """Glass that shows through tissue: the brightest pixels, if they crowd at one level."""
    dimmest = pixels.min(1).astype(int)
    if not len(pixels):
        return pixels
    top = np.percentile(dimmest, 99.5)
    gaps, below = dimmest > top - 8, (dimmest > top - 16) & (dimmest <= top - 8)
    return pixels[gaps & (top > DIM_GLASS) & (gaps.sum() > below.sum())]
