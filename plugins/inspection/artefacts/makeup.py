"""What the tissue is made up of: the parts that HistoQC discards, measured here but kept."""

import cv2
import numpy as np

from stainqc.bitmaps import Bitmap, closed, labelled, opened

from .view import View

# HistoQC's v2.1 settings, with its pixels at 1.25× turned into physical sizes.
_BRIGHT, _DARK = 210, 38
_FLAT_UM, _FLAT_LEVELS, _MIN_FLAT_MM2 = 80.0, 2, 0.032
_FAT_WALL_UM, _MIN_FAT_MM2 = 20.0, 0.064
_SPUR_UM = _NEAR_STAIN_UM = 40.0
_MAX_HOLE_MM2, _MAX_FRAGMENT_MM2, _MAX_SMALL_PIECE_MM2 = 0.064, 0.004, 0.64


def describe(view: View, blur: Bitmap | None, usable: Bitmap) -> dict[str, float]:
    """Shares are of the tissue, but `bright_share` is of the scan."""
    tissue, bright = view.tissue, view.grey > _BRIGHT
    pixel_mm2 = (view.mpp / 1000) ** 2
    tissue_mm2 = max(np.count_nonzero(tissue), 1) * pixel_mm2

    def areas(bitmap: Bitmap) -> np.ndarray:
        return labelled(bitmap)[1][1:, cv2.CC_STAT_AREA] * pixel_mm2

    def share(bitmap: Bitmap) -> float:
        return np.count_nonzero(bitmap & tissue) * pixel_mm2 / tissue_mm2

    window = (max(view.length(_FLAT_UM), 3),) * 2
    flat = cv2.absdiff(view.grey, cv2.blur(view.grey, window)) <= _FLAT_LEVELS
    flats = areas(opened(flat, 1) & tissue)
    fats = areas(opened(closed(bright & tissue, view.length(_FAT_WALL_UM)), 2) & tissue)
    gaps, parts = areas(~view.grown(~bright, _NEAR_STAIN_UM)), areas(usable)
    groups = {
        "fatlike": fats[fats >= _MIN_FAT_MM2],
        "hole": gaps[gaps <= _MAX_HOLE_MM2],
        "fragment": parts[parts <= _MAX_FRAGMENT_MM2],
    }
    if blur is not None:
        groups["blurred"] = areas(blur)
    found = {
        "bright_share": np.count_nonzero(bright & ~tissue) / tissue.size,
        "glass_mm2": np.count_nonzero(~tissue & ~view.unscanned) * pixel_mm2,
        "dark_share": share(view.grey < _DARK),
        "flat_share": flats[flats >= _MIN_FLAT_MM2].sum() / tissue_mm2,
        "spur_share": share(usable & ~opened(usable, view.length(_SPUR_UM))),
        "small_piece_share": parts[parts <= _MAX_SMALL_PIECE_MM2].sum() / tissue_mm2,
        "usable_pieces": np.count_nonzero(parts > _MAX_FRAGMENT_MM2),
    }
    for name, sizes in groups.items():
        found |= {
            f"{name}_count": len(sizes),
            f"{name}_mean_mm2": sizes.sum() / max(len(sizes), 1),
            f"{name}_max_mm2": sizes.max(initial=0),
            f"{name}_share": sizes.sum() / tissue_mm2,
        }
    return {name: round(float(value), 7) for name, value in found.items()}
