"""Tissue that dense ink keeps out of the `tissue` mask, and that must not be taken for glass."""

import cv2
import numpy as np

from stainqc import Mask, Pixels, Scan, resize
from stainqc.bitmaps import Bitmap, closed, dilated, distance_to, eroded, opened, pieces_meeting

from . import zones
from .grid import Grid

# Tissue clear of the ink takes at least this share of the light in some channel.
_LEAST_STAIN = 0.2
# Ink further than the first from any tissue shows what the pen looks like on glass. Tissue is
# followed under ink for no more than the second, which crosses a broad stroke from both sides.
_NEAR_UM, _FURTHEST_UM = 150.0, 600.0
# The pen does not explain a colour that is this many times as common near tissue as on glass.
# Missed tissue is itself counted as glass, so the second is enough where the stroke is darker,
# by this share, than it is nearby.
_ODDS, _ODDS_IF_DARKER, _DARKER = 2.0, 0.25, 0.06
# Colours are counted in bins of this many levels.
_BIN = 4
# What is narrower than this is a streak of the pen, or cells, which are looked for closely.
_THIN_UM = 50.0


def can_follow_tissue(scan: Scan) -> bool:
    """On a thumbnail the pen's streaks pass for tissue, and scattered cells do not run on."""
    found = scan.findings.get("tissue")
    scattered = found and found.parameters.get("scattered_cells")
    return not (scattered or Grid(scan.slide).is_thumbnail)


def missed_tissue(scan: Scan, glass: np.ndarray) -> Mask:
    """What runs on from tissue, beside a stroke or under it, in colours that are not the pen's."""
    overview = scan.overview()
    shape = min(overview.shape[:2], scan.masks["tissue"].shape)
    picture = cv2.blur(resize(overview, shape), (3, 3))
    mpp = scan.slide.nominal_mpp * scan.slide.width / shape[1]
    tissue, ink, opaque, clean = (
        mask.resized(shape).pixels
        for mask in (*(scan.masks[name] for name in ("tissue", "ink", "opaque")), zones.clean(scan))
    )
    thin = max(round(_THIN_UM / mpp / 2), 1)
    fringe = round(zones.fringe(scan) * scan.slide.nominal_mpp / mpp)

    palest = np.floor((1 - _LEAST_STAIN) * glass).astype(np.float32)
    stained = cv2.inRange(picture, palest, np.full(3, 255, np.float32)) == 0
    stained &= ~scan.slide.unscanned().resized(shape).pixels
    in_view = opened(stained & clean, thin)
    beside = in_view | dilated(in_view, fringe + thin) & stained & ~ink

    away = distance_to(tissue | beside)
    near = ink & (away <= _NEAR_UM / mpp)
    # The colour of opaque ink tells nothing of what lies under it.
    under = ink & (away <= _FURTHEST_UM / mpp) & ~opaque
    darker = _darker(picture, eroded(ink, fringe), round(_FURTHEST_UM / mpp))
    odds = np.where(darker[under], _ODDS_IF_DARKER, _ODDS)
    bins = tuple((picture[under] // _BIN).T)
    under[under] = _shares(picture[near])[bins] > odds * _shares(picture[ink & ~near])[bins]
    found = closed(opened(under, thin) | beside | tissue, thin)
    missed = pieces_meeting(found, tissue | beside) & ~tissue
    # On the stroke's soft edge no colour tells, so a piece that reaches it is carried across.
    edge = stained & ~eroded(ink, 2 * thin)
    missed |= dilated(opened(missed, thin), fringe) & edge
    return scan.mask(missed & ~tissue & ~clean)


def _darker(picture: Pixels, core: Bitmap, reach: int) -> Bitmap:
    """Than the brightest of the stroke's `core` within reach, in what the pen lets through."""
    light = np.maximum.reduce(cv2.split(picture))
    brightest = cv2.dilate(light * core, np.ones((2 * reach + 1,) * 2, np.uint8))
    return light < np.float32(1 - _DARKER) * brightest


def _shares(colours: Pixels) -> np.ndarray:
    """For each bin, the share of the colours that lie in it or next to it."""
    cube = (256 // _BIN,) * 3
    places = np.ravel_multi_index(tuple((colours // _BIN).T), cube)
    counts = np.pad(np.bincount(places, minlength=np.prod(cube)).reshape(cube), 1)
    for _ in cube:
        counts = np.moveaxis(counts[:-2] + counts[1:-1] + counts[2:], 0, 2)
    return counts / max(len(colours), 1)
