import contextlib
import os
import sqlite3
import struct
import zlib

import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from stainqc import Box, DamagedSlide, UnsupportedSlide, open_slide
from stainqc.testing import make_slide
from support import formats, stainqc
from support.formats import picture, write_tiff


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    """Each kind of file that we check ourselves: the slide, and the file to spoil."""
    folder = tmp_path_factory.mktemp("samples")
    for name in ("a.png", "a.jpg"):
        Image.fromarray(picture()).save(folder / name)
    # libtiff puts the directory after the pixels; tifffile and our own writer, before.
    Image.fromarray(picture()).save(folder / "last.tiff", compression="tiff_lzw")
    write_tiff(folder / "first.tiff", steps=(1, 4))
    write_tiff(folder / "raw.tiff", compression=None)
    write_tiff(folder / "strip.tiff", compression=None, tile=None)
    formats.write_svs(folder / "a.svs")
    make_slide(folder / "own.tiff", width=1100, height=600)
    formats.write_dicom(folder / "a.dcm", picture(256, 256), "1.2.3")
    formats.write_files(folder, formats.mirax_files("m", picture(512, 512)))
    names = ["a.png", "a.jpg", "last.tiff", "first.tiff", "a.svs", "own.tiff", "a.dcm"]
    formats.write_ome(folder / "a.ome.tif", (picture(), {"PhysicalSizeX": 0.5}))
    (folder / "a.czi").write_bytes(formats.czi_bytes(picture(128, 128)))
    formats.write_dicom(folder / "stack.dcm", [picture(128, 128)] * 2, "1.2.4")
    names += ["raw.tiff", "strip.tiff", "a.ome.tif", "a.czi", "stack.dcm"]
    parts = ["m/Index.dat", "m/Data0001.dat", "m/Slidedat.ini"]
    return {name: (folder / name, folder / name) for name in names} | {
        part: (folder / "m.mrxs", folder / part) for part in parts
    }


KINDS = ["a.png", "a.jpg", "last.tiff", "first.tiff", "a.svs", "own.tiff", "a.dcm"]
KINDS += ["raw.tiff", "strip.tiff", "m/Index.dat", "m/Data0001.dat"]
KINDS += ["a.ome.tif", "a.czi", "stack.dcm"]


@contextlib.contextmanager
def spoiled(file, change):
    whole = file.read_bytes()
    file.write_bytes(change(whole))
    try:
        yield
    finally:
        file.write_bytes(whole)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("share", [0, 0.0001, 0.5, 0.99])
def test_a_cut_file_is_called_truncated(samples, kind, share):
    slide, file = samples[kind]
    open_slide(slide).close()
    cut = spoiled(file, lambda whole: whole[: int(len(whole) * share)])
    with cut, pytest.raises(DamagedSlide, match="truncated"):
        open_slide(slide)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("share", [0, 0.1, 0.6])
def test_a_copy_that_has_its_final_size_is_still_incomplete(samples, kind, share):
    slide, file = samples[kind]
    unwritten = spoiled(
        file, lambda whole: whole[: int(len(whole) * share)].ljust(len(whole), b"\0")
    )
    with unwritten, pytest.raises(DamagedSlide):
        open_slide(slide)


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(data=st.data())
@pytest.mark.parametrize("kind", [*KINDS, "m/Slidedat.ini"])
def test_any_corruption_is_read_or_refused_by_name(samples, kind, data):
    slide, file = samples[kind]

    def corrupt(whole):
        changed = bytearray(whole)
        near_an_end = st.integers(-min(len(whole), 400), min(len(whole) - 1, 700))
        for at, value in data.draw(
            st.dictionaries(near_an_end, st.integers(0, 255), max_size=6)
        ).items():
            changed[at] = value
        return changed

    refusals = contextlib.suppress(DamagedSlide, UnsupportedSlide)
    with spoiled(file, corrupt), refusals, open_slide(slide) as opened:
        assert opened.read(Box(0, 0, 64, 64)).shape == (64, 64, 3)


@pytest.mark.parametrize(
    "options",
    [{}, {"progressive": True}, {"restart_marker_rows": 1}, {"format": "MPO", "save_all": True}],
)
@pytest.mark.parametrize(
    ("marker", "spare"), [(b"\xff\xda", 0), (b"\xff\xda", 2), (b"\xff\xd9", 128)]
)
def test_a_gap_in_a_plain_jpeg_is_damage_and_spare_bytes_are_not(tmp_path, options, marker, spare):
    image, path = Image.fromarray(formats.picture()), tmp_path / "a.jpg"
    image.save(path, append_images=[image.resize((8, 8))], **options)
    path.write_bytes(path.read_bytes().replace(marker, bytes(spare) + marker, 1))
    assert open_slide(path).box.shape == (500, 700)
    with spoiled(path, formats.blank_the_middle), pytest.raises(DamagedSlide, match="corrupt"):
        open_slide(path)


def test_what_is_no_slide_is_unsupported(tmp_path):
    (tmp_path / "a.svs").write_text("This is a letter, not a slide.")
    with pytest.raises(UnsupportedSlide, match="neither"):
        open_slide(tmp_path / "a.svs")


@pytest.mark.parametrize("tile", [None, (64, 64)])
@pytest.mark.parametrize("shape", [(128, 128), (3, 128, 128)])
def test_fluorescence_is_told_so(tmp_path, tile, shape):
    tifffile.imwrite(
        tmp_path / "a.tif", np.ones(shape, np.uint16), tile=tile, photometric="minisblack"
    )
    with pytest.raises(UnsupportedSlide, match="fluorescence"):
        open_slide(tmp_path / "a.tif")


