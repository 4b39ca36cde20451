"""What the default restorer guarantees whatever its weights, with masks given to it."""

from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from stainqc import Box, Scan, open_slide
from stainqc.testing import Scene, Section, Stroke, make_slide
from stainqc_plugins.restore.evaluation.nuclei import Nuclei
from stainqc_plugins.restore.stage import Restore

# Two tiles of the field by two, with sides that no spacing divides.
SCENE = Scene(width=1301, height=803, mpp=2.0, ink=[Stroke(((0, 0.5), (1, 0.7)))])


def scan_with(slide, **masks):
    scan = Scan(slide)
    nothing = scan.mask(np.zeros((1, 1), bool))
    scan.masks.update({"opaque": nothing, "suspect": nothing, "tissue": ~nothing} | masks)
    stage = Restore()
    scan.add(stage, stage.measure(scan))
    return scan


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    return make_slide(tmp_path_factory.mktemp("field") / "inked.tiff", SCENE)


@pytest.fixture(scope="module")
def slide(made):
    with open_slide(made) as opened:
        yield opened


@pytest.fixture(scope="module")
def scan(made, slide):
    return scan_with(slide, ink=made.ink, tissue=made.tissue)


@pytest.fixture(scope="module")
def whole(made, slide):
    return scan_with(slide, ink=made.ink, tissue=made.tissue).read(slide.box, corrected=True)


@given(st.integers(0, 1300), st.integers(0, 802), st.integers(1, 400), st.integers(1, 400))
def test_any_box_gives_the_pixels_of_the_whole(scan, whole, x, y, width, height):
    box = Box(x, y, width, height) & scan.slide.box
    assert np.array_equal(scan.read(box, corrected=True), whole[box.within(scan.slide.box)])


def test_threads_that_share_tiles_give_the_same_pixels(made, slide, whole):
    scan = scan_with(slide, ink=made.ink, tissue=made.tissue)
    [correction] = scan.corrections
    boxes = [box & slide.box for box in slide.box.tiles(200)]
    with ThreadPoolExecutor(4) as pool:
        parts = pool.map(lambda box: correction.apply(slide.read(box), box), boxes)
    for box, part in zip(boxes, parts, strict=True):
        assert np.array_equal(part, whole[box.within(slide.box)])


def test_no_seam_shows_where_tiles_of_the_field_meet(tmp_path, made, whole):
    with open_slide(make_slide(tmp_path / "clean.tiff", SCENE, ink=())) as twin:
        error = (whole.astype(float) - twin.read(twin.box)).mean(2)
    under = made.ink.resized(whole.shape).pixels
    by_column = (error * under).sum(0) / under.sum(0)
    steps = np.abs(np.convolve(by_column, [1] * 4 + [-1] * 4, "valid")) / 4
    assert steps.max() < 4


