"""Corrected masks, as ImageScope and QuPath save them."""

import json
import math
import os
from dataclasses import replace

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image

from stainqc import Box, Scan, Slide, StainQCError, geojson, open_slide
from stainqc_plugins.inspection.ink.mask_files import SIDECARS, editable_files, edited_masks

WIDTH, HEIGHT = 200, 120


@pytest.fixture(scope="module")
def scan(tmp_path_factory):
    path = tmp_path_factory.mktemp("edited") / "case.png"
    Image.new("RGB", (WIDTH, HEIGHT), "white").save(path)
    with open_slide(path, mpp=8) as slide:
        yield Scan(slide)


def read(scan, ending, content):
    sidecar = scan.slide.path.with_name(scan.slide.path.name + ending)
    sidecar.write_bytes(content if isinstance(content, bytes) else content.encode())
    try:
        return {name: mask.pixels for name, mask in edited_masks(scan).items()}
    finally:
        sidecar.unlink()


def corners(left, top, right, bottom):
    return [[left, top], [right, top], [right, bottom], [left, bottom], [left, top]]


def block(left, top, right, bottom):
    pixels = np.zeros((HEIGHT, WIDTH), bool)
    pixels[top:bottom, left:right] = True
    return pixels


def region(points, kind=0, negative=0):
    vertices = "".join(f'<Vertex X="{x}" Y="{y}" Z="0"/>' for x, y in points)
    return (
        f'<Region Id="1" Type="{kind}" Zoom="0.04" Text="" NegativeROA="{negative}">'
        f"<Attributes/><Vertices>{vertices}</Vertices></Region>"
    )


def layer(*regions, name=""):
    return (
        f'<Annotation Id="1" Name="{name}" Type="4" LineColor="65280"><Attributes/><Regions>'
        f"<RegionAttributeHeaders/>{''.join(regions)}</Regions><Plots/></Annotation>"
    )


def xml(*layers):
    return f'<Annotations MicronsPerPixel="0.252100">\r\n{"".join(layers)}</Annotations>\r\n'


def feature(coordinates, kind="Polygon", **properties):
    geometry = {"type": kind, "coordinates": coordinates}
    return {"type": "Feature", "geometry": geometry, "properties": properties}


def collection(*features):
    return json.dumps({"type": "FeatureCollection", "features": features})


SQUARE = corners(10, 20, 50, 60)


def test_a_slide_without_a_sidecar_has_no_edited_masks(scan):
    assert edited_masks(scan) is None


@pytest.mark.parametrize("ending", SIDECARS)
@given(cells=arrays(bool, (6, 10)), opaque=arrays(bool, (3, 5)))
def test_our_own_files_read_back_as_the_masks_they_came_from(scan, ending, cells, opaque):
    masks = {
        "ink": np.kron(cells, np.ones((20, 20), bool)),
        "opaque": np.kron(opaque, np.ones((40, 40), bool)),
    }
    files = editable_files(scan, {name: scan.mask(pixels) for name, pixels in masks.items()})
    back = read(scan, ending, files[ending[1:]])
    for name, pixels in masks.items():
        # Outlines are smoothed by up to half a pixel.
        assert (back.get(name, False) != pixels).sum() <= 0.01 * pixels.sum()


@pytest.mark.parametrize("ending", SIDECARS)
def test_a_dot_inside_a_ring_survives_the_round_trip(scan, ending):
    ink = block(10, 10, 110, 110) & ~block(20, 20, 100, 100) | block(50, 50, 60, 60)
    files = editable_files(scan, {"ink": scan.mask(ink), "circled": scan.mask(~ink)})
    back = read(scan, ending, files[ending[1:]])
    assert list(back) == ["ink"]
    assert (back["ink"] == ink).all()


points = st.tuples(st.floats(-50, 250), st.floats(-50, 170))


@given(st.lists(points, min_size=3, max_size=12))
def test_both_formats_set_the_pixels_whose_centres_are_inside(scan, cloud):
    hull = shapely.MultiPoint([*cloud, (90, 50), (110, 50), (100, 70)]).convex_hull
    vertices = shapely.get_coordinates(hull).tolist()
    ys, xs = np.mgrid[:HEIGHT, :WIDTH] + 0.5
    surely, possibly = (shapely.contains_xy(hull.buffer(by), xs, ys) for by in (-1e-6, 1e-6))
    contents = xml(layer(region(vertices))), collection(feature([vertices]))
    for ending, content in zip(SIDECARS, contents, strict=True):
        ink = read(scan, ending, content)["ink"]
        assert (surely <= ink).all() and (ink <= possibly).all()


