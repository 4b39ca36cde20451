"""Masks as valid polygons, and as the GeoJSON that QuPath imports."""

import json
from collections.abc import Mapping
from weakref import WeakKeyDictionary

import cv2
import numpy as np
import shapely

from stainqc.mask import Mask

from .legend import Legend

# In half pixels of the mask. Under one, so that a lone pixel stays a square.
_SLACK = 0.9

_outlines = WeakKeyDictionary[Mask, shapely.MultiPolygon]()


def outline(mask: Mask) -> shapely.MultiPolygon:
    """The mask in full-resolution pixels, holes kept, within one of its own pixels."""
    # The same ink is drawn into several files.
    if mask not in _outlines:
        _outlines[mask] = _traced(mask)
    return _outlines[mask]


def _traced(mask: Mask) -> shapely.MultiPolygon:
    left, top, width, height = cv2.boundingRect(pixels := mask.pixels.view(np.uint8))
    if not width:
        return shapely.MultiPolygon()
    # OpenCV traces pixel centres, which would collapse thin lines; doubling gives them width.
    # One more pixel to the right and below puts those centres on the true edges.
    cornered = np.zeros((2 * height + 1, 2 * width + 1), np.uint8)
    doubled = cornered[:-1, :-1]
    marked = pixels[top : top + height, left : left + width]
    cv2.resize(marked, doubled.shape[::-1], doubled, 0, 0, cv2.INTER_NEAREST_EXACT)
    cv2.dilate(cornered, np.ones((2, 2), np.uint8), cornered)
    contours, links = cv2.findContours(
        cornered, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE, offset=(2 * left, 2 * top)
    )
    scale = np.divide(mask.slide.shape, mask.shape)[::-1] / 2
    rings = [np.round(cv2.approxPolyDP(each, _SLACK, True)[:, 0] * scale, 1) for each in contours]
    holes: dict[int, list[np.ndarray]] = {}
    for index, ring in enumerate(rings):
        if (parent := links[0, index, 3]) >= 0 and len(ring) > 2:
            holes.setdefault(parent, []).append(ring)
    placed: shapely.Geometry = shapely.MultiPolygon(
        [(ring, holes.get(index)) for index, ring in enumerate(rings) if links[0, index, 3] < 0]
    )
    if not shapely.is_valid(placed):
        placed = shapely.make_valid(placed, method="structure", keep_collapsed=False)
        placed = shapely.set_precision(placed, 0.1)
    return shapely.MultiPolygon(shapely.get_parts(placed).tolist())


def geojson(
    masks: Mapping[str, Mask], origin: tuple[int, int] = (0, 0), legend: Legend | None = None
) -> str:
    """One annotation a mask. QuPath, too, counts pixels from the scanned bounds."""
    legend = legend or Legend.of()
    features = [
        {
            "type": "Feature",
            "geometry": json.loads(shapely.to_geojson(outline(mask))),
            "properties": {
                "objectType": "annotation",
                "name": name,
                "classification": {"name": name, "color": legend.mask(name).rgb},
            },
        }
        for name, mask in masks.items()
        if mask
    ]
    frame = {"unit": "full-resolution pixel", "from": "scanned bounds", "origin_on_canvas": origin}
    collection = {"type": "FeatureCollection", "frame": frame, "features": features}
    return json.dumps(collection, separators=(",", ":"))
