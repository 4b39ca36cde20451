import json

import cv2
import numpy as np
import pytest
from PIL import Image

from stainqc import Verdict, examine, open_slide
from stainqc.testing import PENS, Scene, Section, Stroke, dice, make_slide, ring
from stainqc.testing.scene import DAB
from stainqc_plugins.inspection.ink.stage import Ink

SMALL = Scene(width=640, height=480, mpp=12)


def found(path, mpp=None, **settings):
    with examine(path, stages=["ink"], mpp=mpp, stage={"ink": settings}) as scan:
        findings = scan.findings["ink"]
    masks = findings.masks
    assert not masks["opaque"] - masks["ink"]
    assert not masks["suspect"] & masks["ink"]
    return findings, list(Ink(Ink.Settings(**settings)).judge(findings))


def redrawn(slide, draw):
    picture = np.array(Image.open(slide.path))
    draw(picture)
    Image.fromarray(picture).save(slide.path, compress_level=1)
    return slide.path


def test_a_clean_slide_has_four_empty_masks_and_no_flag(tmp_path):
    findings, flags = found(make_slide(tmp_path / "a.tiff", SMALL))
    assert {name: bool(mask) for name, mask in findings.masks.items()} == dict.fromkeys(
        ("ink", "opaque", "suspect", "circled"), False
    )
    assert (findings.parameters["colours"], flags) == ({}, [])


@pytest.mark.parametrize("colour", PENS)
def test_restorable_ink_is_found_named_and_passes_with_a_note(tmp_path, colour):
    slide = make_slide(tmp_path / "a.tiff", SMALL, ink=[Stroke(colour=colour)])
    findings, (flag,) = found(slide)
    assert findings.masks["ink"].share_of(slide.ink) > 0.99
    assert dice(findings.masks["ink"], slide.ink) > 0.93
    assert findings.parameters["colours"] == {colour: 1}
    measured = findings.measurements
    assert measured["area_mm2"] == pytest.approx(slide.ink.area_mm2, rel=0.15)
    assert measured["tissue_share"] == pytest.approx(slide.ink.share_of(slide.tissue), rel=0.15)
    assert flag.verdict == Verdict.PASS
    assert flag.reason.startswith(f"{colour.capitalize()} marker ink")


@pytest.mark.parametrize(
    "stroke",
    [
        Stroke(colour="green", thickness=0.35),
        Stroke(colour=(0.5, 0.2, 0.65)),
        Stroke(colour=(0.76, 0.58, 0.42)),
        Stroke(colour=(0.96, 0.6, 0.2)),
        Stroke(colour=(0.95, 0.88, 0.3)),
        Stroke([(0.5, 0.5)], "black", width_um=350),
        Stroke([(0.06, 0.08)], "red", width_um=350),
    ],
    ids=["faint", "purple", "pale brown", "orange", "yellow", "dot on tissue", "dot on glass"],
)
def test_faint_ink_odd_colours_and_dots_are_found(tmp_path, stroke):
    slide = make_slide(tmp_path / "a.tiff", SMALL, ink=[stroke])
    ink = found(slide)[0].masks["ink"]
    assert ink.share_of(slide.ink) > 0.97
    assert dice(ink, slide.ink) > 0.8


@pytest.mark.parametrize(("mpp", "width"), [(0.25, 640), (2, 640), (60, 400)])
def test_ink_is_found_on_fields_and_thumbnails(tmp_path, mpp, width):
    stroke = Stroke(
        [(0, 0), (0, 1)] if mpp < 1 else [(0.3, 0), (0.6, 1)], width_um=160 if mpp < 1 else 600
    )
    filled = [Section(width=2, height=2)]
    slide = make_slide(tmp_path / "a.png", SMALL, width=width, mpp=mpp, tissue=filled, ink=[stroke])
    ink = found(slide, mpp)[0].masks["ink"]
    assert ink.share_of(slide.ink) > 0.98
    assert dice(ink, slide.ink) > 0.85


