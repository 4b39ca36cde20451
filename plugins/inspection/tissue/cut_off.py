"""Where a section stops because the scan does: at its frame, or at a scanner's blank fill."""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from stainqc import Box, Scan
from stainqc.bitmaps import Bitmap, closed, labelled, large_pieces

from ..networks.overview import OverviewMaps
from ..networks.tiles import CLOSE_MPP

# A section that only grazes the frame has lost next to nothing. It is far wider this deep in.
_DEPTH_UM, _GRAZING = 300.0, 0.55
# A section's own border can look straight for this far, or for this many full-resolution pixels.
_SHORTEST_LINE_UM, _SHORTEST_LINE_PIXELS, _LONGEST_STRIP_UM = 300.0, 80, 1000.0
# Tissue is this many levels darker than the fill.
_DARKER = 12
# At high power a cut is a step, where a section's own border is a slope. Within two lines the
# darkness goes from under the first share to over the second, of what the next few lines reach.
_OUTSIDE, _INSIDE, _PLATEAU_LINES = 0.12, 0.85, 5
_MOST_STRIPS = 6
# Nobody rescans for a crumb, which is under both this share of the tissue and this area.
_CRUMB_SHARE, _CRUMB_UM2 = 0.02, 1e6
# At a cut, tissue is this many levels darker than glass, but for gaps as wide as a fat cell.
_VISIBLE, _FAT_CELL_UM = 10, 100.0


def cut_edges(scan: Scan, maps: OverviewMaps, tissue: Bitmap, darkness: np.ndarray) -> Bitmap:
    """A line of pixels along each cut."""
    tissue = large_pieces(
        tissue, min(_CRUMB_SHARE * np.count_nonzero(tissue), _CRUMB_UM2 / maps.mpp**2)
    )
    cut = np.zeros_like(tissue)
    depth = max(round(_DEPTH_UM / maps.mpp), 1)
    shortest = round(max(_SHORTEST_LINE_UM, _SHORTEST_LINE_PIXELS * scan.mpp) / maps.mpp)
    stained, blank = tissue & (darkness > _VISIBLE), darkness <= _VISIBLE
    # Each side in turn is the top. These are views, so marking the turned cut marks the real one.
    for turn in range(4):
        section, marked = np.rot90(tissue, turn), np.rot90(cut, turn)
        visible = closed(
            np.rot90(darkness, turn)[:1] > _VISIBLE, round(_FAT_CELL_UM / maps.mpp / 2)
        )
        for start, stop in _runs(section[0] & visible[0]):
            if stop - start >= _SHORTEST_LINE_UM / maps.mpp:
                marked[0, start:stop] |= _goes_on(section, 0, start, stop, depth)
        lines = _straight_lines(np.rot90(stained, turn), np.rot90(blank, turn), shortest)
        for row, start, stop in lines[:_MOST_STRIPS]:
            if not marked[row - 2 : row + 3, start:stop].any() and _goes_on(
                section, row, start, stop, depth
            ):
                marked[row, start:stop] = _is_sheer(scan, tissue.shape, turn, row, start, stop)
    return cut


def _runs(line: Bitmap) -> list[list[int]]:
    return np.flatnonzero(np.diff(line, prepend=False, append=False)).reshape(-1, 2).tolist()


def _goes_on(section: Bitmap, row: int, start: int, stop: int, depth: int) -> bool:
    reach = stop - start
    around = np.s_[max(start - reach, 0) : stop + reach]
    further_in = section[min(row + depth, len(section) - 1), around]
    return bool(section[row, around].sum() >= _GRAZING * further_in.sum())


def _straight_lines(stained: Bitmap, blank: Bitmap, shortest: int) -> list[tuple[int, int, int]]:
    """Row, start and stop of each level line with tissue below and blank above, longest first."""
    if len(stained) < 8:
        return []
    border = np.ascontiguousarray(stained[4:] & stained[3:-1] & blank[1:-3] & blank[:-4]).view(
        np.uint8
    )
    border = cv2.morphologyEx(border, cv2.MORPH_CLOSE, np.ones((1, shortest // 4 | 1), np.uint8))
    border = cv2.morphologyEx(border, cv2.MORPH_OPEN, np.ones((1, shortest | 1), np.uint8))
    if not border.any():
        return []
    boxes = sorted(labelled(border.view(bool))[1][1:, :4].tolist(), key=lambda box: -box[2])
    return [(top + height + 3, left, left + width) for left, top, width, height in boxes]


def _is_sheer(
    scan: Scan, shape: tuple[int, ...], turn: int, row: int, start: int, stop: int
) -> bool:
    """Whether the line is as straight at high power, which no section's own border is."""
    slide = scan.slide
    scale = slide.width / shape[1]
    spare = max(stop - start - round(_LONGEST_STRIP_UM / slide.nominal_mpp / scale), 0) // 2
    strip = np.zeros(shape, np.uint8)
    np.rot90(strip, turn)[max(row - 8, 0) : row + 4, start + spare : stop - spare] = 1
    box = Box(*(round(side * scale) for side in cv2.boundingRect(strip))) & slide.box
    pixels = np.rot90(slide.read(box, max(CLOSE_MPP / slide.nominal_mpp, 1)), turn)[..., 1]
    profile = np.median(pixels[0]) - pixels.mean(1)
    if len(profile) < 2 + _PLATEAU_LINES:
        return False
    plateau = sliding_window_view(profile[2:], _PLATEAU_LINES).mean(1)
    outside, inside = np.maximum.accumulate(profile)[: len(plateau)], profile[2:][: len(plateau)]
    is_step = (outside <= _OUTSIDE * plateau) & (inside >= _INSIDE * plateau)
    return bool((is_step & (plateau >= _DARKER)).any())
