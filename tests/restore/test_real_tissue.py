"""Only what is there comes back: real cells, clot and stains, under real or generated ink."""

import cv2
import numpy as np
import pytest
from PIL import Image

from stainqc import Box, examine, geojson, open_slide
from stainqc.bitmaps import eroded, pieces_meeting
from stainqc.testing import PENS

HALF_WIDTH_UM = 250
CLOT = Box(2610, 3440, 800, 800)
CLOT_ON_GLASS = Box(4000, 3000, 1600, 800)
DENSE_PENS = {"scarlet": (0.92, 0.1, 0.1), "crimson": (0.8, 0.02, 0.02)}
SILVER = Box(3620, 1250, 800, 800)


def under_a_stroke(slide, box, pen, folder):
    """Clean, restored, each row's µm beyond the stroke's edge, and the scan with its masks."""
    with open_slide(slide) as source:
        clean, mpp = source.read(box), source.mpp
    beyond = np.abs(np.arange(box.height) - box.height / 2) * mpp - HALF_WIDTH_UM
    thickness = cv2.GaussianBlur(np.float32(beyond[:, None] < 0), (0, 0), 18 / mpp)
    inked = np.uint8(clean * np.float32((PENS | DENSE_PENS)[pen]) ** thickness[..., None] + 0.5)
    Image.fromarray(inked).save(folder / "inked.jpg", quality=90)
    with open_slide(folder / "inked.jpg", mpp) as marked:
        ink = marked.mask(np.tile(thickness > 0.3, box.width)[::4, ::4])
    (folder / "inked.ink.geojson").write_text(geojson({"ink": ink}))
    with examine(folder / "inked.jpg", stages=["restore"], mpp=mpp) as scan:
        restored = scan.read(scan.slide.box, corrected=True)
    return clean.astype(int), restored.astype(int), beyond, scan


@pytest.mark.parametrize("pen", ["blue", "black"])
def test_sparse_cells_come_back_on_clean_glass(real_data, tmp_path, pen):
    cytospin = real_data / "atlas/CSF-metastasis_MGG-1.svs"
    clean, restored, beyond, scan = under_a_stroke(
        cytospin, Box(2500, 3400, 2100, 1200), pen, tmp_path
    )
    clean, restored = clean[beyond < 0].mean(2), restored[beyond < 0].mean(2)
    cells, glass = clean < 170, cv2.erode(np.uint8(clean > 232), np.ones((31, 31))) > 0
    assert np.abs(restored - clean)[cells].mean() < 20
    assert (np.abs(restored - clean)[glass] > 8).mean() < 0.01
    assert scan.findings["restore"].parameters["stain_from"] == "slide"


def test_a_real_pen_on_glass_leaves_no_smear(real_data):
    with examine(real_data / "atlas/CSF-metastasis_MGG-1.svs", stages=["restore"]) as scan:
        ring = Box(4300, 150, 1200, 500)
        before, after = (scan.read(ring, corrected=one) for one in (False, True))
    under = after[before.max(2) < 150].astype(int)
    assert len(under) > 200_000
    assert (np.abs(under - np.median(under, axis=0)).max(1) > 8).mean() < 0.01
    assert np.median(under) > 230


def test_faint_streaks_beside_a_real_stroke_go_with_it(real_data):
    with examine(real_data / "atlas/CSF-metastasis_MGG-1.svs", stages=["restore"]) as scan:
        streaks = Box(2600, 6750, 1200, 400)
        before, after = (scan.read(streaks, corrected=one).astype(int) for one in (False, True))
    was_pink, pink = (one[..., 0] - one[..., 1] > 8 for one in (before, after))
    assert was_pink.mean() > 0.4
    assert pink.mean() < 0.01


def test_handwriting_on_a_thumbnail_leaves_no_ghost(real_data):
    with examine(real_data / "ink/mskcc/112.jpg", stages=["restore"], mpp=25) as scan:
        writing = Box(545, 570, 100, 110)
        before, after = (scan.read(writing, corrected=one) for one in (False, True))
    assert (np.abs(after[before.max(2) < 120] - np.median(after)).max(1) > 8).mean() < 0.01