def test_two_pens_are_reported_by_their_shares(tmp_path):
    strokes = [Stroke([(0.1, 0.3), (0.9, 0.3)], "green"), Stroke([(0.3, 0.7), (0.7, 0.7)], "black")]
    findings, (flag,) = found(make_slide(tmp_path / "a.tiff", SMALL, ink=strokes))
    assert findings.parameters["colours"] == pytest.approx({"green": 0.65, "black": 0.35}, abs=0.04)
    assert flag.reason.startswith("Green and black marker ink")


def test_opaque_ink_over_tissue_goes_to_review(tmp_path):
    slide = make_slide(tmp_path / "a.tiff", SMALL, ink=[Stroke(colour="black", thickness=5)])
    findings, (_, flag) = found(slide)
    assert dice(findings.masks["opaque"], slide.ink) > 0.93
    assert (flag.verdict, flag.region.place) == (Verdict.REVIEW, "top")
    assert flag.reason.startswith("Opaque ink hides")
    assert len(found(slide, max_opaque_share=0.5)[1]) == 1


def test_opaque_ink_on_glass_passes(tmp_path):
    stroke = Stroke([(0.1, 0.05), (0.9, 0.05)], "black", width_um=300, thickness=5)
    findings, (flag,) = found(make_slide(tmp_path / "a.tiff", SMALL, ink=[stroke]))
    assert findings.masks["opaque"]
    assert flag.verdict == Verdict.PASS
    assert "on glass only" in flag.reason


def test_paint_that_hides_the_tissue_is_opaque_even_if_bright(tmp_path):
    slide = make_slide(tmp_path / "a.png", SMALL)
    path = redrawn(
        slide, lambda picture: cv2.line(picture, (40, 200), (600, 280), (25, 60, 170), 36)
    )
    measured = found(path, SMALL.mpp)[0].measurements
    assert measured["opaque_tissue_share"] > 0.8 * measured["tissue_share"] > 0.08


def test_a_ring_of_ink_gives_the_circled_region(tmp_path):
    slide = make_slide(tmp_path / "a.tiff", SMALL, ink=[Stroke(ring(radius=0.25), width_um=300)])
    circled = found(slide)[0].masks["circled"].resized((48, 64)).pixels
    assert circled[18:30, 24:40].all()
    assert not circled[:, :12].any()


def test_dab_is_not_ink(tmp_path):
    halves = [
        Section(x=0.68, width=0.45, strength=0.25, counterstain=(0.25, 0.22, 0.1)),
        Section(x=0.32, width=0.45, strength=1.6, nuclear_dye=DAB, counterstain=DAB),
    ]
    assert found(make_slide(tmp_path / "a.tiff", SMALL, tissue=halves))[1] == []


def test_red_pen_is_taken_and_eosin_and_blood_beside_it_are_left(tmp_path):
    eosin = Section(0.35, 0.62, 0.2, 0.2, strength=2, nuclear_dye=(0.1, 0.5, 0.25))
    blood = Section(0.65, 0.62, 0.16, 0.2, 1.3, (0.1, 1.2, 1.1), (0.2, 1.6, 1.4))
    slide = make_slide(
        tmp_path / "a.tiff", SMALL, tissue=[Section(), eosin, blood], ink=[Stroke(colour="red")]
    )
    ink = found(slide)[0].masks["ink"]
    assert ink.share_of(slide.ink) > 0.99
    assert not ink - slide.ink.grown(8)


def test_blood_that_a_red_stroke_crosses_is_left(tmp_path):
    blood = Section(0.5, 0.5, 0.25, 0.35, 1.3, (0.1, 1.2, 1.1), (0.2, 1.6, 1.4))
    stroke = Stroke([(0.05, 0.36), (0.95, 0.36)], "red")
    slide = make_slide(tmp_path / "a.tiff", SMALL, tissue=[Section(), blood], ink=[stroke])
    ink = found(slide)[0].masks["ink"]
    assert ink.share_of(slide.ink) > 0.97
    assert not ink - slide.ink.grown(8)


