"""Every tile is checked after the verdict, whether or not a render follows."""

import os
from collections import Counter

import numpy as np
import pytest
import tifffile

import stainqc as api
from stainqc.slide.reading import direct
from stainqc.testing import make_slide
from support import formats, report_in, wait_until
from support.formats import blank_the_middle, overwrite_tile, picture, write_tiff

pytestmark = pytest.mark.usefixtures("probe")
# The overview of such a slide comes from its second level, so judging meets no fine tile.
SIZE = {"width": 2304, "height": 2048}
COLUMNS = 9
FLOWS = {
    "a render": {},
    "no render": {"render": False},
    "nothing to correct": {"stages": ["probe"]},
}


def write_pyramid(path, **options):
    return write_tiff(path, picture(**SIZE), steps=(1, 4), **options)


def tile_flags(report):
    return [flag for flag in report.flags if flag.stage == "tiles"]


def rearrange(path, order):
    """Gives the full-resolution tiles other places, and leaves the smaller levels."""
    with tifffile.TiffFile(path, mode="r+b") as tiff:
        places = order(np.arange(len(tiff.pages[0].dataoffsets)))
        for name in ("TileOffsets", "TileByteCounts"):
            tag = tiff.pages[0].tags[name]
            tag.overwrite(np.array(tag.value)[places].tolist())


@pytest.mark.parametrize("flow", FLOWS)
def test_one_corrupt_tile_is_found(inbox, out, flow):
    # The probe's correction leaves this tile alone, so a render only copies it.
    overwrite_tile(write_pyramid(inbox / "a.tiff"), 7 * COLUMNS + 7, blank_the_middle)
    report = api.run(inbox / "a.tiff", out, **FLOWS[flow])
    assert (report.verdict, report.verification.state) == ("rescan", "faulty")
    assert [flag.region.box for flag in tile_flags(report)] == [api.Box(1792, 1792, 256, 256)]
    assert report == api.Report.load(out / "slides/a.tiff")
    assert not (out / "slides/a.tiff/corrected.tiff").exists()


def test_a_corrupt_tile_is_found_through_openslide_too(inbox, out):
    files = formats.mirax_files("a", picture(1024, 1024))
    name = max(files, key=lambda name: len(files[name]))
    start = files[name].rindex(b"\xff\xd8\xff")
    files[name] = files[name][:start] + formats.garble(files[name][start:])
    formats.write_files(inbox, files)
    report = api.run(inbox / "a.mrxs", out, render=False)
    assert (report.verdict, report.verification.state) == ("rescan", "faulty")


