"""Annotations that limit the analysis, on a slide whose left third is blurred."""

import json
import shutil

import numpy as np
import pytest

import stainqc
from stainqc import Box
from stainqc.testing import Blur, Stroke, make_slide

LEFT, RIGHT = Box(0, 0, 1000, 1536), Box(1024, 0, 1024, 1536)


@pytest.fixture(scope="module")
def blurred(tmp_path_factory):
    path = tmp_path_factory.mktemp("region") / "a.tiff"
    return make_slide(path, width=2048, height=1536, blur=[Blur(0, 0, 0.35, 1)]).path


@pytest.fixture
def slide(blurred, tmp_path):
    return shutil.copy(blurred, tmp_path / "a.tiff")


def corners(box):
    return [(box.x, box.y), (box.right, box.y), (box.right, box.bottom), (box.x, box.bottom)]


def annotate(slide, **boxes):
    features = [
        {
            "type": "Feature",
            "geometry": {"type": "Polygon", "coordinates": [corners(box)]},
            "properties": {"classification": {"names": [name, "Positive"]}},
        }
        for name, box in boxes.items()
    ]
    slide.with_suffix(".geojson").write_text(json.dumps(features))


def run(slide, out, **region):
    return stainqc.run(slide, out, render=False, stage={"region": {"ending": ".geojson"} | region})


def test_only_the_region_is_judged_and_a_new_one_is_noticed(slide, out):
    annotate(slide, Tumor=RIGHT, Stroma=LEFT)
    report = run(slide, out, classes=["tumor"])
    assert report.verdict == "pass" and "Only the annotated region" in report.reasons[0]
    found = report.measurements
    assert found["artefacts.usable_mm2"] == pytest.approx(found["region.tissue_mm2"], rel=0.02)
    assert found["region.tissue_share"] == pytest.approx(0.5, abs=0.1)
    annotate(slide, Tumor=LEFT)
    assert run(slide, out, classes=["tumor"]).verdict == "rescan"


@pytest.mark.parametrize("region", [{"ending": ".xml"}, {"ending": ".geojson", "exclude": ["Bad"]}])
def test_imagescope_layers_and_exclusions_make_regions(slide, region):
    vertices = "".join(f'<Vertex X="{x}" Y="{y}"/>' for x, y in corners(RIGHT))
    slide.with_suffix(".xml").write_text(
        f"<Annotations><Annotation><Regions><Region><Vertices>{vertices}"
        "</Vertices></Region></Regions></Annotation></Annotations>"
    )
    annotate(slide, bad=Box(0, 0, 1024, 1536))
    with stainqc.examine(slide, stages=["artefacts"], stage={"region": region}) as scan:
        assert scan.masks["usable"].touches(RIGHT) and not scan.masks["usable"].touches(LEFT)
        assert scan.masks["tissue"].touches(LEFT)


@pytest.mark.parametrize(
    ("boxes", "cause"),
    [(None, "no .geojson file"), ({}, "no shapes"), ({"Stroma": LEFT}, "only of Stroma")],
)
def test_without_its_region_a_slide_is_held_and_has_nothing_usable(slide, out, boxes, cause):
    if boxes is not None:
        annotate(slide, **boxes)
    report = run(slide, out, classes=["Tumor"])
    assert report.verdict == "review" and cause in " ".join(report.reasons)
    assert "usable" not in report.masks


def test_a_slide_without_a_file_can_be_checked_whole(slide, out):
    assert run(slide, out, if_missing="whole").verdict == "rescan"


def test_ink_outside_the_region_is_removed_as_it_is_without_one(tmp_path):
    stroke = Stroke(((0, 0.5), (1, 0.5)), "blue", width_um=300)
    slide = make_slide(tmp_path / "a.tiff", width=2048, height=1280, ink=[stroke]).path
    annotate(slide, Tumor=RIGHT)
    pixels = []
    for stage in ({}, {"region": {"ending": ".geojson"}}):
        with stainqc.examine(slide, stages=["restore"], stage=stage) as scan:
            pixels.append(scan.read(box := Box(512, 512, 256, 256), corrected=True))
            assert pixels[-1].mean() > scan.read(box).mean() + 30
    assert np.array_equal(*pixels)
