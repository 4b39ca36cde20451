import cv2
import numpy as np
import pytest
from PIL import Image

from benchmarks.quality import artefacts_faults as faults
from stainqc import Mask, Verdict, examine
from stainqc.testing import Blur, Section, Stroke, dice, make_slide, ring
from stainqc.testing.scene import DAB
from stainqc_plugins.inspection.artefacts.stage import Artefacts

FAULTS = ("fold", "bubble", "edge", "dust", "stripe", "missing")
LATTICE = [Section(x / 9, y / 7, 0.085, 0.11) for x in range(1, 9) for y in range(1, 7)]


@pytest.mark.parametrize(
    "scene",
    [
        {},
        {"tissue": [Section(strength=0.25)]},
        {"tissue": [Section(strength=1.8)]},
        {"tissue": [Section(counterstain=DAB)]},
        {"tissue": [Section(width=3, height=3)]},
        {"tissue": LATTICE, "glass": (255, 255, 255)},
        {"ink": [Stroke(ring(), "black")]},
        {"ink": [Stroke(colour="black", thickness=6)]},
        {"ink": [Stroke(((0, 0.5), (1, 0.5)), "black")]},
    ],
    ids=[
        "plain",
        "pale",
        "dark",
        "ihc",
        "filled",
        "microarray",
        "pen ring",
        "opaque pen",
        "pen line",
    ],
)
def test_a_faultless_slide_raises_nothing(tmp_path, check, scene):
    findings, flags = check(make_slide(tmp_path / "a.png", width=800, height=640, mpp=10, **scene))
    assert flags == []
    assert sum(findings.measurements[f"{name}_share"] for name in FAULTS) < 0.002


@pytest.mark.parametrize(
    ("kind", "shape", "words"),
    [
        ("fold", {"width_um": 300, "length_um": 3500}, "Folds cover"),
        ("fold", {"width_um": 150, "length_um": 4400, "angle": 0}, "Folds cover"),
        ("bubble", {}, "Air bubbles cover"),
        ("bubble", {"radius_um": 900, "stretch": 1.5}, "Air bubbles cover"),
        ("edge", {}, "coverslip's edge"),
        ("dust", {"count": 40}, "Dust or dark spots"),
    ],
)
def test_a_fault_is_located_named_and_left_out(section, check, kind, shape, words):
    painted, truth = getattr(faults, kind)(section, 10, **shape)
    findings, (flag,) = check(painted)
    found = findings.masks[kind]
    truth = Mask.of(truth, found.slide, 10)
    assert dice(found, truth) > 0.75
    assert findings.masks["usable"].share_of(truth) < 0.1
    assert flag.verdict == Verdict.REVIEW
    assert words in flag.reason
    assert flag.region.place in flag.reason
    assert truth.touches(flag.region.box)


def test_more_bubbles_than_one_round_of_tiles_are_all_found(check):
    glass, places = np.full((1600, 2000, 3), 243, np.uint8), np.s_[200:1600:400, 200:2000:400]
    for y, x in np.mgrid[places].reshape(2, -1).T.tolist():
        cv2.circle(glass, (x, y), 60, (110, 110, 110), 6, cv2.LINE_AA)
    found = check(cv2.GaussianBlur(glass, (0, 0), 1.5), mpp=3)[0].masks["bubble"]
    assert found.resized(glass.shape).pixels[places].all()


def test_a_bubble_cut_by_the_frame_is_still_a_bubble(section, check):
    painted, truth = faults.bubble(section, 10, (0.08, 0.5), radius_um=1400)
    found = check(painted)[0].masks["bubble"]
    assert dice(found, Mask.of(truth, found.slide, 10)) > 0.9


@pytest.mark.parametrize("kind", ["bubble", "edge"])
def test_a_fault_on_glass_is_drawn_but_holds_nothing_up(section, check, kind):
    shape = {"radius_um": 300} if kind == "bubble" else {"angle": 0}
    findings, flags = check(getattr(faults, kind)(section, 10, (0.05, 0.1), **shape)[0])
    assert findings.masks[kind]
    assert flags == []
    assert findings.measurements["usable_share"] > 0.99


@pytest.mark.parametrize("direction", ["vertical", "horizontal"])
@pytest.mark.parametrize("crop", [np.s_[:], np.s_[150:490, 190:610]], ids=["glass", "no glass"])
def test_stripes_are_measured(section, check, direction, crop):
    striped = faults.stripes(section, 10, contrast=0.2, vertical=direction == "vertical")
    findings, flags = check(striped[crop])
    assert findings.measurements["stripe_contrast"] == pytest.approx(0.2, abs=0.06)
    assert [flag.reason.split()[:2] for flag in flags] == [[direction.capitalize(), "stripes"]]


def test_a_threshold_changes_the_verdict_of_stored_findings(section, check):
    findings, _ = check(faults.bubble(section, 10)[0])
    lenient = Artefacts(Artefacts.Settings(max_bubble_share=0.5))
    assert [flag.verdict for flag in lenient.judge(findings)] == [Verdict.PASS]


def test_usable_is_tissue_less_blur_and_ink(tmp_path):
    faulty = {"ink": [Stroke(width_um=300)], "blur": [Blur(0, 0.6, 1, 1)]}
    slide = make_slide(tmp_path / "a.tiff", width=2560, height=2048, **faulty)
    with examine(slide, stages=["focus", "artefacts"]) as scan:
        assert dice(scan.masks["usable"], slide.tissue - slide.ink - slide.blur) > 0.93


def test_without_a_scale_there_are_shares_but_no_sizes(section, check):
    findings, _ = check(section, mpp=None)
    assert findings.measurements["usable_share"] > 0.99
    assert not [name for name in findings.measurements if "_mm" in name]


@pytest.mark.parametrize("shape", [(1, 1), (50, 50), (3, 900), (300, 300)])
@pytest.mark.parametrize("levels", [(0, 1), (255, 256), (0, 256)], ids=["black", "white", "noise"])
def test_blank_and_tiny_pictures_still_give_every_mask(check, shape, levels):
    pixels = np.random.default_rng(0).integers(*levels, (*shape, 3), np.uint8)
    findings, _ = check(pixels, mpp=0.5 if shape == (50, 50) else 30)
    assert set(findings.masks) == {*FAULTS, "usable"}


@pytest.mark.parametrize("stain", ["he", "ihc"])
def test_real_coverslip_edges_are_found(real_data, check, stain):
    path = real_data / f"artefacts/coverslip/coverslip_edge_{stain}.png"
    truth = np.array(Image.open(path.with_stem(f"{path.stem}_mask")).convert("L")) > 127
    assert check(path, mpp=25)[0].masks["edge"].resized(truth.shape).pixels[truth].mean() > 0.5


@pytest.mark.parametrize(
    ("name", "mpp"),
    [
        ("slides/cmu-1-small-region.svs", None),
        ("slides/tcga-cr-7395-01a-01-ts1.svs", 0.5),
        ("slides/camelyon-overview.dcm", None),
        ("artefacts/ihc/Rat-Kidney_PanCytokeratin.jpg", 10),
        ("clean/thumbnails/histoprep_tma_spots.jpeg", 16),
    ],
)
def test_clean_real_slides_are_not_held(real_data, check, name, mpp):
    assert {flag.verdict for flag in check(real_data / name, mpp=mpp)[1]} <= {Verdict.PASS}