def test_a_real_haemorrhage_that_touches_a_stroke_is_left(real_data):
    ink = found(real_data / "ink/mskcc/112.jpg", mpp=25)[0].masks["ink"]
    picture = np.array(Image.open(real_data / "ink/mskcc/112.jpg")).astype(int)
    inked, red = ink.resized(picture.shape).pixels, picture[..., 0]
    blood = (red > 170) & (red - picture[..., 1:].max(2) > 80)
    assert blood.sum() > 500
    assert inked[blood].mean() < 0.05
    assert inked[picture.max(2) < 70].mean() > 0.97


def test_the_rubbed_end_of_a_stroke_is_ink_too(tmp_path):
    stroke = Stroke([(0.1, 0.1), (0.9, 0.1)], "red", thickness=1.5)
    slide = make_slide(tmp_path / "a.png", SMALL, tissue=[Section(y=0.7, height=0.4)], ink=[stroke])

    def rub(picture):
        worn = cv2.blur(np.random.default_rng(0).random((100, 280)), (3, 3)) > 0.5
        picture[:100, 360:][worn] = SMALL.glass

    ink = found(redrawn(slide, rub), SMALL.mpp)[0].masks["ink"].resized((480, 640)).pixels
    assert ink[35:60, 380:560].mean() > 0.95


def test_a_red_spot_inside_tissue_is_left_and_goes_to_review(tmp_path):
    slide = make_slide(tmp_path / "a.tiff", SMALL, ink=[Stroke([(0.5, 0.5)], "red", 700, 1.5)])
    findings, (flag,) = found(slide)
    assert not findings.masks["ink"]
    assert findings.masks["suspect"].share_of(slide.ink) > 0.95
    assert (flag.verdict, flag.region.place) == (Verdict.REVIEW, "centre")


def test_a_grey_ring_and_a_border_line_on_tinted_glass_are_not_ink(tmp_path):
    def draw(picture):
        cv2.circle(picture, (480, 240), 90, (120, 120, 120), 6)
        cv2.rectangle(picture, (12, 12), (628, 468), (80, 80, 85), 4)

    section = Section(0.3, 0.5, 0.35, 0.5)
    slide = make_slide(tmp_path / "a.png", SMALL, tissue=[section], glass=(232, 228, 215))
    assert found(redrawn(slide, draw), SMALL.mpp)[1] == []


def test_without_a_scale_ink_is_found_but_has_no_area(tmp_path):
    slide = make_slide(tmp_path / "a.png", SMALL, ink=[Stroke()])
    findings, (flag,) = found(slide)
    assert dice(findings.masks["ink"], slide.ink) > 0.93
    assert "area_mm2" not in findings.measurements
    assert "mm²" not in flag.reason


def test_a_corrected_mask_replaces_the_found_one(tmp_path):
    slide = make_slide(tmp_path / "a.tiff", SMALL, ink=[Stroke(colour="black", thickness=5)])
    square = [[[200, 300], [300, 300], [300, 400], [200, 400], [200, 300]]]
    feature = {
        "type": "Feature",
        "geometry": {"type": "Polygon", "coordinates": square},
        "properties": {"classification": {"name": "ink"}},
    }
    collection = {"type": "FeatureCollection", "features": [feature]}
    (tmp_path / "a.ink.geojson").write_text(json.dumps(collection))
    findings, flags = found(slide)
    assert findings.measurements["area_mm2"] == pytest.approx(1.2**2, rel=0.04)
    assert not findings.masks["opaque"]
    assert "corrected mask" in flags[0].reason
    assert set(findings.files) == {"ink.xml", "ink.geojson"}