def test_a_missing_part_is_named(tmp_path):
    files = formats.mirax_files("m", picture(512, 512))
    del files["m/Data0001.dat"]
    with pytest.raises(DamagedSlide, match=r"Data0001\.dat is missing"):
        open_slide(formats.write_files(tmp_path, files))


def test_metadata_that_openslide_rejects_gives_its_message(tmp_path):
    files = formats.mirax_files("m", picture(512, 512))
    files["m/Slidedat.ini"] = files["m/Slidedat.ini"].replace(b"OVERLAP_X", b"OTHER")
    with pytest.raises(DamagedSlide, match=r"unreadable.*OVERLAP_X"):
        open_slide(formats.write_files(tmp_path, files))


def test_an_index_cannot_lead_out_of_its_folder(tmp_path):
    files = formats.mirax_files("m", picture(512, 512))
    files["m/Slidedat.ini"] = files["m/Slidedat.ini"].replace(b"Data0001", b"../Data0001")
    with pytest.raises(DamagedSlide, match="outside"):
        open_slide(formats.write_files(tmp_path, files))


def test_input_past_a_limit_is_refused_within_tight_caps(inbox, out, probe):
    claims = {
        "wide.tiff": {"ImageWidth": 2_000_000},
        "tile.tiff": {"TileWidth": 32_768, "TileLength": 32_768},
        "many.tiff": {
            "ImageWidth": 400_000,
            "ImageLength": 400_000,
            "TileWidth": 16,
            "TileLength": 16,
        },
    }
    for name, tags in claims.items():
        with tifffile.TiffFile(write_tiff(inbox / name), mode="r+b") as tiff:
            for tag, value in tags.items():
                tiff.pages[0].tags[tag].overwrite(value, dtype="I")
    header = b"IHDR" + struct.pack(">IIBBBBB", 60_000, 60_000, 8, 2, 0, 0, 0)
    chunks = (
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in (header, b"IDAT" + os.urandom(99), b"IEND")
    )
    (inbox / "bomb.png").write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(chunks))
    files = formats.mirax_files("parts", picture(256, 256))
    files["parts/Slidedat.ini"] += b"".join(b"FILE_%d = x\n" % number for number in range(10_001))
    formats.write_files(inbox, files)

    caps = {"STAINQC_MEMORY_GB": "0.6", "STAINQC_DEADLINE_SECONDS": "30", "STAINQC_ATTEMPTS": "1"}
    printed = stainqc("run", inbox, "--out", out, "--workers", 1, env=caps, status=1).stdout
    assert "5 unsupported" in printed
    assert printed.count("the limit") == 5


def test_a_blanked_label_is_no_damage(tmp_path):
    path = formats.write_svs(tmp_path / "a.svs")
    with tifffile.TiffWriter(path, append=True) as tiff:
        tiff.write(formats.label(), compression="lzw", subfiletype=1, metadata=None)
    formats.overwrite_tile(path, 0, lambda strip: bytes(len(strip)), page=4)
    formats.write_dicom(tmp_path / "b.dcm", picture(256, 256), "1.2.3")
    label = formats.write_dicom(tmp_path / "c.dcm", picture(128, 128), "1.2.3", flavour="LABEL")
    os.truncate(label, label.stat().st_size - 500)
    assert open_slide(path).box.shape == (500, 700)
    assert open_slide(tmp_path / "b.dcm").box.shape == (256, 256)


def test_a_cut_sakura_database_is_truncated(tmp_path):
    with contextlib.closing(sqlite3.connect(path := tmp_path / "a.svslide")) as database:
        database.executescript("create table tiles as select randomblob(50000)")
    os.truncate(path, 20_000)
    with pytest.raises(DamagedSlide, match="truncated"):
        open_slide(path)


def write_bif_joined_left(path):
    joints = '<TileJointInfo Tile1="1" Tile2="2" Direction="LEFT"/>'
    area = 'AOIScanned="1" Width="256" Height="256" NumRows="1" NumCols="2" Pos-X="0" Pos-Y="0"'
    stitching = (
        f"<EncodeInfo><SlideStitchInfo><ImageInfo {area}>{joints}</ImageInfo></SlideStitchInfo>"
        '<AoiOrigin><AOI0 OriginX="0" OriginY="0"/></AoiOrigin></EncodeInfo>'
    )
    with tifffile.TiffWriter(path) as tiff:
        for text, xml in (("Label Image", "<iScan/>"), ("level=0 mag=20 quality=90", stitching)):
            tags = [(700, "B", len(xml) + 1, xml.encode() + b"\0", True)]
            tiff.write(
                picture(512, 256), tile=(256, 256), description=text, extratags=tags, metadata=None
            )


def write_unknown_codec(path):
    with tifffile.TiffFile(write_tiff(path), mode="r+b") as tiff:
        tiff.pages[0].tags["Compression"].overwrite(tifffile.COMPRESSION.JBIG)


@pytest.mark.parametrize(
    ("name", "write", "words"),
    [
        ("a.czi", lambda path: path.write_bytes(formats.czi_bytes(picture(), 4)), "JPEG XR.*ZEN"),
        ("a.bif", write_bif_joined_left, "BIF.*LEFT.*Export"),
        ("a.isyntax", lambda path: path.write_text("<DataObject/>" * 9), "iSyntax.*Export"),
        ("a.vsi", write_tiff, "Olympus VSI.*OME-TIFF"),
        ("a.tif", write_unknown_codec, "JBIG.*Export"),
        (
            "a.tif",
            lambda path: write_tiff(path, picture() / 255, compression=None, photometric="rgb"),
            "float64",
        ),
    ],
)
def test_a_sound_file_that_cannot_be_read_is_named_with_a_way_round(tmp_path, name, write, words):
    write(tmp_path / name)
    with pytest.raises(UnsupportedSlide, match=words):
        open_slide(tmp_path / name)