def test_suspect_marks_are_left_as_scanned(made, slide):
    right = np.zeros(made.ink.shape, bool)
    right[:, right.shape[1] // 2 :] = True
    suspect = made.ink & slide.mask(right)
    result = scan_with(slide, ink=made.ink - suspect, suspect=suspect).read(
        slide.box, corrected=True
    )
    changed = (result != slide.read(slide.box)).any(2)
    assert not changed[suspect.resized(result.shape).pixels].any()
    assert changed[(made.ink - suspect).resized(result.shape).pixels].mean() > 0.95


def test_opaque_ink_off_the_tissue_becomes_glass(made, slide):
    scan = scan_with(slide, ink=made.ink, opaque=made.ink, tissue=made.tissue)
    result = scan.read(slide.box, corrected=True)
    wiped = result[(made.ink.grown(-10) - made.tissue.grown(30)).resized(result.shape).pixels]
    assert len(wiped) > 1000
    assert np.abs(wiped - np.array(SCENE.glass)).max() <= 2


@pytest.mark.parametrize("marked_opaque", [True, False])
def test_black_that_lets_no_light_through_gains_no_tissue_and_no_nuclei(tmp_path, marked_opaque):
    scene = Scene(width=512, height=512, mpp=0.5, tissue=[Section(width=3, height=3)])
    twin = np.array(Image.open(make_slide(tmp_path / "twin.png", scene).path))
    depth = np.add.outer(np.arange(512), np.arange(512)) - 450
    thickness = 3 + 3 * np.tanh(depth / 80)
    inked = np.uint8(twin * 0.33 ** thickness[..., None])
    Image.fromarray(inked).save(tmp_path / "inked.png")
    with open_slide(tmp_path / "inked.png", scene.mpp) as black:
        ink, opaque = black.mask(thickness > 0.3), black.mask((thickness > 2.5) & marked_opaque)
        result = scan_with(black, ink=ink, opaque=opaque).read(black.box, corrected=True)
    assert np.array_equal(result[thickness > 4], inked[thickness > 4])
    found, real = (Nuclei.find(pixels, scene.mpp) for pixels in (result, twin))
    assert not found.absent_from(real).any()


def test_wiped_ink_takes_the_colour_of_the_little_glass_that_a_field_shows(tmp_path):
    field = np.full((256, 256, 3), 20, np.uint8)
    field[:, :40] = glass = (254, 253, 240)
    Image.fromarray(field).save(tmp_path / "black.png")
    with open_slide(tmp_path / "black.png", 0.5) as black:
        ink, nothing = black.mask(field[..., 0] < 100), black.mask(np.zeros((1, 1), bool))
        scan = scan_with(black, ink=ink, opaque=ink, tissue=nothing)
        assert np.abs(scan.read(black.box, corrected=True)[:, 60:] - np.array(glass)).max() <= 1


def test_grainy_pen_on_glass_does_not_become_tissue(tmp_path):
    grain = cv2.GaussianBlur(np.random.default_rng(0).normal(size=(256, 256)), (0, 0), 2)
    passed = 0.33 ** np.exp(0.25 * grain / grain.std())
    Image.fromarray(np.uint8(243 * passed)).convert("RGB").save(tmp_path / "grainy.png")
    with open_slide(tmp_path / "grainy.png", 1.0) as grainy:
        everywhere = grainy.mask(np.ones((1, 1), bool))
        scan = scan_with(grainy, ink=everywhere, tissue=~everywhere)
        assert scan.read(grainy.box, corrected=True).min() > 225


@pytest.mark.parametrize("grown_um", [-40, 150])
def test_a_mask_too_tight_or_too_loose_gives_much_the_same(made, slide, whole, grown_um):
    scan = scan_with(slide, ink=made.ink.grown(grown_um / SCENE.mpp), tissue=made.tissue)
    difference = cv2.absdiff(scan.read(slide.box, corrected=True), whole)
    assert difference[made.ink.grown(100).resized(whole.shape).pixels].mean() < 3


def test_featureless_ink_gains_no_fine_detail(tmp_path):
    Image.new("RGB", (256, 256), (30, 50, 150)).save(tmp_path / "flat.png")
    with open_slide(tmp_path / "flat.png", 0.25) as flat:
        result = scan_with(flat, ink=flat.mask(np.ones((1, 1), bool))).read(
            flat.box, corrected=True
        )
    assert result.min() > 100
    assert np.abs(result - cv2.GaussianBlur(np.float32(result), (0, 0), 4)).max() < 2


@pytest.mark.parametrize("mpp", [0.1, 4.0, 60.0])
@pytest.mark.parametrize("size", [(1, 1), (50, 50), (3, 700), (777, 5)])
def test_tiny_and_thin_images_lose_their_ink(tmp_path, size, mpp):
    Image.new("RGB", size, (60, 110, 200)).save(tmp_path / "blue.png")
    with open_slide(tmp_path / "blue.png", mpp) as blue:
        result = scan_with(blue, ink=blue.mask(np.ones((1, 1), bool))).read(
            blue.box, corrected=True
        )
    assert result.shape == (*size[::-1], 3)
    assert result[..., 0].min() > 150
