"""Chooses the plane of a focal stack. Every process that opens the file chooses the same."""

from collections.abc import Callable
from contextlib import closing

import cv2
import numpy as np

from stainqc.geometry import Box

from .preview import preview
from .source import Source

_PROBES, _PROBE_SIDE = 24, 256
_MAP_SIDE = 256
# Grey levels below the glass from which a place is taken for tissue.
_TISSUE_CONTRAST = 20


def sharpest_plane(open_plane: Callable[[int], Source]) -> tuple[int, Source]:
    first = open_plane(0)
    if first.facts.planes == 1:
        return 0, first
    with closing(first):
        probes = _probes(first)
        details = [_detail(first, probes)]
    for plane in range(1, first.facts.planes):
        with closing(open_plane(plane)) as source:
            details.append(_detail(source, probes))
    # Each probe has one vote, or dust that is sharp on the coverslip would outweigh the section.
    votes = np.array(details) / np.maximum(np.max(details, axis=0), 1e-6)
    best = int(votes.sum(axis=1).argmax())
    return best, open_plane(best)


def _probes(source: Source) -> list[Box]:
    """Boxes spread evenly over the tissue, or over everything if none shows."""
    grey, bounds = preview(source, _MAP_SIDE).min(axis=2), source.facts.bounds
    tissue = grey < np.percentile(grey, 95) - _TISSUE_CONTRAST
    places = np.argwhere(tissue if tissue.any() else ~tissue)
    chosen = places[np.linspace(0, len(places) - 1, _PROBES).astype(int)]
    centres = ((chosen + 0.5) * np.divide(bounds.shape, grey.shape)).astype(int).tolist()
    return [
        Box(bounds.x + x, bounds.y + y, 0, 0).grown(_PROBE_SIDE // 2) & bounds for y, x in centres
    ]


def _detail(source: Source, probes: list[Box]) -> list[float]:
    def detail(box: Box) -> float:
        green = source.read(source.facts.levels[0], box)[..., 1].astype(np.float32)
        # Smoothed first, because sensor noise and JPEG blocks are as sharp in every plane.
        return float(cv2.Laplacian(cv2.GaussianBlur(green, (0, 0), 1), cv2.CV_32F).var())

    return [detail(box) for box in probes]
