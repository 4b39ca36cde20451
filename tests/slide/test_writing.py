import json
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import openslide
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import stainqc
from stainqc import Box, Correction, open_slide, resize
from stainqc.pipeline.correction import read_corrected
from stainqc.pipeline.judge import judge_slide
from stainqc.slide.writing.pyramid import Pyramid
from stainqc.testing import make_slide
from support import formats
from support.formats import picture, write_tiff

pytestmark = pytest.mark.usefixtures("probe")
LUMA = (0.3, 0.59, 0.11)


def corrected(path, out, **settings):
    report = stainqc.run(path, out, **settings)
    assert report.corrected.state == "written", report.corrected.cause
    return out / "slides" / report.slide.folder / "corrected.tiff"


def levels_of(path):
    with openslide.OpenSlide(path) as slide:
        return [
            np.asarray(slide.read_region((0, 0), level, size)).astype(int)
            for level, size in enumerate(slide.level_dimensions)
        ]


def darkened(pixels):
    expected = pixels[..., :3].astype(np.uint8)
    expected[: pixels.shape[0] // 2, : pixels.shape[1] // 2] //= 2
    return expected


@pytest.mark.parametrize(
    "source",
    [
        {"steps": (1, 4, 16)},
        {"steps": (1, 2, 4, 8)},
        {"steps": (1, 16)},
        {"steps": (1,)},
        {"steps": (1, 3.3)},
        {"steps": (1, 4), "tile": (240, 240)},
        {"steps": (1, 4), "tile": (128, 256)},
        {"steps": (1, 4), "compression": "zlib"},
    ],
)
def test_every_level_shows_the_correction(tmp_path, out, source):
    pixels = picture(4203, 1301)
    levels = levels_of(corrected(write_tiff(tmp_path / "a.tiff", pixels, **source), out))
    assert [level.shape[1] for level in levels] == [4203, 1050, 262]
    for level in levels:
        assert (level[..., 3] == 255).all()
        difference = np.abs((level[..., :3] - resize(darkened(pixels), level.shape[:2])) @ LUMA)
        assert difference.mean() < 3 and np.percentile(difference, 99) < 25


@pytest.mark.parametrize("quality", [75, 89, 90, 95])
@pytest.mark.parametrize("space", ["rgb", "ycbcr"])
def test_colours_read_back_in_two_readers(tmp_path, out, quality, space):
    patches = np.array([[(250, 250, 250), (200, 60, 60)], [(60, 200, 60), (60, 60, 200)]], np.uint8)
    pixels = patches.repeat(320, 0).repeat(320, 1)
    encoding = {"compressionargs": {"level": quality, "outcolorspace": space}}
    source = write_tiff(
        tmp_path / "a.tiff", pixels, subsampling=(1, 1) if space == "rgb" else (2, 2), **encoding
    )
    path = corrected(source, out)
    with Image.open(path) as through_libtiff:
        readings = [
            levels_of(path)[0][..., :3],
            tifffile.imread(path),
            np.asarray(through_libtiff.convert("RGB")),
        ]
    for reading in readings:
        assert (
            np.abs(
                reading[160::320, 160::320] - darkened(pixels)[160::320, 160::320].astype(int)
            ).max()
            <= 3
        )


def test_rgb_tiles_that_all_change_keep_their_size_and_quality(tmp_path, out):
    with open_slide(make_slide(tmp_path / "made.png", width=512, height=512)) as made:
        pixels = made.read(made.box)
    encoding = {"compressionargs": {"level": 70, "outcolorspace": "rgb"}, "subsampling": (1, 1)}
    source = write_tiff(tmp_path / "a.tiff", pixels, tile=(512, 512), **encoding)
    copy = corrected(source, out)
    with tifffile.TiffFile(copy) as tiff:
        assert tiff.pages[0].photometric == tifffile.PHOTOMETRIC.YCBCR
    assert copy.stat().st_size < 1.3 * source.stat().st_size
    assert np.abs(levels_of(copy)[0][..., :3] - darkened(levels_of(source)[0])).mean() < 2.5


def test_untouched_tiles_are_copied_at_every_level(tmp_path, out):
    source = write_tiff(tmp_path / "a.tiff", picture(4200, 1100), steps=(1, 4))
    copy = corrected(source, out)

    def tiles(path, level):
        with tifffile.TiffFile(path) as tiff:
            page = tiff.pages[level]
            segments = tiff.filehandle.read_segments(
                page.dataoffsets, page.databytecounts, sort=False
            )
            return [data for data, _ in segments]

    for level, changed in ((0, 9 * 3), (1, 3)):
        pairs = zip(tiles(source, level), tiles(copy, level), strict=True)
        assert sum(before != after for before, after in pairs) == changed
    assert copy.stat().st_size < 1.2 * source.stat().st_size


def test_aperios_shared_tables_travel_with_its_tiles(real_data, out):
    source = real_data / "slides" / "cmu-1-small-region.svs"
    before, after = levels_of(source)[0], levels_of(corrected(source, out))[0]
    assert np.array_equal(before[1680:], after[1680:])
    assert np.abs(after[..., :3] - darkened(before)).mean() < 2


@pytest.mark.parametrize("mpp", [(0.2525, 0.2525), (0.25, 0.4), None])
def test_the_scale_is_kept(tmp_path, out, mpp):
    with openslide.OpenSlide(corrected(write_tiff(tmp_path / "a.tiff", mpp=mpp), out)) as slide:
        stated = [slide.properties.get(f"openslide.mpp-{axis}") for axis in "xy"]
    assert (
        [float(side) for side in stated] == pytest.approx(mpp, rel=1e-3)
        if mpp
        else stated == [None, None]
    )


def test_a_lossless_image_with_alpha_stays_near_lossless(tmp_path, out):
    noise = np.random.default_rng(0).integers(0, 256, (300, 401, 3), np.uint8)
    Image.fromarray(noise).convert("RGBA").save(tmp_path / "a.png")
    (level,) = levels_of(corrected(tmp_path / "a.png", out))
    assert np.abs(level[..., :3] - darkened(noise)).mean() < 0.2


def test_a_cropped_canvas_records_its_origin(tmp_path, out):
    pixels = picture(768, 512)
    path = corrected(formats.write_files(tmp_path, formats.mirax_files("a", pixels)), out)
    with tifffile.TiffFile(path) as tiff:
        description = json.loads(tiff.pages[0].description)
    frame = json.loads(path.with_name("annotations.geojson").read_text())["frame"]
    report = stainqc.Report.load(path.parent)
    assert (
        description["origin_on_canvas"]
        == frame["origin_on_canvas"]
        == list(report.slide.origin)
        == [768, 512]
    )
    assert "not the original" in description["derived"]
    assert np.abs(levels_of(path)[0][..., :3] - darkened(pixels)).mean() < 2


def test_a_corrupt_tile_met_only_while_rendering_takes_the_verdict_back(tmp_path, out):
    path = write_tiff(tmp_path / "a.tiff", picture(2400, 2100), steps=(1, 4))
    formats.overwrite_tile(path, 0, formats.garble)
    assert judge_slide(path, tmp_path, stainqc.load_settings()).verdict == "review"
    report = stainqc.run(path, out)
    assert (report.verdict, report.corrected.state) == ("rescan", "failed")
    assert "cannot be decoded, upper left" in report.reasons[0]
    assert not (out / "slides/a.tiff/corrected.tiff").exists()


@given(
    width=st.integers(1, 1400), height=st.integers(1, 1400), tile=st.sampled_from([16, 240, 256])
)
def test_a_pyramid_of_any_size_opens_with_no_gap(tmp_path_factory, width, height, tile):
    path = tmp_path_factory.getbasetemp() / "any.tiff"
    flat = Pyramid(
        Box(0, 0, width, height), lambda box: np.full((*box.shape, 3), 90, np.uint8), tile_size=tile
    )
    flat.write(path, threads=2)
    for level in levels_of(path):
        assert np.abs(level - (90, 90, 90, 255)).max() <= 1


class Shift(Correction):
    """Needs its neighbours, so it shows whether the margin was given."""

    margin = 5

    def apply(self, pixels, box):
        return np.roll(pixels, 5, axis=1)


@given(x=st.integers(10, 600), y=st.integers(-20, 480))
def test_margins_add_up_across_corrections(tmp_path_factory, x, y):
    path = tmp_path_factory.getbasetemp() / "margin.png"
    if not path.exists():
        Image.fromarray(picture()).save(path)
    with open_slide(path) as slide:
        shifted = read_corrected(slide, [Shift(), Shift()], Box(x, y, 60, 60))
        assert np.array_equal(shifted, slide.read(Box(x - 10, y, 60, 60)))


def test_threads_that_read_at_once_get_each_correction_once(tmp_path):
    class Slow(stainqc.Stage):
        name = "slow"

        def correction(self, scan, findings):
            time.sleep(0.05)
            return Shift()

    with open_slide(write_tiff(tmp_path / "a.tiff")) as slide, ThreadPoolExecutor(4) as threads:
        scan, box = stainqc.Scan(slide), Box(100, 100, 60, 60)
        scan.add(Slow(), stainqc.Findings())
        for read in threads.map(lambda _: scan.read(box, corrected=True), range(4)):
            assert np.array_equal(read, slide.read(Box(95, 100, 60, 60)))


def test_a_sparse_tiff_is_cropped_to_its_tiles_and_keeps_its_holes_in_place(tmp_path, out):
    pixels = picture(1280, 768)
    formats.drop_tiles(path := write_tiff(tmp_path / "a.tiff", pixels), {0, 5, 10, 7})
    with open_slide(path) as slide:
        assert slide.source.facts.bounds == Box(256, 0, 1024, 768)
        assert [region.box for region in slide.unscanned().regions()] == [Box(256, 256, 256, 256)]
        expected = darkened(slide.read(slide.box))
    assert np.abs(levels_of(corrected(path, out))[0][..., :3] - expected).mean() < 2
