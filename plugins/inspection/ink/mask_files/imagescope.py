"""Aperio ImageScope's annotation XML. It counts pixels from the corner of the whole canvas."""

from collections.abc import Iterator, Mapping
from xml.etree.ElementTree import Element, ParseError

import numpy as np
import shapely
from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from stainqc import Mask, outline

from .shapes import BadMaskFile, Layer, Ring, Shape, ring

_PEN, _RECTANGLE, _ELLIPSE = "0", "1", "2"
_ELLIPSE_ANGLES = np.linspace(0, 2 * np.pi, 180, endpoint=False)
_DRAWN_LAYER = "4"
# Windows colours: blue, green and red, from the high byte down.
_LINE_COLOURS = {"ink": 0x00FF00, "opaque": 0x0000FF, "suspect": 0x00FFFF}


def read(content: bytes, origin: tuple[int, int]) -> list[Layer]:
    try:
        root = fromstring(content)
    except DefusedXmlException:
        raise BadMaskFile("it declares XML entities, which ImageScope never does") from None
    except (ParseError, LookupError, ValueError) as error:
        raise BadMaskFile(f"it is not well-formed XML ({error})") from None
    if root.tag != "Annotations":
        raise BadMaskFile(f"it starts with <{root.tag[:40]}>, not ImageScope's <Annotations>")
    layers = root.findall("Annotation")
    if len(root.findall("Annotation/Regions/Region")) != len(root.findall(".//Region")):
        raise BadMaskFile("it has a <Region> outside <Annotation> and <Regions>")
    return [Layer(layer.get("Name", ""), list(_shapes(layer, origin))) for layer in layers]


def _shapes(layer: Element, origin: tuple[int, int]) -> Iterator[Shape]:
    for number, region in enumerate(layer.iterfind("Regions/Region"), 1):
        where = f"region {number} of layer {layer.get('Name') or layer.get('Id', '')!r:.40}"
        kind = region.get("Type", _PEN).strip()
        if not kind.isdecimal():
            raise BadMaskFile(f"{where} has the type {kind!r:.40}, which is not ImageScope's")
        negative = region.get("NegativeROA", "0").strip()
        if negative not in ("0", "1"):
            raise BadMaskFile(f"{where} has NegativeROA={negative!r:.40}, not 0 or 1")
        if kind not in (_PEN, _RECTANGLE, _ELLIPSE):
            continue  # arrows, rulers and counters have no area
        vertices = [(vertex.get("X"), vertex.get("Y")) for vertex in region.iterfind("Vertices/*")]
        points = _outline(kind, ring(vertices, where) - origin)
        if len(points) > 2:
            yield Shape(points, negative=negative == "1")


def _outline(kind: str, points: Ring) -> Ring:
    """An ellipse is stored as two corners of its box, and a rectangle as two or four."""
    if len(points) == 2 and kind == _ELLIPSE:
        circle = np.stack([np.cos(_ELLIPSE_ANGLES), np.sin(_ELLIPSE_ANGLES)], axis=1)
        return points.mean(0) + circle * (points[1] - points[0]) / 2
    if len(points) == 2 and kind == _RECTANGLE:
        (left, top), (right, bottom) = points
        return np.array([(left, top), (right, top), (right, bottom), (left, bottom)])
    return points


def write(masks: Mapping[str, Mask], origin: tuple[int, int], mpp: float | None) -> bytes:
    """One layer a mask. It holds only numbers and our own names, so it is written as plain text."""
    lines = [f'<Annotations MicronsPerPixel="{mpp:.6f}">' if mpp else "<Annotations>"]
    for number, (name, mask) in enumerate(masks.items(), 1):
        lines += [
            f'<Annotation Id="{number}" Name="{name}" Type="{_DRAWN_LAYER}" ReadOnly="0" '
            f'Visible="1" LineColor="{_LINE_COLOURS[name]}">',
            "<Attributes/><Regions><RegionAttributeHeaders/>",
            *_regions(mask, origin),
            "</Regions><Plots/></Annotation>",
        ]
    return "\n".join([*lines, "</Annotations>\n"]).encode()


def _regions(mask: Mask, origin: tuple[int, int]) -> Iterator[str]:
    # Largest first, so that an island comes after the hole that it lies in.
    pieces = sorted(outline(mask).geoms, key=lambda piece: -piece.envelope.area)
    rings = (pair for piece in pieces for pair in enumerate((piece.exterior, *piece.interiors)))
    for number, (hole, boundary) in enumerate(rings, 1):
        yield (
            f'<Region Id="{number}" DisplayId="{number}" Type="{_PEN}" Text="" '
            f'NegativeROA="{int(hole > 0)}" InputRegionId="0" Analyze="1"><Attributes/><Vertices>'
        )
        for x, y in (shapely.get_coordinates(boundary) + origin).tolist():
            yield f'<Vertex X="{x:.10g}" Y="{y:.10g}" Z="0"/>'
        yield "</Vertices></Region>"
