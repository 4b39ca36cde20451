"""TIFF in all its layouts: which image is the scan, and its pixels, levels and scale."""

import imagecodecs
import numpy as np
import openslide
import pytest
import tifffile
from PIL import Image, ImageOps

import stainqc
from stainqc import Box, DamagedSlide, UnsupportedSlide, open_slide, resize
from support import formats
from support.formats import blurred, label, picture, section, write_ome, write_tiff

SCALE = {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5}
APERIO = "Aperio Image Library v12\nscan|MPP = 0.5"


def whole(path, downsample=1):
    with open_slide(path) as slide:
        pixels = slide.read(slide.box, downsample)
        assert not slide.unreadable
        return pixels


def distance(first, second):
    return np.abs(first.astype(int) - second).mean()


def write_pages(path, *pages):
    with tifffile.TiffWriter(path) as tiff:
        for pixels, options in pages:
            usual = {"tile": (128, 128), "compression": "zlib", "metadata": None}
            tiff.write(pixels, **usual | options)
    return path


@pytest.mark.parametrize(
    ("size", "unit"), [(0.25, "µm"), (250, "nm"), (0.00025, "mm"), (0.25, None)]
)
def test_ome_gives_its_levels_and_its_scale_in_any_unit(tmp_path, size, unit):
    scale = {"PhysicalSizeX": size, "PhysicalSizeY": 2 * size}
    scale |= {"PhysicalSizeXUnit": unit, "PhysicalSizeYUnit": unit} if unit else {}
    with open_slide(write_ome(tmp_path / "a.ome.tif", (picture(), scale))) as slide:
        assert slide.mpp_xy == pytest.approx((0.25, 0.5))
        assert [level.width for level in slide.source.facts.levels] == [700, 175]
        assert distance(slide.read(slide.box, 4), picture()[::4, ::4]) < 2


def test_imagej_and_aperio_state_their_scale_in_their_own_ways(tmp_path):
    imagej = {"imagej": True, "resolution": (4, 4), "metadata": {"unit": "micron"}}
    tifffile.imwrite(tmp_path / "a.tif", picture(), **imagej)
    formats.write_svs(tmp_path / "b.svs", description="MPP = 0,25")
    assert open_slide(tmp_path / "a.tif").mpp == open_slide(tmp_path / "b.svs").mpp == 0.25


@pytest.mark.parametrize("tile", [(256, 256), None])
@pytest.mark.parametrize(
    ("order", "channel"),
    [
        ([0, 1, 2], {}),
        ([2, 0, 1], {"Name": ["Blue", "Red", "Green"]}),
        ([2, 1, 0], {"Color": [65535, 16711935, -16776961]}),
    ],
)
def test_three_planes_of_a_bright_picture_are_its_colours(tmp_path, tile, order, channel):
    image = np.moveaxis(picture(), 2, 0)[order], {"axes": "CYX", "Channel": channel}
    grey = {"photometric": "minisblack", "compression": "lzw"}
    path = write_ome(tmp_path / "a.ome.tif", image, tile=tile, **grey)
    assert np.array_equal(whole(path), picture())


@pytest.mark.parametrize(
    ("brightness", "channel"),
    [(10, {"Name": ["Red", "Green", "Blue"]}), (190, {"ExcitationWavelength": [405, 488, 561]})],
)
def test_three_planes_that_are_dark_or_excited_are_fluorescence(tmp_path, brightness, channel):
    image = np.moveaxis(picture(brightness=brightness), 2, 0), {"axes": "CYX", "Channel": channel}
    with pytest.raises(UnsupportedSlide, match="fluorescence"):
        open_slide(write_ome(tmp_path / "a.ome.tif", image, photometric="minisblack"))


@pytest.mark.parametrize("tile", [(256, 256), None])
@pytest.mark.parametrize("codec", ["webp", "jpegxl", "jpeg2000", "jpegxr", "png", "lzma", "jpeg"])
def test_every_codec_is_read(tmp_path, tile, codec):
    pixels = picture(300, 280)
    path = write_tiff(tmp_path / "a.tif", pixels, compression=codec, tile=tile)
    assert distance(whole(path), pixels) < 2


@pytest.mark.parametrize(
    ("stored", "options"),
    [
        (np.moveaxis(picture(), 2, 0), {"planarconfig": "separate"}),
        (np.moveaxis(picture(), 2, 0), {"planarconfig": "separate", "compression": "jpeg"}),
        (picture() * np.uint16(257), {}),
        (
            np.asarray(Image.fromarray(picture()).convert("YCbCr")),
            {"photometric": "ycbcr", "subsampling": (1, 1)},
        ),
        (np.asarray(Image.fromarray(picture()).convert("CMYK")), {"photometric": "separated"}),
    ],
)
def test_every_layout_of_colours_is_read(tmp_path, stored, options):
    path = write_pages(tmp_path / "a.tif", (stored, {"photometric": "rgb"} | options))
    assert distance(whole(path), picture()) < 2