def test_imagescope_rectangles_and_ellipses_have_area_and_rulers_have_none(scan):
    shapes = (
        region(SQUARE[:4], kind=1),
        region([(100, 10), (180, 50)], kind=2),
        region([(0, 0), (199, 119)], kind=4),
    )
    ink = read(scan, ".ink.xml", xml(layer(*shapes)))["ink"]
    assert (ink[:, :100] == block(10, 20, 50, 60)[:, :100]).all()
    assert ink[:, 100:].sum() == pytest.approx(math.pi * 40 * 20, rel=0.01)
    assert ink[30, 140] and not ink[11, 101]


@pytest.mark.parametrize("order", [1, -1])
def test_a_negative_region_is_a_hole_whichever_was_drawn_first(scan, order):
    regions = [region(SQUARE), region(corners(20, 30, 30, 40), negative=1)][::order]
    ink = read(scan, ".ink.xml", xml(layer(*regions)))["ink"]
    assert (ink == block(10, 20, 50, 60) & ~block(20, 30, 30, 40)).all()


def test_ink_added_across_the_edge_of_a_hole_is_kept(scan):
    hole, added = corners(20, 30, 40, 50), corners(15, 35, 30, 45)
    content = xml(layer(region(SQUARE), region(hole, negative=1), region(added)))
    expected = block(10, 20, 50, 60) & ~block(20, 30, 40, 50) | block(15, 35, 30, 45)
    assert (read(scan, ".ink.xml", content)["ink"] == expected).all()


def test_a_freehand_line_that_goes_round_twice_is_filled(scan):
    ink = read(scan, ".ink.xml", xml(layer(region(SQUARE + SQUARE))))["ink"]
    assert (ink == block(10, 20, 50, 60)).all()


@pytest.mark.parametrize(
    ("name", "mask"),
    [("", "ink"), ("Layer 2", "ink"), ("INK", "ink"), ("Blue pen", "ink"), (" Opaque ", "opaque")],
)
def test_class_names_are_read_in_any_case(scan, name, mask):
    drawn = feature([SQUARE], classification={"name": name, "colorRGB": -3670016})
    contents = xml(layer(region(SQUARE), name=name)), collection(drawn)
    for ending, content in zip(SIDECARS, contents, strict=True):
        assert (read(scan, ending, content)[mask] == block(10, 20, 50, 60)).all()


