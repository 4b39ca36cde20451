import io
import tracemalloc

import imagecodecs
import numpy as np
import openslide
import pytest
import tifffile
from PIL import Image, ImageCms

from stainqc import Box, open_slide, resize
from stainqc.slide.jpeg import JpegStyle
from stainqc.slide.jpeg_2000 import decode_eighth
from support import formats
from support.formats import picture, write_svs, write_tiff


def through_openslide(path, level=0):
    with openslide.OpenSlide(path) as slide:
        return np.asarray(slide.read_region((0, 0), level, slide.level_dimensions[level]))[..., :3]


def whole(path, downsample=1):
    with open_slide(path) as slide:
        return slide.read(slide.box, downsample)


def distance(first, second):
    return np.abs(first.astype(int) - second).mean()


@pytest.mark.parametrize(
    "encoding",
    [
        {},
        {"subsampling": (1, 1)},
        {"compressionargs": {"outcolorspace": "rgb"}, "subsampling": (1, 1)},
        {"compression": "zlib", "predictor": True},
        {"compression": "lzw"},
        {"compression": None},
        {"tile": (128, 240)},
    ],
)
def test_the_direct_path_gives_openslides_pixels(tmp_path, encoding):
    path = write_tiff(tmp_path / "a.tiff", steps=(1, 4), **encoding)
    with open_slide(path) as slide:
        assert type(slide.source).__name__ == "DirectTiles"
        assert np.array_equal(slide.read(slide.box), through_openslide(path))
        assert np.array_equal(slide.read(slide.box, 4), through_openslide(path, 1))


@pytest.mark.parametrize(
    "encoding",
    [
        {},
        {"compressionargs": {"outcolorspace": "rgb"}, "subsampling": (1, 1)},
        {"iccprofile": formats.wide_gamut_profile()},
        {"compression": "zlib"},
    ],
    ids=["ycbcr", "rgb", "profile", "lossless"],
)
def test_a_grey_read_is_the_mean_brightness_whichever_way_it_is_decoded(tmp_path, encoding):
    with open_slide(write_tiff(tmp_path / "a.tiff", steps=(1, 4), **encoding)) as slide:
        side = slide.source.facts.tile_size
        for box in Box(side, side, side, side), Box(8, side, side, side):
            brightness = slide.read(box) @ (0.299, 0.587, 0.114)
            for factor in (1, 2, 3, 4):
                count = side // factor
                cells = brightness[: count * factor, : count * factor].reshape((count, factor) * 2)
                assert distance(slide.read_grey(box, factor), cells.mean((1, 3))) < 0.5


def test_a_grey_read_notes_a_corrupt_tile(tmp_path):
    path = write_tiff(tmp_path / "a.tiff")
    formats.overwrite_tile(path, 0, formats.blank_the_middle)
    with open_slide(path) as slide:
        tile = Box(0, 0, *[slide.source.facts.tile_size] * 2)
        assert slide.read_grey(tile, 2).min() == 255 and slide.unreadable == [tile]


def test_an_eighth_of_jpeg_2000_lies_where_the_means_do():
    rows, columns = np.indices((64, 64))
    tile = np.dstack([2 * (rows + columns)] * 3).astype(np.uint8)
    eighth = decode_eighth(imagecodecs.jpeg2k_encode(tile, codecformat="j2k", resolutions=4), 64)
    assert distance(eighth[1:-2, 1:-2], resize(tile[..., 0], (8, 8))[1:-2, 1:-2]) < 1


def test_subsampled_jpeg_2000_is_read_directly_and_rounds_a_little_differently(real_data):
    path = real_data / "slides/1065626.svs"
    with open_slide(path) as slide:
        assert type(slide.source).__name__ == "DirectTiles"
        level = slide.source.facts.levels[1]
        difference = slide.source.read(level, level.box).astype(int) - through_openslide(path, 1)
    assert np.abs(difference).max() <= 1