@pytest.mark.parametrize(
    ("name", "mpp"),
    [
        ("slides/cmu-1-small-region.svs", None),
        ("artefacts/margin-dye/green.png", 4),
        ("artefacts/margin-dye/blue.png", 4),
        ("artefacts/margin-dye/blue_black.png", 4),
        ("artefacts/coverslip/coverslip_edge_he.png", 25),
        ("artefacts/ihc/Rat-Kidney_PanCytokeratin.jpg", 8),
    ],
)
def test_real_margin_dye_coverslip_edges_and_dab_are_not_ink(real_data, name, mpp):
    assert not found(real_data / name, mpp)[0].masks["ink"]


def test_real_margin_dye_is_not_ink_when_the_scale_is_unknown(real_data):
    pictures = sorted((real_data / "artefacts").glob("margin-dye/*"))
    pictures += sorted((real_data / "artefacts").glob("tile-cleanup/margin_dye*"))
    assert [bool(found(path)[0].masks["ink"]) for path in pictures] == [False] * 7


def test_glass_seen_through_a_stroke_is_not_opaque(real_data, tmp_path):
    with open_slide(real_data / "slides/cmu-1-small-region.svs") as slide:
        picture = np.tile(slide.read(slide.box, 18), (3, 4, 1))
    line = np.array([[0, 170], [220, 225], [500, 210]])
    stroke = cv2.polylines(np.zeros(picture.shape[:2]), [line], False, 1, 48)
    inked = picture * np.array([0.24, 0.58, 0.43]) ** cv2.blur(stroke, (3, 3))[..., None]
    Image.fromarray(inked.astype(np.uint8)).save(tmp_path / "a.png")
    masks = found(tmp_path / "a.png", 7)[0].masks
    assert masks["ink"].share == pytest.approx(stroke.mean(), rel=0.15)
    assert masks["opaque"].share_of(masks["ink"]) < 0.01


@pytest.mark.parametrize(("colour", "recall"), [("black", 0.99), ("green", 0.99), ("red", 0.94)])
def test_real_pen_is_found_where_histoqc_marks_it(real_data, colour, recall):
    truth = Image.open(real_data / f"ink/histoqc/pen_{colour}_mask.png").convert("L")
    marked = np.array(truth) > 127
    findings, _ = found(real_data / f"ink/histoqc/pen_{colour}.png", 25)
    assert findings.masks["ink"].resized(marked.shape).pixels[marked].mean() >= recall
    assert colour in findings.parameters["colours"]


@pytest.mark.parametrize("shape", [(1, 1), (2, 700), (300, 400)])
@pytest.mark.parametrize("level", [0, 128, 255])
def test_flat_and_tiny_pictures_get_a_judgement(tmp_path, shape, level):
    Image.fromarray(np.full((*shape, 3), level, np.uint8)).save(tmp_path / "a.png")
    findings, _ = found(tmp_path / "a.png", 1)
    # A black field may be opaque ink. Anything else so flat is no mark.
    assert findings.measurements["share"] in ((0, 1) if level == 0 else (0,))


def test_black_that_flare_has_lifted_is_opaque_close_up(tmp_path):
    def cover(pixels, box):
        pixels[:, :330] = (44, 40, 34)
        return pixels

    field = make_slide(tmp_path / "a.png", width=512, height=512, mpp=0.5, retouch=cover)
    with examine(field, mpp=0.5, stages=["ink"]) as scan:
        assert scan.masks["opaque"].resized((512, 512)).pixels[:, :300].mean() > 0.95


@pytest.mark.parametrize("paint", [(22, 22, 25), (12, 92, 50)])
def test_tissue_that_runs_under_wide_opaque_ink_is_hidden_not_absent(tmp_path, paint):
    slide = make_slide(tmp_path / "a.png", SMALL, mpp=0.5, tissue=[Section(width=2, height=2)])
    path = redrawn(slide, lambda picture: cv2.circle(picture, (0, 0), 620, paint, -1))
    findings, (_, flag) = found(path, 0.5)
    hidden = (np.array(Image.open(path)) == paint).all(2).mean()
    assert findings.measurements["opaque_tissue_share"] == pytest.approx(hidden, abs=0.03)
    assert findings.measurements["tissue_share"] == pytest.approx(
        findings.measurements["share"], abs=0.01
    )
    assert flag.verdict == Verdict.REVIEW