@pytest.mark.parametrize(
    "document",
    [
        feature([SQUARE], name="by the label"),
        [feature([[SQUARE]], "MultiPolygon", classification={"names": ["Ink", "Blue"]})],
        [feature([SQUARE]), feature([[0, 0], [90, 90]], "LineString"), feature([5, 5], "Point")],
        [feature([SQUARE]), feature([corners(0, 0, 99, 99)], classification={"name": "Tumor"})],
        {"type": "Polygon", "coordinates": [[[x, y, 0] for x, y in SQUARE]]},
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_each_way_that_qupath_saves_gives_the_same_ink(scan, document, encoding):
    masks = read(scan, ".ink.geojson", json.dumps(document, indent=2).encode(encoding))
    assert (masks["ink"] == block(10, 20, 50, 60)).all()


def test_the_slides_whole_annotations_file_can_be_the_start(scan):
    masks = {"tissue": block(0, 0, 150, 100), "ink": block(10, 20, 50, 60)}
    content = geojson({name: scan.mask(pixels) for name, pixels in masks.items()})
    assert (read(scan, ".ink.geojson", content)["ink"] == masks["ink"]).all()


@pytest.mark.parametrize(
    ("ending", "content"),
    [(".ink.xml", xml()), (".ink.xml", xml(layer())), (".ink.geojson", collection())],
)
def test_a_file_without_shapes_means_no_ink(scan, ending, content):
    assert not read(scan, ending, content)["ink"].any()


def test_imagescope_counts_from_the_canvas_and_qupath_from_the_bounds(scan):
    with open_slide(scan.slide.path) as whole:
        whole.source.facts = replace(whole.source.facts, bounds=Box(30, 10, 100, 100))
        cropped = Scan(Slide(whole.path, whole.source))
        ink = block(10, 20, 50, 60)[:100, :100]
        files = editable_files(cropped, {"ink": cropped.mask(ink)})
        assert b'X="40" Y="30"' in files["ink.xml"]
        assert b"[10.0,20.0]" in files["ink.geojson"]
        for ending in SIDECARS:
            assert (read(cropped, ending, files[ending[1:]])["ink"] == ink).all()


def test_of_two_sidecars_the_one_saved_last_counts(scan):
    older = scan.slide.path.with_name("case.ink.xml")
    older.write_text(xml(layer(region(SQUARE))))
    os.utime(older, (0, 0))
    try:
        assert not read(scan, ".ink.geojson", collection())["ink"].any()
        assert edited_masks(scan)["ink"].share == 40 * 40 / (WIDTH * HEIGHT)
    finally:
        older.unlink()


REFUSED = {
    "blank": (".ink.xml", " \n"),
    "not well-formed": (".ink.xml", xml(layer(region(SQUARE)))[:-30]),
    "entities": (".ink.xml", '<!DOCTYPE a [<!ENTITY b "c">]><Annotations>&b;</Annotations>'),
    "ASAP_Annotations": (".ink.xml", "<ASAP_Annotations/>"),
    "region 1 of layer '1' has a vertex": (".ink.xml", xml(layer(region([("left", 2)] * 3)))),
    "infinite": (".ink.xml", xml(layer(region([("nan", 2)] * 3)))),
    "class 'Tumor'": (".ink.xml", xml(layer(region(SQUARE), name="Tumor"))),
    "not valid JSON": (".ink.geojson", collection(feature([SQUARE]))[:-3]),
    "nested too deeply": (".ink.geojson", "[" * 100_000),
    "no GeoJSON geometry": (".ink.geojson", "{}"),
    "no area": (".ink.geojson", collection(feature(SQUARE[:3], "LineString"))),
    "another image": (".ink.geojson", collection(feature([corners(900, 900, 950, 950)]))),
    "500,001 vertices": (".ink.geojson", collection(feature([[[1, 1]] * 500_001]))),
    "20,001 outlines": (".ink.geojson", collection(feature([SQUARE] * 20_001))),
    "100 times over": (".ink.geojson", collection(*[feature([corners(0, 0, 200, 120)])] * 101)),
    "cross the slide": (".ink.geojson", collection(feature([[[0, 0], [1, 120]] * 1100]))),
    "32 MB": (".ink.geojson", " " * 32_000_001),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_file_that_cannot_be_used_is_refused_with_its_name_and_the_cause(scan, cause):
    with pytest.raises(StainQCError, match=f"case.png.ink.* cannot be used: .*{cause}"):
        read(scan, *REFUSED[cause])


def test_a_slides_own_annotations_without_ink_say_that_there_is_none(scan):
    masks = dict.fromkeys(("tissue", "dust", "stripe", "missing"), scan.mask(block(10, 10, 50, 50)))
    assert not read(scan, ".ink.geojson", geojson(masks))["ink"].any()


def read_or_refused(scan, ending, content):
    try:
        return read(scan, ending, content)["ink"].shape == (HEIGHT, WIDTH)
    except StainQCError as error:
        return "cannot be used" in str(error)


keys = st.sampled_from(["type", "features", "geometry", "coordinates", "name", "classification"])
words = st.sampled_from(["Feature", "FeatureCollection", "Polygon", "MultiPolygon", "ink"])
values = st.recursive(
    st.none() | st.floats() | st.integers() | words,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(keys, inner, max_size=3),
)


@given(values, st.sampled_from(["Polygon", "MultiPolygon", "LineString"]))
def test_any_json_is_read_or_refused(scan, value, kind):
    for document in (value, feature(value, kind), feature([SQUARE], classification=value)):
        assert read_or_refused(scan, ".ink.geojson", json.dumps(document))


@given(st.data())
def test_any_damage_to_the_xml_is_read_or_refused(scan, data):
    content = xml(layer(region(SQUARE), region([(20, 30), (30, 40)], kind=2, negative=1)))
    at = data.draw(st.integers(0, len(content)))
    inserted, lost = (
        data.draw(st.text('0123456789-e."<>/ ', max_size=4)),
        data.draw(st.integers(0, 9)),
    )
    assert read_or_refused(scan, ".ink.xml", content[:at] + inserted + content[at + lost :])
