"""Folds, bubbles, coverslip edges and dirt: proposed on the overview, and confirmed close up."""

from dataclasses import dataclass

import cv2
import numpy as np

from stainqc.bitmaps import Bitmap, closed, dilated, filled

from ..marks import Marks
from ..networks.close_look import CloseLook
from ..networks.maps import FAULTS
from ..networks.overview import OverviewMaps
from ..networks.tiles import CLOSE_MPP, WIDER_MPP, has_high_power


@dataclass(frozen=True)
class _Limits:
    proposed: float
    """The overview's probability from which a place is worth a closer look."""
    confirmed: float
    """A mark stands if its peak on the overview times its mean over the scales is this high."""
    unseen: float
    """On a scan too coarse for a closer look, it stands if its mean is this high."""
    shortest_um: float
    scales: tuple[float, ...]
    """Of the tiles that confirm it, in µm a pixel."""
    tiles: int
    """In one round. Another follows only while faults are being confirmed."""
    rounds: int


_BOTH = WIDER_MPP, CLOSE_MPP
_LIMITS = {
    "edge": _Limits(0.5, 0.4, 0.7, shortest_um=800, scales=(CLOSE_MPP,), tiles=6, rounds=1),
    "fold": _Limits(0.4, 0.62, 0.82, shortest_um=150, scales=_BOTH, tiles=16, rounds=8),
    "bubble": _Limits(0.35, 0.6, 0.82, shortest_um=80, scales=_BOTH, tiles=10, rounds=6),
    "dust": _Limits(0.5, 0.4, 0.7, shortest_um=25, scales=(CLOSE_MPP,), tiles=6, rounds=1),
}
# Any finer, and layers of cells would pass for folds.
FINEST_MPP = 7.5
# A mark on this share of the tissue may hold the slide, and so must be confirmed this surely.
_WEIGHTY_SHARE, _WEIGHTY_CONFIRMED = 0.004, 0.75
_PEAK_SIDE = 21
# Training weighs a missed pixel of a fold as 2.5 false ones, so even odds read as this.
_FOLD_OUTLINE = 0.7
_RIM_GAP_UM = 200.0
_PIXELS_A_TILE = 60
# Close up, a bubble's rim and a coverslip's edge are the same dark line.
_ALIKE = {"bubble": ("bubble", "edge"), "edge": ("bubble", "edge")}


def learned_faults(
    maps: OverviewMaps, look: CloseLook, tissue: Bitmap, pen: Bitmap
) -> dict[str, Bitmap]:
    """No pixel is blamed twice."""
    faults, taken = {}, pen
    for name, limits in _LIMITS.items():
        probability = maps.probabilities[name]
        peaks = cv2.dilate(probability, np.ones((_PEAK_SIDE, _PEAK_SIDE), np.uint8))
        proposed = (
            _outlined(probability, peaks, 0.5) & (probability > 255 * limits.proposed) & ~taken
        )
        found = _confirmed(
            name, proposed & tissue if name == "fold" else proposed, maps, look, tissue
        )
        if name == "fold" and found.any():
            cores = Marks(found & _outlined(probability, peaks, _FOLD_OUTLINE))
            found = cores.pixels_of(cores.length * maps.mpp >= limits.shortest_um)
        if name == "bubble" and found.any():
            found = _with_insides(closed(found, round(_RIM_GAP_UM / maps.mpp / 2)))
        # A speck's rim is out of focus, and so is wider than its core.
        faults[name] = dilated(found, int(name == "dust"))
        taken = taken | faults[name]
    return {name: faults[name] for name in FAULTS}


def _outlined(probability: np.ndarray, peaks: np.ndarray, share: float) -> Bitmap:
    """At this share of the nearest peak, so that a faint fault shows and a plain one is tight."""
    return probability > cv2.convertScaleAbs(peaks, alpha=share)


def _confirmed(
    name: str, proposed: Bitmap, maps: OverviewMaps, look: CloseLook, tissue: Bitmap
) -> Bitmap:
    if not proposed.any():
        return proposed
    marks, probability, limits = Marks(proposed), maps.probabilities[name], _LIMITS[name]
    large = marks.length * maps.mpp >= limits.shortest_um
    if not has_high_power(look.scan):
        return marks.pixels_of(large & (marks.mean(probability) / 255 >= limits.unseen))
    peak = marks.greatest(probability) / 255
    rank = probability if name == "fold" else _darkness(maps) * (probability / np.float32(255)) ** 4
    weighty = marks.area * marks.mean(tissue) > _WEIGHTY_SHARE * np.count_nonzero(tissue)
    needed = np.where(weighty, _WEIGHTY_CONFIRMED, limits.confirmed)

    def scores(importance: np.ndarray) -> np.ndarray:
        """NaN without a tile. A mark gets the next scale only while it could still stand."""
        score = peak.copy()
        for mpp in limits.scales:
            close = look.of(marks, importance, rank, limits.tiles, mpp)
            seen = np.max([close[other] for other in _ALIKE.get(name, (name,))], 0)
            lost = peak * (1 - seen) / len(limits.scales)
            score -= np.where(score < needed, 0, lost)
            importance = importance * (score >= needed)
        return score

    waiting = (marks.area / _PIXELS_A_TILE) ** 0.25 * peak**8 * (large & (peak >= needed))
    confirmed = np.zeros_like(large)
    for _ in range(limits.rounds):
        score = scores(waiting)
        confirmed |= (new := score >= needed)
        waiting *= np.isnan(score)
        if not new.any():
            break
    return marks.pixels_of(confirmed)


def _darkness(maps: OverviewMaps) -> np.ndarray:
    """How much darker than its surroundings each pixel is in red, which stains absorb least."""
    return cv2.morphologyEx(maps.picture[..., 0], cv2.MORPH_BLACKHAT, np.ones((15, 15), np.uint8))


def _with_insides(rims: Bitmap) -> Bitmap:
    """The middle of a large bubble looks like any glass or tissue. The frame may close a rim."""
    insides = rims.copy()
    for side in (np.s_[0], np.s_[-1], np.s_[:, 0], np.s_[:, -1]):
        framed = rims.copy()
        framed[side] = True
        inside = filled(framed)
        inside[side] = dilated(inside & ~framed, 1)[side]
        insides |= inside
    return insides