def test_a_haemorrhage_that_the_mask_takes_in_stays_red(real_data):
    with examine(real_data / "ink/mskcc/112.jpg", stages=["restore"], mpp=25) as scan:
        beside = Box(500, 190, 55, 80)
        before, after = (scan.read(beside, corrected=one).astype(int) for one in (False, True))
    blood = before[..., 0] - before[..., 2] > 70
    assert blood.sum() > 300
    assert (after[..., 0] - after[..., 2])[blood].mean() > 60


def test_blots_that_leave_no_nuclei_are_opaque_and_stay_as_scanned(real_data):
    slide = real_data / "ink/tile-cleanup/slide_level2_green_blue.jpg"
    blot, thin = Box(4655, 3125, 25, 30), Box(4370, 3010, 40, 40)
    with examine(slide, stages=["restore"], mpp=4) as scan:
        assert np.array_equal(scan.read(blot, corrected=True), scan.read(blot))
        assert scan.masks["opaque"].touches(blot)
        assert scan.masks["ink"].touches(thin) and not scan.masks["opaque"].touches(thin)


@pytest.mark.parametrize("pen", ["blue", "black"])
def test_a_clot_beside_a_stroke_keeps_its_colour(real_data, tmp_path, pen):
    clean, restored, beyond, _ = under_a_stroke(
        real_data / "atlas/EAS4_HE.svs", CLOT, pen, tmp_path
    )
    clot = (clean[..., 0] - clean[..., 2] > 55) & ((beyond > 45) & (beyond < 100))[:, None]
    assert clot.sum() > 1000
    assert np.abs((restored - clean)[clot].mean(0)).max() < 6


@pytest.mark.parametrize("pen", PENS)
def test_a_clot_under_a_stroke_stays_red_or_is_marked(real_data, tmp_path, pen):
    clean, restored, beyond, scan = under_a_stroke(
        real_data / "atlas/EAS4_HE.svs", CLOT, pen, tmp_path
    )
    was, redness = (
        cv2.blur(np.float32(one[..., 0] - one[..., 2]), (9, 9)) for one in (clean, restored)
    )
    clot = (was > 50) & (beyond < 0)[:, None]
    marked = scan.masks["opaque"].resized(clean.shape).pixels
    assert clot.sum() > 5000
    assert ((redness < was / 2) & ~marked)[clot].mean() < 0.03
    assert marked[clot].mean() < 0.25


@pytest.mark.parametrize("pen", DENSE_PENS)
def test_a_clot_that_runs_under_dense_pen_is_not_erased(real_data, tmp_path, pen):
    clean, restored, beyond, _ = under_a_stroke(
        real_data / "atlas/EAS4_HE.svs", CLOT_ON_GLASS, pen, tmp_path
    )
    was, now = (cv2.blur(np.float32(one), (9, 9)).min(2) for one in (clean, restored))
    tissue = (was < 190) & (beyond < 100)[:, None]
    # A loose crumb that lies wholly under the stroke may still be lost.
    section = pieces_meeting(was < 222, (was < 190) & (beyond > 100)[:, None])
    glass = eroded(was > 232, 15) & (beyond < 0)[:, None]
    assert (tissue & section).sum() > 10_000
    assert (now > 222)[tissue & section].mean() < 0.001
    assert (np.abs(restored - clean).max(2) > 8)[glass].mean() < 0.01


def test_a_silver_stain_comes_back_in_its_own_colours(real_data, tmp_path):
    gms = real_data / "atlas/brain-mucormycosis_GMS.svs"
    clean, restored, beyond, _ = under_a_stroke(gms, SILVER, "blue", tmp_path)
    assert np.abs((restored - clean)[beyond < 0].mean((0, 1))).max() < 8
