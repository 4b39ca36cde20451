import numpy as np
import pytest
import tifffile

from stainqc import Box, Mask, Verdict
from stainqc.testing import dice, make_slide

HOLE = Box(1024, 768, 512, 256)


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return make_slide(tmp_path_factory.mktemp("tiles") / "a.tiff", width=3072, height=2304, mpp=2)


def without(slide, path, absent):
    """A copy in which these full-resolution tiles have no offset and no bytes."""
    path.write_bytes(slide.path.read_bytes())
    keep = [not absent(tile) for tile in slide.tissue.slide.tiles(256)]
    keep[0] = keep[-1] = True  # so that the scanned bounds stay the whole image
    with tifffile.TiffFile(path, mode="r+") as tiff:
        for tag in (tiff.pages.first.tags[name] for name in ("TileOffsets", "TileByteCounts")):
            tag.overwrite((np.array(tag.value) * keep).tolist())
    return path


def as_mask(box, slide):
    inside = np.zeros(slide.shape, bool)
    inside[box.within(slide)] = True
    return Mask.of(inside[::8, ::8], slide, 2)


def test_skipped_glass_is_no_fault(whole, tmp_path, check):
    findings, flags = check(
        without(whole, tmp_path / "a.tiff", lambda t: not whole.tissue.touches(t))
    )
    assert not findings.masks["missing"]
    assert flags == []


@pytest.mark.parametrize("hole", [HOLE, Box(1280, 0, 256, 2304)], ids=["enclosed", "whole lane"])
def test_holes_in_tissue_are_told_from_skipped_glass(whole, tmp_path, check, hole):
    path = without(whole, tmp_path / "a.tiff", lambda t: t & hole or not whole.tissue.touches(t))
    findings, (flag,) = check(path)
    truth = as_mask(hole, whole.tissue.slide) & whole.tissue
    assert dice(findings.masks["missing"], truth) > 0.85
    assert findings.masks["usable"].share_of(truth) < 0.02
    assert flag.verdict == Verdict.RESCAN
    assert flag.reason.startswith("Tiles are missing under")


@pytest.mark.parametrize("level", [255, 0])
def test_tiles_filled_with_one_colour_are_missing_too(section, check, level):
    pixels = section.copy()
    pixels[200:232, 300:364] = level
    findings, flags = check(pixels)
    assert findings.measurements["missing_mm2"] == pytest.approx(0.32 * 0.64, rel=0.1)
    assert flags[0].verdict == Verdict.RESCAN


def test_a_scan_that_ends_in_black_halfway_needs_a_rescan(section, check):
    pixels = section.copy()
    pixels[len(pixels) // 2 :] = 0
    _, flags = check(pixels)
    assert flags[0].verdict == Verdict.RESCAN
    assert flags[0].reason.startswith("Tiles are missing")