def test_the_container_and_not_the_stream_says_that_tiles_are_rgb(tmp_path):
    path = write_tiff(tmp_path / "a.tiff", subsampling=(1, 1))
    as_ycbcr = whole(path)
    with tifffile.TiffFile(path, mode="r+") as tiff:
        tiff.pages[0].tags["PhotometricInterpretation"].overwrite(tifffile.PHOTOMETRIC.RGB)
    assert np.array_equal(whole(path), through_openslide(path))
    assert distance(whole(path), as_ycbcr) > 20


def test_a_dicom_series_is_read_directly_from_any_of_its_files(tmp_path):
    formats.write_dicom(tmp_path / "fine.dcm", picture(1024, 512), "1.2.3")
    coarse = formats.write_dicom(tmp_path / "coarse.dcm", picture(256, 128), "1.2.3", mpp=2)
    with open_slide(coarse) as slide:
        assert (type(slide.source).__name__, slide.mpp) == ("DirectTiles", 0.5)
        assert np.array_equal(slide.read(slide.box), through_openslide(coarse))
        assert np.array_equal(slide.read(slide.box, 4), through_openslide(coarse, 1))


@pytest.mark.parametrize(
    "name",
    [
        "camelyon-overview.dcm",
        "cmu-1-small-region.svs",
        "CropBreastSlide.tiff",
        "sm_image.dcm",
        "tcga-cr-7395-01a-01-ts1.svs",
    ],
)
def test_real_slides_give_openslides_pixels(real_data, name):
    path = real_data / "slides" / name
    assert np.array_equal(whole(path), through_openslide(path))


@pytest.mark.parametrize("name", ["a.png", "a.JPG", "a.tif"])
def test_plain_images_are_slides(tmp_path, name):
    Image.fromarray(picture()).save(tmp_path / name, **({"quality": 98} if "JPG" in name else {}))
    with open_slide(tmp_path / name, mpp=2) as slide:
        assert (slide.mpp, slide.mpp_assumed) == (2, True)
        assert distance(slide.read(slide.box), picture()) < 1


def test_transparent_and_absent_areas_are_background(tmp_path):
    clear = np.dstack([np.zeros((40, 40, 3), np.uint8), np.zeros((40, 40), np.uint8)])
    Image.fromarray(clear).save(tmp_path / "a.png")
    assert (whole(tmp_path / "a.png") == 255).all()

    formats.drop_tiles(path := write_tiff(tmp_path / "a.tiff"), {1})
    with open_slide(path) as slide:
        assert (slide.read(Box(256, 0, 256, 256)) == 255).all()
        assert (slide.read(Box(690, 490, 50, 50))[10:, 10:] == 255).all()
        assert [region.box for region in slide.unscanned().regions()] == [Box(256, 0, 256, 256)]


def test_a_far_corner_lies_true_on_odd_levels(tmp_path):
    pixels = np.full((2003, 3001, 3), 240, np.uint8)
    pixels[1900:1980, 2900:2980] = 0
    path = write_tiff(tmp_path / "a.tiff", pixels, steps=(1, 3.3, 7.7))
    for downsample in (3.3, 5, 8, 20):
        with open_slide(path) as slide:
            dark = slide.mask(slide.read(slide.box, downsample)[..., 0] < 120)
        (found,) = dark.regions()
        assert abs(found.x - 2900) <= downsample and abs(found.box.bottom - 1980) <= downsample


def test_unflagged_small_pages_are_not_levels(tmp_path):
    path = write_tiff(tmp_path / "a.tiff", steps=(1, 4), flagged=False)
    assert distance(whole(path, 4), resize(picture(), (125, 175))) < 1.5


@pytest.mark.parametrize(
    ("options", "mpp"),
    [
        ({"mpp": 0.2525}, 0.2525),
        ({"mpp": None}, None),
        ({"mpp": 1000}, None),
        ({"mpp": None, "resolution": (72, 72), "resolutionunit": "INCH"}, None),
        ({"mpp": None, "resolution": (600, 600), "resolutionunit": "INCH"}, None),
        ({"mpp": None, "resolution": (50800, 50800), "resolutionunit": "INCH"}, 0.5),
    ],
)
@pytest.mark.parametrize("tile", [(256, 256), None])
def test_only_a_plausible_scale_is_believed(tmp_path, options, mpp, tile):
    path = write_tiff(tmp_path / "a.tiff", tile=tile, **options)
    with open_slide(path) as slide, open_slide(path, mpp=3) as told:
        assert slide.mpp == (mpp and pytest.approx(mpp, rel=1e-3))
        assert (told.mpp, told.mpp_assumed) == (pytest.approx(mpp or 3, rel=1e-3), mpp is None)


