import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image

from benchmarks.quality.focus_optics import write_scan
from stainqc import Verdict, examine
from stainqc.testing import Scene, Section, Stroke, dice, make_slide, ring
from stainqc.testing.scene import DAB
from stainqc_plugins.inspection.tissue.stage import Tissue

SMALL = Scene(width=640, height=480, mpp=12)


def found(path, mpp=None, **settings):
    with examine(path, stages=["tissue"], mpp=mpp, stage={"tissue": settings}) as scan:
        findings = scan.findings["tissue"]
    flags = list(Tissue(Tissue.Settings(**settings)).judge(findings))
    return findings.masks["tissue"], findings.measurements, flags


def saved(picture, folder):
    Image.fromarray(picture).save(folder / "picture.png", compress_level=1)
    return folder / "picture.png"


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"tissue": [Section(strength=0.18)]},
        {"glass": (226, 222, 210)},
        {"ink": [Stroke(ring(radius=0.4), "black", thickness=1.5)]},
        {"ink": [Stroke(colour="red", width_um=700)]},
        {"ink": [Stroke(colour="black", thickness=5)]},
    ],
    ids=["ordinary", "faint", "tinted glass", "ringed by pen", "red pen", "opaque pen"],
)
def test_a_section_is_outlined_and_raises_no_flag(tmp_path, changes):
    slide = make_slide(tmp_path / "a.tiff", SMALL, **changes)
    tissue, measured, flags = found(slide)
    assert dice(tissue, slide.tissue) > 0.98
    assert measured["area_mm2"] == pytest.approx(slide.tissue.area_mm2, rel=0.04)
    assert flags == []


def test_ink_on_glass_is_not_tissue_and_tissue_under_ink_is(tmp_path):
    strokes = [Stroke([(0.05, 0.06), (0.95, 0.06)], "red"), Stroke([(0, 0.5), (1, 0.5)], "green")]
    slide = make_slide(tmp_path / "a.tiff", SMALL, ink=strokes)
    tissue, _, _ = found(slide)
    assert tissue.share_of(slide.ink - slide.tissue) < 0.03
    assert tissue.share_of(slide.ink & slide.tissue) > 0.97


def test_the_negative_half_of_an_ihc_section_is_tissue_too(tmp_path):
    halves = [
        Section(x=0.68, width=0.45, strength=0.25, counterstain=(0.25, 0.22, 0.1)),
        Section(x=0.32, width=0.45, strength=1.6, nuclear_dye=DAB, counterstain=DAB),
    ]
    slide = make_slide(tmp_path / "a.tiff", SMALL, tissue=halves)
    assert dice(found(slide)[0], slide.tissue) > 0.98


@pytest.mark.parametrize("mpp", [0.5, 16, None])
@pytest.mark.parametrize("content", ["white", "black", "noise"])
def test_an_empty_scan_needs_a_rescan(tmp_path, content, mpp):
    noise = np.random.default_rng(0).integers(0, 256, (600, 800, 3), np.uint8)
    picture = {"white": np.full_like(noise, 255), "black": np.zeros_like(noise), "noise": noise}
    _, measured, (flag,) = found(saved(picture[content], tmp_path), mpp)
    assert measured["share"] == 0
    assert (flag.verdict, flag.reason[:19]) == (Verdict.RESCAN, "No tissue was found")


@pytest.mark.parametrize(("size", "verdicts"), [(0.17, [Verdict.RESCAN]), (0.35, [])])
def test_a_speck_in_a_close_field_is_not_enough_tissue(tmp_path, size, verdicts):
    speck = Section(width=size, height=size)
    tissue, _, flags = found(make_slide(tmp_path / "a.tiff", SMALL, mpp=0.5, tissue=[speck]))
    assert tissue.share > 0.015
    assert [flag.verdict for flag in flags] == verdicts


@pytest.mark.parametrize(
    ("name", "mpp"),
    [
        ("artefacts/glass/blank_glass_2.png", 1),
        ("ink/rescans-mayo/p4_clean.png", 0.3),
        ("ink/histoqc/pen_black.png", 25),
        ("ink/tile-cleanup/tiles/black_7.jpeg", 1),
    ],
)
def test_real_debris_and_pen_on_glass_need_a_rescan(real_data, name, mpp):
    assert [flag.verdict for flag in found(real_data / name, mpp)[2]] == [Verdict.RESCAN]


