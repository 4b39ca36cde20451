"""The restore stage, through the masks that the ink stage finds."""

import cv2
import numpy as np
import pytest
from PIL import Image
from skimage.color import deltaE_ciede2000, rgb2lab

from stainqc import examine, open_slide
from stainqc.testing import PENS, Scene, Section, Stroke, make_slide
from stainqc.testing.scene import DAB

SCENE = Scene(width=1200, height=900, mpp=3.0)


def delta_e(first, second, where):
    return deltaE_ciede2000(rgb2lab(first[where][::7]), rgb2lab(second[where][::7])).mean()


def zoomed_out(pixels):
    """Without the noise of JPEG, which differs between twins."""
    return cv2.blur(pixels, (9, 9))


def pixels_of(path):
    with open_slide(path) as slide:
        return slide.read(slide.box)


def restored(path, mpp=None, **settings):
    with examine(path, stages=["restore"], mpp=mpp, stage={"restore": settings}) as scan:
        return scan.read(scan.slide.box, corrected=True), scan


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return make_slide(tmp_path_factory.mktemp("clean") / "clean.tiff", SCENE)


RARER_PENS = {"brown": (0.72, 0.55, 0.38), "orange": (0.97, 0.55, 0.15), "purple": (0.5, 0.25, 0.7)}


@pytest.mark.parametrize("pen", [*PENS, *RARER_PENS])
def test_each_pen_is_removed_and_nothing_else_changes(tmp_path, clean, pen):
    inked = make_slide(
        tmp_path / "inked.tiff", SCENE, ink=[Stroke(colour=RARER_PENS.get(pen, pen))]
    )
    result, _ = restored(inked)
    twin, scanned = pixels_of(clean), pixels_of(inked)
    ink, tissue = (mask.resized(twin.shape).pixels for mask in (inked.ink, inked.tissue))
    near = inked.ink.grown(200 / SCENE.mpp).resized(twin.shape).pixels

    assert delta_e(scanned, twin, ink) > 15
    assert delta_e(result, twin, ink) < 4
    # Purple has the tissue's own hue, so its thickness is the hardest to tell.
    cast = delta_e(zoomed_out(result), zoomed_out(twin), ink & tissue)
    assert cast < (3.5 if pen == "purple" else 3)
    assert delta_e(result, twin, near & ~ink) < 2, "a halo is left"
    assert np.array_equal(result[~near], scanned[~near])


def test_ink_on_glass_leaves_plain_glass(tmp_path):
    scene = Scene(width=800, height=600, mpp=4.0, tissue=(), glass=(232, 229, 236))
    inked = make_slide(tmp_path / "glass.tiff", scene, ink=[Stroke(thickness=1.5)])
    result, _ = restored(inked)
    under = result[inked.ink.resized(result.shape).pixels]
    assert np.abs(under.mean(0) - scene.glass).max() < 2
    assert under.std(0).max() < 2


def test_a_dab_section_keeps_its_own_colours(tmp_path):
    tissue = [Section(counterstain=DAB)]
    twin = pixels_of(make_slide(tmp_path / "clean.tiff", SCENE, tissue=tissue))
    inked = make_slide(tmp_path / "inked.tiff", SCENE, tissue=tissue, ink=[Stroke()])
    under = (inked.ink & inked.tissue).resized(twin.shape).pixels
    assert delta_e(zoomed_out(restored(inked)[0]), zoomed_out(twin), under) < 3


def test_a_thumbnail_is_restored(tmp_path):
    scene = Scene(width=600, height=450, mpp=30.0)
    twin = pixels_of(make_slide(tmp_path / "clean.png", scene))
    inked = make_slide(tmp_path / "inked.png", scene, ink=[Stroke(colour="green")])
    result, _ = restored(inked, scene.mpp)
    assert delta_e(result, twin, inked.ink.grown(2).resized(twin.shape).pixels) < 4


def test_a_scan_of_unknown_scale_is_restored(tmp_path, clean):
    inked = make_slide(tmp_path / "inked.png", SCENE, ink=[Stroke()])
    twin = pixels_of(clean)
    assert delta_e(restored(inked)[0], twin, inked.ink.resized(twin.shape).pixels) < 5


def test_no_tissue_is_painted_under_opaque_ink(tmp_path):
    inked = make_slide(tmp_path / "inked.tiff", SCENE, ink=[Stroke(colour="black", thickness=5)])
    result, _ = restored(inked)
    core = inked.ink.grown(-80 / SCENE.mpp) & inked.tissue.grown(-300 / SCENE.mpp)
    hidden = core.resized(result.shape).pixels
    assert hidden.sum() > 10_000
    assert np.array_equal(result[hidden], pixels_of(inked)[hidden])


def test_a_slide_without_ink_gets_no_correction(clean):
    with examine(clean, stages=["restore"]) as scan:
        assert scan.corrections == []


def test_a_reference_lends_its_colours_to_a_field_wholly_under_ink(tmp_path):
    violet = Section(width=3, height=3, counterstain=(0.42, 0.8, 0.3))
    scene = Scene(width=256, height=256, mpp=0.5, tissue=[violet])
    twin = pixels_of(make_slide(tmp_path / "twin.png", scene))
    other = make_slide(tmp_path / "other.png", scene, seed=1)
    inked = tmp_path / "inked.png"
    Image.fromarray(np.uint8(twin * np.array(PENS["green"]))).save(inked)

    alone, scan = restored(inked, scene.mpp)
    assert scan.findings["restore"].parameters["stain_from"] == "guess"
    guided, scan = restored(inked, scene.mpp, reference=other.path)
    assert scan.findings["restore"].parameters["stain_from"] == "reference"
    everywhere = np.ones(twin.shape[:2], bool)
    assert delta_e(guided, twin, everywhere) < min(delta_e(alone, twin, everywhere), 5)
