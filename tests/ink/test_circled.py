"""The region that a pathologist's line or dots enclose."""

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from benchmarks.quality.circled import circled_dice
from stainqc import Scan, examine, open_slide
from stainqc.learn import export_onnx
from stainqc.testing import Section, Stroke, dice, make_slide, ring
from stainqc_plugins.inspection.ink.circled import circled_region
from stainqc_plugins.inspection.ink.circled.enclosure import enclosure

SHAPE = (288, 384)
SLIDE = {"width": 1024, "height": 768, "mpp": 16}


def drawn(*arcs, width=7):
    """Arcs of x, y, radius, first and last angle. A width of −1 fills them."""
    picture = np.zeros(SHAPE, np.uint8)
    for x, y, radius, start, end in arcs:
        cv2.ellipse(picture, (x, y), (radius, radius), 0, start, end, 1, width)
    return picture.view(bool)


def disc(x, y, radius):
    return drawn((x, y, radius, 0, 360), width=-1)


def overlap(first, second):
    return 2 * (first & second).sum() / (first.sum() + second.sum())


@pytest.mark.parametrize("degrees", [360, 345, 290])
def test_a_line_encloses_its_inside_even_with_a_gap(degrees):
    assert overlap(enclosure(drawn((190, 140, 80, 0, degrees))), disc(190, 140, 77)) > 0.96


@pytest.mark.parametrize("count", [4, 5, 8, 20])
def test_dots_enclose_the_polygon_between_them(count):
    angles = np.arange(count) * 2 * np.pi / count
    corners = np.rint(np.c_[190 + 90 * np.cos(angles), 140 + 90 * np.sin(angles)]).astype(np.int32)
    dots = np.any([disc(x, y, 5) for x, y in corners.tolist()], axis=0)
    polygon = cv2.fillPoly(np.zeros(SHAPE, np.uint8), [corners], 1).view(bool)
    assert overlap(enclosure(dots), polygon) > 0.9


def test_the_edge_of_the_scan_closes_a_ring_that_it_cuts():
    assert overlap(enclosure(drawn((190, 10, 80, 0, 360))), disc(190, 10, 75)) > 0.98


def test_the_space_between_rings_is_not_enclosed():
    centres = [(130, 80), (250, 80), (130, 200), (250, 200)]
    ink = drawn(*[(x, y, 50, 0, 360) for x, y in centres])
    assert overlap(enclosure(ink), np.any([disc(x, y, 45) for x, y in centres], axis=0)) > 0.98


def test_a_ring_inside_an_open_line_does_not_hide_it():
    ink = drawn((190, 140, 110, 0, 320), (190, 140, 40, 0, 360))
    assert overlap(enclosure(ink), disc(190, 140, 106) & ~ink) > 0.97


def test_the_coverslips_edge_walls_nothing_in():
    ink = drawn((300, 70, 60, 0, 360))
    ink[:2] = ink[-2:] = ink[:, :2] = True
    assert overlap(enclosure(ink), disc(300, 70, 55)) > 0.97


@pytest.mark.parametrize("line", [((0, 100), (383, 140)), ((0, 90), (90, 0)), ((90, 90), (92, 90))])
def test_a_straight_line_or_a_dot_encloses_nothing(line):
    assert not enclosure(cv2.line(np.zeros(SHAPE, np.uint8), *line, 1, 7).view(bool)).any()


@given(arrays(bool, st.tuples(st.integers(1, 24), st.integers(1, 24))), st.integers(1, 8))
def test_ink_is_never_part_of_what_it_encloses(cells, size):
    ink = np.kron(cells, np.ones((size, size), bool))
    assert not (enclosure(ink) & ink).any()


def circled(slide, ink=None):
    with open_slide(slide) as opened:
        return circled_region(Scan(opened), slide.ink if ink is None else ink, slide.tissue)


def inside(slide, x, radius):
    """The inside of `ring(x, 0.5, radius)`."""
    ys, xs = np.mgrid[0:1:768j, 0:1:1024j]
    with open_slide(slide) as opened:
        return opened.mask(np.hypot(xs - x, ys - 0.5) < radius) - slide.ink


@pytest.fixture(scope="module")
def two_rings(tmp_path_factory):
    ink = [Stroke(ring(0.32, 0.5, 0.15), "blue"), Stroke(ring(0.68, 0.5, 0.15), "black")]
    return make_slide(tmp_path_factory.mktemp("circled") / "rings.tiff", **SLIDE, ink=ink)


def test_each_ring_gives_the_tissue_inside_it(two_rings):
    both = inside(two_rings, 0.32, 0.15) | inside(two_rings, 0.68, 0.15)
    assert dice(circled(two_rings), both) > 0.92


def test_it_follows_the_given_mask_and_not_the_picture(two_rings):
    left = two_rings.ink.levels.copy()
    left[:, left.shape[1] // 2 :] = 0
    with open_slide(two_rings) as slide:
        assert dice(circled(two_rings, slide.mask(left)), inside(two_rings, 0.32, 0.15)) > 0.92
        assert not circled(two_rings, slide.mask(np.zeros_like(left)))


def test_a_dotted_outline_gives_the_tissue_inside_it(tmp_path):
    dots = [Stroke([point], "green") for point in ring(radius=0.25)[:-1:4]]
    slide = make_slide(tmp_path / "dots.tiff", **SLIDE, ink=dots)
    assert dice(circled(slide), inside(slide, 0.5, 0.25)) > 0.9


def test_glass_inside_the_line_is_left_out(tmp_path):
    small = [Section(width=0.3, height=0.3)]
    slide = make_slide(
        tmp_path / "wide.tiff", **SLIDE, tissue=small, ink=[Stroke(ring(radius=0.4))]
    )
    assert dice(circled(slide), slide.tissue) > 0.85


def test_real_thumbnails_match_the_authors_outlines(real_data):
    folder = real_data / "ink" / "mskcc"
    scores = [circled_dice(folder / f"{number}.jpg") for number in ("001", "009", "017", "033")]
    assert np.mean(scores) > 0.93


def test_a_labs_own_model_moves_the_outline(tmp_path):
    class Constant(torch.nn.Module):
        def __init__(self, probability):
            super().__init__()
            self.probability = probability

        def forward(self, layers):
            return layers[:, :1] * 0 + self.probability

    slide = make_slide(tmp_path / "a.tiff", **SLIDE, ink=[Stroke(ring())])
    areas = []
    for probability in (0.0, 1.0):
        own = tmp_path / f"own{probability:.0f}.onnx"
        export_onnx(
            Constant(probability), own, {"layers": torch.zeros(1, 5, 256, 256)}, ("inside",)
        )
        with examine(slide, stages=["ink"], stage={"ink": {"circled_model": own}}) as scan:
            areas.append(scan.masks["circled"].area_mm2)
    assert 0.85 * areas[1] < areas[0] < 0.97 * areas[1]