@pytest.mark.parametrize("shape", [(1, 1), (2, 700), (50, 50)])
def test_tiny_pictures_are_measured(tmp_path, shape):
    _, measured, _ = found(saved(np.full((*shape, 3), 245, np.uint8), tmp_path), 1)
    assert measured["area_mm2"] == 0


@pytest.mark.parametrize("mpp", [6, 16])
def test_small_fragments_are_kept_at_any_scale(tmp_path, mpp):
    sizes_mm = (0.3, 0.45, 0.7, 1.0)
    fragments = [
        Section(0.2 * (index + 1), 0.5, size / 9.6, size / 4.8)
        for index, size in enumerate(sizes_mm)
    ]
    scene = Scene(9600 // mpp, 4800 // mpp, mpp, fragments)
    slide = make_slide(tmp_path / "a.tiff", scene)
    tissue, measured, flags = found(slide)
    assert len(tissue.regions()) == 4
    assert dice(tissue, slide.tissue) > 0.975
    assert (measured["discarded_mm2"], flags) == (0, [])

    tissue, measured, _ = found(slide, debris_mm2=0.1)
    assert len(tissue.regions()) == 3
    assert measured["discarded_mm2"] == pytest.approx(np.pi * 0.15**2, rel=0.25)


def test_a_grey_ring_and_a_border_line_on_tinted_glass_are_not_tissue(tmp_path):
    slide = make_slide(
        tmp_path / "a.png", SMALL, tissue=[Section(0.3, 0.5, 0.35, 0.5)], glass=(232, 228, 215)
    )
    picture = np.array(Image.open(slide.path))
    cv2.circle(picture, (480, 240), 90, (120, 120, 120), 6)
    cv2.rectangle(picture, (12, 12), (628, 468), (80, 80, 85), 4)
    assert dice(found(saved(picture, tmp_path), SMALL.mpp)[0], slide.tissue) > 0.98


def test_the_area_of_fat_is_the_same_at_two_scales(tmp_path):
    seeds = np.random.default_rng(0).random((2000, 2000)) > (2 / 70) ** 2
    _, cells = cv2.distanceTransformWithLabels(seeds.view(np.uint8), cv2.DIST_L2, 3)
    walls = (cells != np.roll(cells, 2, 0)) | (cells != np.roll(cells, 2, 1))
    disc = cv2.circle(np.zeros(walls.shape, np.uint8), (1000, 1000), 750, 1, cv2.FILLED) > 0
    picture = np.where((walls & disc)[..., None], np.uint8([220, 150, 195]), np.uint8(244))
    for mpp in (4, 16):
        shrunk = cv2.resize(picture, None, fx=2 / mpp, fy=2 / mpp, interpolation=cv2.INTER_AREA)
        _, measured, _ = found(saved(shrunk, tmp_path), mpp)
        assert measured["area_mm2"] == pytest.approx(np.pi * 1.5**2, rel=0.05)


def test_narrow_lumens_are_tissue_and_wide_ones_are_not(tmp_path):
    slide = make_slide(tmp_path / "a.png", SMALL, mpp=5)
    picture = np.array(Image.open(slide.path))
    cv2.circle(picture, (250, 240), 7, SMALL.glass, cv2.FILLED)
    cv2.circle(picture, (390, 240), 25, SMALL.glass, cv2.FILLED)
    tissue = found(saved(picture, tmp_path), 5)[0].resized(picture.shape).pixels
    assert tissue[235:245, 245:255].all()
    assert not tissue[228:252, 378:402].any()


def test_tissue_cut_off_by_the_edge_goes_to_review(tmp_path):
    slide = make_slide(tmp_path / "a.tiff", SMALL, tissue=[Section(x=0.95, height=0.6)])
    _, measured, (flag,) = found(slide)
    cut_mm = slide.tissue.pixels[:, -1].mean() * SMALL.height * SMALL.mpp / 1000
    assert measured["cut_off_mm"] == pytest.approx(cut_mm, rel=0.05)
    assert flag.verdict == Verdict.REVIEW
    assert "cut off" in flag.reason
    assert flag.region.place == "right"
    assert found(slide, max_cut_off_mm=5)[2] == []


@pytest.mark.parametrize("section", [Section(width=2, height=2), Section(x=1, height=2)])
def test_a_field_of_view_is_not_held_for_reaching_the_edge(tmp_path, section):
    slide = make_slide(tmp_path / "a.tiff", SMALL, mpp=1, tissue=[section])
    tissue, _, flags = found(slide)
    assert dice(tissue, slide.tissue) > 0.98
    assert flags == []


def test_a_scan_cut_off_on_four_sides_is_held_like_one_cut_off_on_one(tmp_path):
    slide = make_slide(tmp_path / "a.tiff", SMALL, tissue=[Section(width=2, height=2)])
    tissue, _, (flag,) = found(slide)
    assert dice(tissue, slide.tissue) > 0.98
    assert flag.verdict == Verdict.REVIEW
    assert "on all four sides" in flag.reason


def test_a_section_that_only_grazes_the_frame_is_whole(tmp_path):
    slide = make_slide(tmp_path / "a.png", SMALL)
    widths = slide.tissue.resized((480, 640)).pixels.sum(1)
    top = np.argmax(widths * SMALL.mpp > 900)
    tissue, _, flags = found(saved(np.array(Image.open(slide.path))[top:], tmp_path), SMALL.mpp)
    assert tissue.pixels[0].sum() * SMALL.mpp > 750
    assert flags == []


@pytest.mark.parametrize("fill", [255, 244])
@pytest.mark.parametrize(
    ("blank", "place"),
    [
        (np.s_[:, 1450:], "right"),
        (np.s_[:, :600], "left"),
        (np.s_[:470], "top"),
        (np.s_[1100:], "bottom"),
    ],
)
def test_tissue_that_stops_at_a_scanners_fill_is_cut_off(tmp_path, blank, place, fill):
    slide = make_slide(tmp_path / "a.png", width=2048, height=1536, mpp=2)
    picture = np.array(Image.open(slide.path))
    picture[blank] = fill
    _, measured, (flag,) = found(write_scan(tmp_path / "a.svs", picture, 2))
    assert 1.5 < measured["cut_off_mm"] < 3.3
    assert (flag.verdict, flag.region.place) == (Verdict.REVIEW, place)


def test_without_a_scale_there_is_a_mask_but_no_area(tmp_path):
    slide = make_slide(tmp_path / "a.png", SMALL)
    tissue, measured, _ = found(slide)
    assert dice(tissue, slide.tissue) > 0.98
    assert "area_mm2" not in measured


def test_unscanned_tiles_are_neither_tissue_nor_ink(tmp_path):
    slide = make_slide(tmp_path / "a.png", SMALL, height=512, tissue=[Section(width=2, height=2)])
    picture = np.array(Image.open(slide.path))
    tiles = (
        None if x >= 384 and y >= 256 else picture[y : y + 128, x : x + 128]
        for y in range(0, 512, 128)
        for x in range(0, 640, 128)
    )
    path = tmp_path / "sparse.tiff"
    tifffile.imwrite(
        path, tiles, shape=picture.shape, dtype="uint8", tile=(128, 128), compression="jpeg"
    )
    with examine(path, stages=["ink"], mpp=SMALL.mpp) as scan:
        assert scan.masks["tissue"].share == pytest.approx(0.8, abs=0.01)
        assert not scan.masks["ink"] | scan.masks["suspect"]


@pytest.mark.parametrize(
    ("name", "least", "most"),
    [
        ("1065626.svs", 0.004, 0.015),
        ("cmu-1-small-region.svs", 0.3, 0.45),
        ("CropBreastSlide.tiff", 0.97, 1),
    ],
)
def test_real_slides_have_about_as_much_tissue_as_one_sees(real_data, name, least, most):
    _, measured, flags = found(real_data / "slides" / name, 0.5)
    assert least <= measured["share"] <= most
    assert {flag.verdict for flag in flags} <= {Verdict.PASS}
