"""QuPath's GeoJSON. It counts pixels from the corner of the scanned bounds, as stainqc does."""

import json
from collections.abc import Iterator
from typing import Any

from .shapes import BadMaskFile, Layer, Shape, mask_named, ring


def read(content: bytes) -> list[Layer]:
    """QuPath saves a feature collection, a list of features, or one feature alone."""
    try:
        document = json.loads(content)
        if isinstance(document, dict) and document.get("type") == "FeatureCollection":
            document = _list(document.get("features"), "the collection's features")
        features = document if isinstance(document, list) else [document]
        return [_layer(feature, f"object {number}") for number, feature in enumerate(features, 1)]
    except ValueError as error:
        raise BadMaskFile(f"it is not valid JSON ({error})") from None
    except RecursionError:
        raise BadMaskFile("it is nested too deeply to be GeoJSON") from None


def _layer(feature: Any, where: str) -> Layer:
    if not isinstance(feature, dict):
        raise BadMaskFile(f"{where} is not a GeoJSON feature")
    if feature.get("type") != "Feature":
        return Layer("", list(_shapes(feature, where)))
    properties = feature.get("properties") or {}
    if not isinstance(properties, dict) or "geometry" not in feature:
        raise BadMaskFile(f"{where} is not a GeoJSON feature")
    name = _class_of(properties)
    is_cell = properties.get("objectType", properties.get("object_type")) == "cell"
    if feature["geometry"] is None or is_cell:
        return Layer(name, [])
    return Layer(name, list(_shapes(feature["geometry"], where, mask_named(name) is not None)))


def _class_of(properties: dict[str, Any]) -> str:
    classification = properties.get("classification")
    if isinstance(classification, dict):
        # A derived class, such as "ink: blue", is saved as a list of names.
        classification = classification.get("name", classification.get("names"))
    if isinstance(classification, list):
        classification = ": ".join(map(str, classification))
    if classification:
        return str(classification)
    name = str(properties.get("name", ""))
    return name if mask_named(name) else ""


def _shapes(geometry: Any, where: str, wanted: bool = True) -> Iterator[Shape]:
    match geometry:
        case {"type": "Polygon", "coordinates": rings}:
            yield from _polygon(rings, where)
        case {"type": "MultiPolygon", "coordinates": polygons}:
            for rings in _list(polygons, f"the coordinates of {where}"):
                yield from _polygon(rings, where)
        case {"type": "GeometryCollection", "geometries": parts}:
            for part in _list(parts, f"the geometries of {where}"):
                yield from _shapes(part, where, wanted)
        case {"type": "LineString", "coordinates": vertices}:
            # Two vertices are a ruler or an arrow. More are a traced stroke of unknown width.
            if wanted and len(ring(vertices, where)) > 2:
                raise BadMaskFile(f"{where} is a line with no area; use the brush or a polygon")
        case {"type": "Point" | "MultiPoint" | "MultiLineString"}:
            pass
        case _:
            raise BadMaskFile(f"{where} has no GeoJSON geometry")


def _polygon(coordinates: Any, where: str) -> Iterator[Shape]:
    rings = [ring(part, where) for part in _list(coordinates, f"the coordinates of {where}")]
    if any(len(part) < 3 for part in rings):
        raise BadMaskFile(f"{where} has an outline of fewer than three vertices")
    if rings:
        yield Shape(rings[0], rings[1:])


def _list(value: Any, what: str) -> list[Any]:
    if not isinstance(value, list):
        raise BadMaskFile(f"{what} are not a list")
    return value
