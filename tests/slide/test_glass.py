"""Tiles of bare glass are copied into a normalized slide, and nothing else is."""

import numpy as np
import pytest
import tifffile

import stainqc
from stainqc import Box, open_slide
from stainqc.pipeline.correction import read_corrected
from stainqc.pipeline.render import stored_scan
from stainqc.testing import Section, make_slide
from support import formats

SIDE = 256
# Rows and columns of tiles on the glass.
CELL, CUT_CELL, FIBRE, DUST = (1, 9), (3, 9), (5, 9), (7, 9)
RGB = {"compressionargs": {"level": 80, "outcolorspace": "rgb"}, "subsampling": (1, 1)}


def at(tile, y, x, height, width):
    return Box(tile[1] * SIDE + x, tile[0] * SIDE + y, width, height).within(Box(0, 0, 0, 0))


@pytest.fixture(scope="module")
def pixels(tmp_path_factory):
    """Pale tissue, so that normalizing changes much, and a few small things to its right."""
    section = Section(0.2, 0.5, 0.3, 0.8, strength=0.4)
    path = tmp_path_factory.mktemp("glass") / "a.png"
    with open_slide(make_slide(path, width=4200, height=2100, mpp=0.5, tissue=[section])) as slide:
        pixels = slide.read(slide.box)
    nucleus = np.percentile(pixels[900:1200, 700:1000], 2, axis=(0, 1))
    pixels[at(CELL, 101, 102, 9, 9)] = nucleus
    pixels[at(CUT_CELL, 100, -7, 14, 14)] = nucleus
    pixels[at(FIBRE, 101, 0, 2, SIDE)] = nucleus
    pixels[at(DUST, 100, 100, 3, 3)] = 120
    return pixels


def normalized(source, out):
    """Which tiles were copied, the copy's pixels, and what correcting every pixel gives."""
    report = stainqc.run(source, out, stages=["normalize"])
    assert (report.corrected.state, report.verification.state) == ("written", "verified")
    folder = out / "slides" / report.slide.folder
    with open_slide(source) as slide, open_slide(folder / "corrected.tiff") as copy:
        levels = slide.source.facts.levels[0], copy.source.facts.levels[0]
        copied = {
            (tile.y // SIDE, tile.x // SIDE)
            for tile in slide.box.tiles(SIDE)
            if slide.source.stream(levels[0], tile) == copy.source.stream(levels[1], tile)
        }
        corrections = stored_scan(slide, folder, stainqc.Settings()).corrections
        wanted = read_corrected(slide, corrections, slide.box)
        small = copy.read(copy.box, 4).astype(int) - stainqc.resize(wanted, (525, 1050))
        assert np.abs(small).mean() < 2
        return copied, copy.read(copy.box).astype(int), wanted.astype(int)


@pytest.mark.parametrize("encoding", [{}, RGB], ids=["ycbcr", "rgb"])
def test_glass_is_copied_with_no_seam_and_no_cell_left_out(tmp_path, out, pixels, encoding):
    source = formats.write_tiff(
        tmp_path / "a.tiff", pixels, steps=(1, 4), mpp=(0.5, 0.5), **encoding
    )
    copied, copy, wanted = normalized(source, out)
    assert len(copied) > 70 and DUST in copied
    assert not copied & {CELL, CUT_CELL, (CUT_CELL[0], CUT_CELL[1] - 1), FIBRE, (4, 3)}
    cell = at(CELL, 103, 104, 5, 5)
    assert abs(wanted[cell].mean() - pixels[cell].mean()) > 20
    assert abs(wanted[cell].mean() - copy[cell].mean()) < 5
    errors = (copy - wanted)[:2048, :4096].reshape(8, SIDE, 16, SIDE, 3).mean((1, 3))
    assert np.abs(errors).max() < 0.75


@pytest.mark.parametrize(
    ("tint", "options"),
    [
        ((1, 0.98, 0.95), {}),
        ((0.93, 0.93, 0.93), {}),
        ((1, 1, 1), {"mpp": (2, 2)}),
    ],
    ids=["tinted", "dim", "too coarse to show a cell"],
)
def test_other_glass_is_corrected(tmp_path, out, pixels, tint, options):
    tinted = np.rint(pixels * np.float32(tint)).astype(np.uint8)
    options = {"mpp": (0.5, 0.5), "steps": (1, 4)} | RGB | options
    copied, copy, wanted = normalized(
        formats.write_tiff(tmp_path / "a.tiff", tinted, **options), out
    )
    assert not copied and np.abs(copy - wanted).mean() < 2


def test_a_colour_profile_is_applied_to_glass_and_tissue_alike(tmp_path, out, pixels):
    options = {"mpp": (0.5, 0.5), "steps": (1, 4), "iccprofile": formats.wide_gamut_profile()}
    _, copy, wanted = normalized(formats.write_tiff(tmp_path / "a.tiff", pixels, **options), out)
    assert np.abs((copy - wanted)[900:1200, 700:1000].mean((0, 1))).max() < 0.75
    # YCbCr in 8 bits cannot hold every flat colour more closely.
    assert np.abs((copy - wanted)[:, 3000:].mean((0, 1))).max() <= 1


def test_an_absent_tile_is_filled_and_a_corrupt_one_on_glass_is_found(tmp_path, out, pixels):
    source = formats.write_tiff(tmp_path / "a.tiff", pixels, steps=(1, 4), mpp=(0.5, 0.5))
    formats.drop_tiles(
        source, {30, *(17 * row + at for row in range(4, 8) for at in range(12, 16))}
    )
    normalized(source, out)
    with tifffile.TiffFile(out / "slides/a.tiff/corrected.tiff") as tiff:
        assert min(tiff.pages[0].databytecounts) > 0
    formats.overwrite_tile(source, 48, formats.garble)
    report = stainqc.run(source, out, stages=["normalize"])
    assert (report.verdict, report.corrected.state) == ("rescan", "failed")
