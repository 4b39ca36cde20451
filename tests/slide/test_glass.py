"""Tiles of bare glass are copied or shifted into a normalized slide, and nothing else is."""

import cv2
import imagecodecs
import numpy as np
import pytest
import tifffile

import stainqc
from stainqc import Box, open_slide
from stainqc.pipeline.correction import read_corrected
from stainqc.pipeline.render import stored_scan
from stainqc.slide.jpeg import JpegStyle, decode_tile
from stainqc.slide.writing.glass import Glass
from stainqc.slide.writing.jpeg_shift import shifted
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
    ("tint", "encoding"), [((1, 0.98, 0.95), {}), ((0.93, 0.93, 0.93), RGB)], ids=["tinted", "dim"]
)
def test_other_glass_is_shifted_and_keeps_its_detail(tmp_path, out, pixels, tint, encoding):
    tinted = np.rint(pixels * np.float32(tint)).astype(np.uint8)
    source = formats.write_tiff(tmp_path / "a.tiff", tinted, steps=(1, 4), **encoding)
    copied, copy, wanted = normalized(source, out)
    errors = (copy - wanted)[:2048, :4096].reshape(8, SIDE, 16, SIDE, 3).mean((1, 3))
    assert not copied and np.abs(errors).max() <= 1.25
    cell, dust = at(CELL, 103, 104, 5, 5), at(DUST, 100, 100, 3, 3)
    assert abs(wanted[cell].mean() - copy[cell].mean()) < 5
    with open_slide(source) as slide:
        added = copy - slide.read(slide.box)
    # Correcting each pixel would have changed the speck far more than its glass.
    assert np.abs(added[dust] - added[at(DUST, 0, 0, SIDE, SIDE)].mean((0, 1))).max() < 1.5


@pytest.mark.parametrize(("spacing", "kept"), [(40, True), (4, False)], ids=["apart", "joined"])
def test_specks_are_dust_unless_they_join(spacing, kept):
    tile, style = np.full((SIDE, SIDE, 3), 245, np.uint8), JpegStyle()
    for speck in range(6):
        tile[100:104, speck * spacing : speck * spacing + 4] = 120
    glass = Glass(style, SIDE, lambda pixels: np.where(pixels < 200, pixels // 2, pixels), 4)
    stream = style.encode(tile)
    assert glass.kept([stream])[0] == [stream if kept else None]


def test_no_glass_is_copied_from_a_scan_too_coarse_to_show_a_cell(tmp_path, out, pixels):
    source = formats.write_tiff(tmp_path / "a.tiff", pixels, steps=(1, 4), mpp=2, **RGB)
    copied, copy, wanted = normalized(source, out)
    assert not copied and np.abs(copy - wanted).mean() < 2


@pytest.mark.parametrize("seed", range(4))
def test_a_shifted_tile_is_exact_or_else_fails_to_decode(seed):
    random, outcomes = np.random.default_rng(seed), []
    for _ in range(100):
        rgb, quality = random.random() < 0.5, int(random.integers(30, 101))
        subsampling = (1, 1) if rgb else [(1, 1), (2, 1), (2, 2)][random.integers(3)]
        noise = random.normal(128, random.choice([1, 12]), (48, 48, 3))
        tile = JpegStyle(quality, rgb, subsampling).encode(noise.astype(np.uint8))
        levels = random.uniform(-20, 20, 3)
        try:
            new = shifted(tile, tuple(levels))
            decode_tile(new, 48, 48, rgb=rgb)
        except ValueError:
            continue
        space = "rgb" if rgb else "ycbcr"
        after, before = (imagecodecs.jpeg8_decode(one, outcolorspace=space) for one in (new, tile))
        added = after.astype(int) - before
        assert np.ptp(added, axis=(0, 1)).max() <= 1
        outcomes.append(np.abs(added.mean((0, 1)) - levels).max())
    # The coarsest step of a block's mean is 3.5 levels.
    assert len(outcomes) > 80 and max(outcomes) < 2


def test_a_tile_with_restart_markers_or_several_scans_is_not_shifted():
    for option in cv2.IMWRITE_JPEG_RST_INTERVAL, cv2.IMWRITE_JPEG_PROGRESSIVE:
        tile = cv2.imencode(".jpg", formats.picture(64, 64), [option, 1])[1].tobytes()
        assert shifted(tile, (5, 0, 0)) is None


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
