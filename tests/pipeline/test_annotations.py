import json

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from stainqc import Box, Mask, geojson, outline


def mask_of(pixels, width=1003, height=707):
    return Mask.of(np.array(pixels, bool), Box(0, 0, width, height), 0.5)


@given(arrays(bool, st.tuples(st.integers(1, 14), st.integers(1, 14)), fill=st.nothing()))
def test_any_mask_gives_valid_polygons_within_a_pixel_of_it(pixels):
    mask = mask_of(pixels)
    features = json.loads(geojson({"ink": mask}))["features"]
    assert len(features) == pixels.any()
    for feature in features:
        shape = shapely.from_geojson(json.dumps(feature["geometry"]))
        assert shape.is_valid
        in_mask = shapely.transform(shape, lambda xy: xy * pixels.shape[::-1] / (1003, 707))
        rows, columns = pixels.nonzero()
        exact = shapely.union_all(shapely.box(columns, rows, columns + 1, rows + 1))
        assert exact.buffer(0.75).covers(in_mask) and in_mask.buffer(0.75).covers(exact)


def test_a_ring_keeps_its_hole_and_its_place():
    pixels = np.zeros((10, 10), bool)
    pixels[2:8, 3:9], pixels[4:6, 5:7] = True, False
    (ring,) = outline(mask_of(pixels, 1000, 2000)).geoms
    assert ring.bounds == (300, 400, 900, 1600)
    assert len(ring.interiors) == 1
    assert ring.area == pytest.approx(32 * 100 * 200, rel=0.05)


def test_classes_are_named_and_coloured_for_qupath():
    (feature,) = json.loads(geojson({"blur": mask_of([[1]]), "ink": mask_of([[0]])}))["features"]
    assert feature["properties"]["objectType"] == "annotation"
    assert feature["properties"]["classification"] == {"name": "blur", "color": [255, 120, 0]}


def test_masks_of_different_sizes_combine_and_measure():
    left, top = (
        mask_of([[1, 0]], 2000, 1000),
        mask_of(np.arange(100)[:, None].repeat(100, 1) < 25, 2000, 1000),
    )
    assert (left & top).area_mm2 == pytest.approx(0.0625)
    assert top.share_of(left) == pytest.approx(0.25)
    assert (top - left).regions()[0].place == "upper right"