@pytest.mark.parametrize("page", [0, 1])
def test_jpeg_2000_is_verified_at_every_level(inbox, out, page):
    def cut_short(tile):
        return tile[: len(tile) // 2].ljust(len(tile) - 2, b"\xff") + tile[-2:]

    path = write_pyramid(
        inbox / "a.tiff",
        compression="jpeg2000",
        compressionargs={"level": 45, "codecformat": "j2k"},
    )
    assert api.run(path, out, render=False).verification.state == "verified"
    overwrite_tile(path, 4, cut_short, page)
    report = api.run(path, out, render=False)
    assert (report.verdict, report.verification.state) == ("rescan", "faulty")


def test_a_tile_that_decodes_to_the_wrong_picture_is_found(inbox, out):
    overwrite_tile(write_pyramid(inbox / "a.tiff", compression=None), 40, blank_the_middle)
    (flag,) = tile_flags(api.run(inbox / "a.tiff", out, render=False))
    assert "levels disagree" in flag.reason and flag.region.box & api.Box(1024, 1024, 256, 256)


@pytest.fixture(scope="module")
def section(tmp_path_factory):
    path = tmp_path_factory.mktemp("section") / "a.tiff"
    return make_slide(path, mpp=1, **SIZE).path.read_bytes()


def swap_two(tiles):
    tiles[[31, 40]] = tiles[[40, 31]]
    return tiles


ORDERS = {
    "as written": lambda tiles: tiles,
    "shuffled": lambda tiles: np.random.default_rng(0).permutation(tiles),
    "shifted": lambda tiles: np.roll(tiles, 1),
    "two swapped": swap_two,
}


@pytest.mark.parametrize("flow", ["a render", "no render"])
@pytest.mark.parametrize("order", ORDERS)
def test_levels_must_agree(section, inbox, out, order, flow):
    (inbox / "a.tiff").write_bytes(section)
    rearrange(inbox / "a.tiff", ORDERS[order])
    report = api.run(inbox / "a.tiff", out, **FLOWS[flow])
    disagree = [flag.verdict for flag in tile_flags(report) if "levels disagree" in flag.reason]
    sound = order == "as written"
    assert (report.verification.state, disagree) == (
        ("verified", []) if sound else ("faulty", ["review"])
    )


def test_absent_tiles_and_odd_level_sizes_are_no_disagreement(inbox, out):
    path = write_tiff(inbox / "a.tiff", picture(2301, 2047), steps=(1, 2.7, 7.9))
    with tifffile.TiffFile(path, mode="r+b") as tiff:
        for name in ("TileOffsets", "TileByteCounts"):
            tag = tiff.pages[0].tags[name]
            tag.overwrite([0 if at == 40 else value for at, value in enumerate(tag.value)])
    assert api.run(path, out, render=False).verification.state == "verified"


@pytest.mark.parametrize(
    "name",
    [
        "1065626.svs",
        "CropBreastSlide.tiff",
        "cytology-misnamed.ndpi",
        "tcga-cr-7395-01a-01-ts1.svs",
    ],
)
def test_real_slides_raise_no_alarm(real_data, out, name):
    report = api.run(real_data / "slides" / name, out, render=False)
    assert report.slide.levels > 1 and report.verification.state == "verified"


def test_a_render_decodes_no_fine_tile_twice(inbox, out, monkeypatch):
    def counted(module, name):
        def decode(stream, *size, **colours):
            decoded[name, stream] += 1
            return original(stream, *size, **colours)

        original = getattr(module, name)
        monkeypatch.setattr(module, name, decode)

    decoded = Counter()
    counted(direct, "decode_tile")
    counted(direct, "decode_grey")
    with tifffile.TiffFile(write_pyramid(inbox / "a.tiff")) as tiff:
        page = tiff.pages[0]
        fine = [
            data for data, _ in tiff.filehandle.read_segments(page.dataoffsets, page.databytecounts)
        ]
    assert api.run(inbox / "a.tiff", out).corrected.state == "written"
    whole, small = (
        {tile for tile in fine if decoded[how, tile]} for how in ("decode_tile", "decode_grey")
    )
    assert whole | small == set(fine)
    # The fullest tile is also tried on opening, and one at the centre when the copy is read back.
    assert len(whole) >= 20 and len(whole & small) <= 2


def test_the_verdict_comes_first_and_a_later_fault_is_announced(watch, inbox, out, probe, webhook):
    overwrite_tile(write_pyramid(inbox / "render-gated.tiff"), 70, blank_the_middle)
    with watch(notify={"urls": webhook.url, "on": "rescan"}) as daemon:
        daemon.wait_for("render-gated.tiff", verdict="review", corrected="rendering")
        assert report_in(out, "render-gated.tiff")["verification"]["state"] == "pending"
        probe.touch()
        daemon.wait_for("render-gated.tiff", verdict="rescan", verification="faulty")
        wait_until(lambda: webhook.taken)
        labels = {"source": "inbox", "stage": "tiles", "verdict": "rescan"}
        assert daemon.service.metrics.registry.get_sample_value("stainqc_flags_total", labels) == 1


def spoil_in_place(path):
    """Its size, time and signature stay as they were."""
    before = path.stat()
    overwrite_tile(path, 20, blank_the_middle)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_run_looks_again_at_a_file_that_was_touched(inbox, out):
    first = api.run(slide := write_pyramid(inbox / "a.tiff"), out)
    slide.chmod(0o600)
    assert api.run(slide, out) == first
    spoil_in_place(slide)
    again = api.run(slide, out)
    assert again.verdict == "rescan" and again.finished_at > first.finished_at
    assert not (out / "slides/a.tiff/corrected.tiff").exists()


def test_a_daemon_does_so_too_and_the_acceptance_lapses(watch, inbox):
    write_pyramid(inbox / "a.tiff")
    with watch() as daemon:
        daemon.decide(daemon.wait_for("a.tiff"), "accept")
        spoil_in_place(inbox / "a.tiff")
        assert daemon.wait_for("a.tiff", verdict="rescan").decision is None


def test_a_verification_that_fails_holds_the_slide_until_it_is_done(inbox, out, monkeypatch):
    def broken(*_, **__):
        raise RuntimeError("the decoder is broken")

    slide = write_pyramid(inbox / "a.tiff")
    with monkeypatch.context() as patched:
        patched.setattr(direct, "decode_grey", broken)
        report = api.run(slide, out, render=False, attempts=1)
    assert report.verification.state == "failed"
    assert [flag.verdict for flag in tile_flags(report)] == ["review"]
    mended = api.run(slide, out, render=False)
    assert (mended.verification.state, tile_flags(mended)) == ("verified", [])
    assert mended.finished_at == report.finished_at