def test_grainy_pen_on_bare_glass_is_opaque_and_no_tissue(tmp_path):
    rng, (y, x) = np.random.default_rng(0), np.mgrid[:256, :256]
    grain = cv2.GaussianBlur(rng.normal(size=(256, 256)), (0, 0), 2) * 2
    inside = 130 + 15 * np.sin(x / 20) - y
    thickness = (inside > 0) * (0.9 + inside.clip(0, 60) / 80) * np.exp(grain)
    picture = 250 * np.array([0.38, 0.35, 0.28]) ** thickness[..., None]
    Image.fromarray(cv2.blur(picture, (3, 3)).astype(np.uint8)).save(tmp_path / "a.png")
    with examine(tmp_path / "a.png", stages=["ink"], mpp=1) as scan:
        assert not scan.masks["tissue"]
        assert scan.masks["opaque"].resized(inside.shape).pixels[inside > 3].mean() > 0.97


def test_a_dark_mass_of_thick_tissue_and_blood_is_not_ink(tmp_path):
    mass = Section(0.1, 0.5, 1.3, 2, 3, (0.9, 1.3, 0.8), (0.45, 1.1, 0.8))
    slide = make_slide(tmp_path / "a.png", SMALL, mpp=1, tissue=[mass])
    assert not found(slide, 1)[0].masks["ink"]


def test_thin_blue_ink_over_much_of_a_field_is_never_passed_over(real_data, tmp_path):
    field = Image.open(real_data / "clean/histolab/medium-nuclei-score-level1-2.png").convert("RGB")
    y, x = np.mgrid[: field.height, : field.width] / field.height
    thickness = 0.15 / (1 + np.exp(25 * (0.75 - y - 0.7 * x)))
    inked = np.array(field) * np.array(PENS["blue"]) ** thickness[..., None]
    Image.fromarray(inked.astype(np.uint8)).save(tmp_path / "a.png")
    masks = found(tmp_path / "a.png", 0.25)[0].masks
    assert (masks["ink"] | masks["suspect"]).share > 0.2


def test_a_real_dark_red_mass_goes_to_review_unchanged(real_data):
    findings, (flag,) = found(real_data / "ink/tile-cleanup/tiles/red_16.jpeg", 1)
    assert (bool(findings.masks["ink"]), flag.verdict) == (False, Verdict.REVIEW)


@pytest.mark.parametrize(
    ("name", "mpp", "colour"),
    [("thumb-blue-brown-green.png", 40, "brown"), ("biopsy-blue-spot.jpg", 2, "blue")],
)
def test_real_brown_pen_and_a_dot_are_ink(real_data, name, mpp, colour):
    findings, _ = found(real_data / "ink/assorted" / name, mpp)
    assert findings.parameters["colours"][colour] > 0.3
    assert findings.measurements["suspect_tissue_share"] < 0.001


@pytest.mark.parametrize("is_pen", [True, False], ids=["round dot", "jagged grain"])
def test_a_grain_of_dirt_is_told_from_a_dot_of_pen(tmp_path, is_pen):
    def draw(picture):
        angles = np.linspace(0, 2 * np.pi, 40, endpoint=False)
        radii = 100 if is_pen else np.random.default_rng(1).uniform(70, 115, 40)
        outline = 200 + radii * np.array([np.cos(angles), np.sin(angles)])
        spot = cv2.fillPoly(np.zeros(picture.shape[:2], np.float32), [outline.T.astype(int)], 1)
        spot = cv2.GaussianBlur(spot, (0, 0), 4 if is_pen else 1.5)[..., None]
        picture[:] = picture * (1 - spot * ((0.8, 0.7, 0.3) if is_pen else 0.88))

    slide = make_slide(tmp_path / "a.png", width=2400, height=1920, mpp=2)
    assert bool(found(redrawn(slide, draw), mpp=2)[0].masks["ink"]) == is_pen