@pytest.mark.parametrize(
    ("text", "power"), [("MPP = 0.25", None), ("AppMag = 40.0|MPP = 0.25", 40)]
)
def test_the_objective_is_optional(tmp_path, text, power):
    with open_slide(write_svs(tmp_path / "a.svs", description=text)) as slide:
        assert (slide.mpp, slide.source.facts.magnification) == (0.25, power)


def test_an_embedded_profile_is_converted_at_every_level(tmp_path):
    profile = formats.wide_gamut_profile()
    srgb, wide = ImageCms.createProfile("sRGB"), ImageCms.ImageCmsProfile(io.BytesIO(profile))
    stored = np.asarray(ImageCms.profileToProfile(Image.fromarray(picture()), srgb, wide))
    assert distance(stored, picture()) > 4
    path = write_svs(tmp_path / "a.svs", stored, iccprofile=profile)
    assert distance(whole(path), picture()) < 2
    assert distance(whole(path, 4), resize(picture(), (125, 175))) < 2


def test_only_the_scanned_bounds_of_a_canvas_count(tmp_path):
    pixels = picture(768, 512)
    files = formats.mirax_files("a", pixels, canvas=(400, 800), start=(200, 300))
    with open_slide(formats.write_files(tmp_path, files)) as slide:
        assert slide.source.facts.bounds == Box(200 * 256, 300 * 256, 768, 512)
        assert distance(slide.read(slide.box), pixels) < 1.5
        assert not slide.unscanned()


def test_gaps_inside_a_canvas_are_unscanned(tmp_path):
    files = formats.mirax_files("a", picture(768, 768), canvas=(400, 800), start=(200, 300))
    index = bytearray(files["a/Index.dat"])
    index[-80:-64] = index[-16:]  # the centre tile's record repeats the last one's
    with open_slide(formats.write_files(tmp_path, files | {"a/Index.dat": bytes(index)})) as slide:
        assert [region.box for region in slide.unscanned().regions()] == [Box(256, 256, 256, 256)]


@pytest.mark.parametrize("spoil", [formats.garble, formats.blank_the_middle])
@pytest.mark.parametrize("direct", [True, False])
def test_one_bad_tile_spoils_no_other(tmp_path, monkeypatch, direct, spoil):
    path = write_tiff(tmp_path / "a.tiff")
    expected = through_openslide(path).copy()
    formats.overwrite_tile(path, 5, spoil)
    expected[256:, 512:] = 255
    if not direct:
        monkeypatch.setattr(
            "stainqc.slide.reading.direct.DirectTiles.is_decodable", lambda _: False
        )
    with open_slide(path) as slide:
        assert type(slide.source).__name__ == ("DirectTiles" if direct else "VendorSlide")
        assert np.array_equal(slide.read(slide.box), expected)
        assert np.array_equal(slide.read(Box(0, 0, 200, 200)), expected[:200, :200])
        assert slide.unreadable == [Box(512, 256, 188, 244)]


def test_a_huge_slide_with_one_level_is_shrunk_block_by_block(tmp_path):
    tile, side = JpegStyle().encode(np.full((512, 512, 3), 200, np.uint8)), 20_480
    tiles = (tile for _ in range((side // 512) ** 2))
    path = tmp_path / "a.tiff"
    tifffile.imwrite(
        path, tiles, shape=(side, side, 3), dtype="u1", tile=(512, 512), compression="jpeg"
    )
    tracemalloc.start()
    try:
        assert np.abs(whole(path, 32).astype(int) - 200).max() <= 1
        assert tracemalloc.get_traced_memory()[1] < 200e6
    finally:
        tracemalloc.stop()