def test_a_flaw_in_one_colour_plane_spoils_that_tile(tmp_path):
    planes = np.moveaxis(section(), 2, 0), {"axes": "CYX"}
    path = write_ome(tmp_path / "a.ome.tif", planes, photometric="minisblack")
    formats.overwrite_tile(path, 1, formats.blank_the_middle, page=2)
    with open_slide(path) as slide:
        slide.read(slide.box)
        assert slide.unreadable == [Box(256, 0, 256, 256)]


def test_tiles_that_are_cut_at_the_edge_are_read(tmp_path):
    pixels, box = picture(), Box(0, 0, 700, 500)
    tiles = (imagecodecs.jpeg8_encode(pixels[(t & box).within(box)].copy()) for t in box.tiles(256))
    layout = {"shape": pixels.shape, "dtype": "u1", "tile": (256, 256), "compression": "jpeg"}
    tifffile.imwrite(tmp_path / "a.tif", tiles, **layout)
    assert distance(whole(tmp_path / "a.tif"), pixels) < 2


@pytest.mark.parametrize(("name", "mpp"), [("OS-2-ndpi", 0.2271), ("OS-2-vsi", 0.3461)])
def test_what_qupath_writes_is_read(real_data, name, mpp):
    path = real_data / f"formats/{name}.ome.tif"
    assert distance(whole(path), tifffile.imread(path)) < 0.5
    assert open_slide(path).mpp == pytest.approx(mpp, abs=1e-4)


@pytest.mark.parametrize(
    "write",
    [
        lambda path, scan: write_ome(path, (label(), SCALE), (scan, SCALE)),
        lambda path, scan: write_ome(path, (label(900, 900), SCALE), (scan, SCALE)),
        lambda path, scan: write_ome(
            path, (picture(900, 900), {"Name": "label image"}), (scan, {})
        ),
        lambda path, scan: write_ome(
            path, (scan, {"Name": "a_macro"}), (picture(), {"Name": "a.vsi - overview"})
        ),
        lambda path, scan: write_ome(
            path, (picture(1500, 600), {"PhysicalSizeX": 40}), (scan, SCALE)
        ),
        lambda path, scan: write_pages(
            path, (scan, {}), (picture(192, 128), {"subfiletype": 1, "tile": None})
        ),
        lambda path, scan: write_pages(path, (picture(900, 900), {"tile": None}), (scan, {})),
        lambda path, scan: write_pages(path, (scan, {}), (picture(192, 192), {"subfiletype": 1})),
        lambda path, scan: write_pages(
            path,
            (scan, {"description": APERIO}),
            (picture(192, 128), {"description": "Aperio Image Library v12\nlabel 192x128"}),
        ),
    ],
)
def test_the_scan_is_found_and_no_level_of_it_is_a_label(tmp_path, write):
    scan = section()
    with open_slide(write(tmp_path / "a.tif", scan)) as slide:
        assert slide.source.facts.scans == 1
        assert distance(slide.read(slide.box), scan) < 4
        assert distance(blurred(slide.read(slide.box, 4)), blurred(resize(scan, (128, 192)))) < 4


def test_a_file_of_nothing_but_a_label_is_refused(tmp_path):
    with pytest.raises(UnsupportedSlide, match="no scan"):
        open_slide(write_ome(tmp_path / "a.ome.tif", (picture(), {"Name": "macro image"})))


@pytest.mark.parametrize(
    "write",
    [
        lambda path, one, two: write_ome(path, (one, SCALE), (two, SCALE)),
        lambda path, one, two: write_ome(path, (two[:256, :384], SCALE), (one, SCALE)),
        lambda path, one, two: write_ome(path, (np.stack([one, two]), {"axes": "TYXS"})),
        lambda path, one, two: write_pages(path, (one, {}), (two[:300], {})),
        lambda path, one, two: write_pages(path, (one, {"tile": None}), (two, {"tile": None})),
        lambda path, one, two: write_pages(
            path, *((p, {"description": APERIO}) for p in (one, two))
        ),
    ],
)
def test_a_second_scan_in_the_file_is_a_reason_for_review(tmp_path, out, probe, write):
    report = stainqc.run(write(tmp_path / "a.tif", section(), blurred(section(seed=1))), out)
    (flag,) = (flag for flag in report.flags if "holds 2 scans" in flag.reason)
    assert (flag.verdict, report.slide.width, report.slide.height) == ("review", 768, 512)


@pytest.mark.parametrize("best", [0, 1, 2])
@pytest.mark.parametrize(
    "write",
    [
        lambda path, planes: write_ome(path, (planes, {"axes": "ZYXS"})),
        lambda path, planes: write_ome(
            path, (np.moveaxis(planes, 3, 0), {"axes": "CZYX"}), photometric="minisblack"
        ),
        lambda path, planes: tifffile.imwrite(path, planes, imagej=True, metadata={"axes": "ZYXS"}),
        lambda path, planes: write_pages(
            path, *((p, {"description": f"{APERIO}|OffsetZ = {z}"}) for z, p in enumerate(planes))
        ),
    ],
)
def test_a_focal_stack_is_read_at_its_sharpest_plane(tmp_path, write, best):
    sharp = section(384, 256)
    write(tmp_path / "a.tif", np.stack([sharp if z == best else blurred(sharp) for z in range(3)]))
    with open_slide(tmp_path / "a.tif") as slide:
        assert (slide.plane, slide.source.facts.planes, slide.source.facts.scans) == (best, 3, 1)
        assert distance(slide.read(slide.box), sharp) < 4


def test_a_stack_is_corrected_from_the_plane_that_was_judged(tmp_path, out, probe):
    planes = np.stack([blurred(section()), section()])
    report = stainqc.run(write_ome(tmp_path / "a.tif", (planes, {"axes": "ZYXS"} | SCALE)), out)
    assert "Focal plane 2 of 2 is the sharpest, and was checked." in report.reasons
    corrected = whole(out / "slides/a.tif/corrected.tiff")
    assert np.corrcoef(corrected[300:, 400:, 1].flat, section()[300:, 400:, 1].flat)[0, 1] > 0.98


def test_ome_xml_does_not_lead_to_another_file(tmp_path):
    write_tiff(tmp_path / "other.tif", label(700, 500))
    path = write_ome(tmp_path / "a.ome.tif", (picture(), SCALE))
    link = (
        '<TiffData IFD="0" PlaneCount="1"><UUID FileName="other.tif">urn:uuid:1</UUID></TiffData>'
    )
    xml = tifffile.tiffcomment(path)
    assert '<TiffData IFD="0" PlaneCount="1"/>' in xml
    tifffile.tiffcomment(path, xml.replace('<TiffData IFD="0" PlaneCount="1"/>', link))
    assert distance(whole(path), picture()) < 2


def test_a_blank_tile_in_a_subifd_is_damage(tmp_path):
    with tifffile.TiffFile(path := write_ome(tmp_path / "a.ome.tif", (picture(), SCALE))) as tiff:
        (reduced,) = tiff.pages[0].pages
    with path.open("r+b") as file:
        file.seek(reduced.dataoffsets[0])
        file.write(bytes(reduced.databytecounts[0]))
    with pytest.raises(DamagedSlide, match="blank"):
        open_slide(path)


def write_pyramid(path, description=APERIO):
    return write_tiff(
        path, picture(2048, 2048), steps=(1, 4, 16), description=description, tile=(128, 128)
    )


@pytest.mark.parametrize("description", [APERIO, None])
def test_an_empty_tile_of_a_reduced_level_is_redrawn(tmp_path, out, probe, description):
    expected = whole(path := write_pyramid(tmp_path / "a.svs", description), 4)
    formats.drop_tiles(path, {15}, page=1)
    assert distance(whole(path, 4)[384:, 384:], expected[384:, 384:]) < 2
    stainqc.run(path, out)
    with openslide.OpenSlide(out / "slides/a.svs/corrected.tiff") as corrected:
        assert np.asarray(corrected.read_region((1536, 1536), 1, (128, 128)))[..., 3].min() == 255


@pytest.mark.parametrize("emptied", [0, 1])
def test_an_svs_tile_above_an_empty_one_is_distrusted_as_openslide_does(tmp_path, emptied):
    formats.drop_tiles(path := write_pyramid(tmp_path / "a.svs"), {0}, page=emptied)
    formats.overwrite_tile(path, 0, formats.garble, page=2)
    with openslide.OpenSlide(path) as slide:
        expected = np.asarray(slide.get_thumbnail((128, 128)))
    assert distance(whole(path, 16), expected) < 1


@pytest.mark.parametrize("orientation", [3, 5, 6])
@pytest.mark.parametrize(
    ("name", "options"),
    [("a.jpg", {"quality": 98}), ("a.png", {}), ("a.tif", {}), ("b.tif", {"compression": "jpeg"})],
)
def test_a_picture_is_turned_as_a_viewer_shows_it(tmp_path, orientation, name, options):
    image = Image.fromarray(picture(300, 200))
    image.getexif()[274] = orientation
    image.save(tmp_path / name, exif=image.getexif(), **options)
    assert distance(whole(tmp_path / name), np.asarray(ImageOps.exif_transpose(image))) < 3
