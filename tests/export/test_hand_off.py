"""`stainqc tiles` for many slides, and the files that CLAM and TRIDENT read."""

import csv
import io

import h5py
import numpy as np
import openslide
import pytest
import tifffile
from PIL import Image

from stainqc import Box, Report, open_slide
from stainqc.export.h5 import write_h5
from stainqc.export.tiles import Tiling
from support import stainqc


def rows(results, *options, status=0):
    done = stainqc("tiles", "--out", results, *options, status=status)
    return list(csv.DictReader(io.StringIO(done.stdout))), done.stderr


def test_all_slides_or_those_of_a_verdict(results):
    every, _ = rows(results, "--size", 128)
    assert {row["slide"] for row in every} == {"a.tiff", "b/a.tiff", "field.png"}
    one, _ = rows(results, "a.tiff", "--size", 128)
    held, _ = rows(results, "--verdict", "Rescan,review", "--size", 128)
    assert "slide" not in one[0] and len(one) + len(held) == len(every)
    assert {row["slide"] for row in held} == {"b/a.tiff", "field.png"}


def test_a_slide_without_the_scale_is_named_and_the_rest_are_written(results, tmp_path):
    options = ("--mpp", 1, "--to", tmp_path / "csv", "--images", tmp_path, "--format", "jpg")
    _, said = rows(results, *options, status=1)
    assert "The scale of field.png is unknown" in said
    assert sorted(path.name for path in (tmp_path / "csv").iterdir()) == ["a.csv", "a~3.csv"]
    first = next(csv.DictReader((tmp_path / "csv/a~3.csv").read_text().splitlines()))
    with Image.open(tmp_path / first["file"]) as image:
        assert (image.format, image.size) == ("JPEG", (256, 256))


def test_overlapping_tiles_are_the_plain_ones_and_those_between(results):
    plain, overlapping = (
        {(int(row["x"]), int(row["y"])): row["share"] for row in rows(results, *options)[0]}
        for options in (("a.tiff", "--mpp", 1, "--size", 64, "--overlap", n) for n in (0, 32))
    )
    assert {(x, y): s for (x, y), s in overlapping.items() if not x % 128 + y % 128} == plain
    assert len(overlapping) == pytest.approx(4 * len(plain), rel=0.2)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--format", "h5"), "needs --to"),
        (("--verdict", "passed"), "Did you mean pass"),
        (("--overlap", 256), "from 0 to 255"),
        (("a.tiff", "--verdict", "rescan"), "No judged slide"),
    ],
)
def test_a_wrong_choice_is_refused(results, options, cause):
    assert cause in rows(results, *options, status=2)[1]


@pytest.mark.parametrize(
    ("mpp", "flags", "level", "size"),
    [
        (0.5, (), 0, 64),
        (1, (), 0, 128),
        (2, (), 1, 64),
        (2, ("--corrected",), 1, 64),
        (1, ("--trident",), None, 64),
    ],
)
def test_h5_gives_both_programs_the_same_field(results, tmp_path, mpp, flags, level, size):
    options = ("a.tiff", "--size", 64, "--mpp", mpp)
    rows(results, *options, *flags, "--format", "h5", "--to", tmp_path)
    listed, _ = rows(results, *options)
    with h5py.File(tmp_path / ("a_patches.h5" if "--trident" in flags else "a.h5")) as file:
        coords, attrs = file["coords"][:], dict(file["coords"].attrs)
    assert coords.tolist() == [[int(row["x"]), int(row["y"])] for row in listed]
    assert (attrs.get("patch_level"), attrs["patch_size"]) == (level, size)
    side = size * attrs["level0_magnification"] / attrs["target_magnification"]
    assert side == attrs["patch_size_level0"] == int(listed[0]["width"])
    assert attrs["slide_path"].endswith("corrected.tiff") == ("--corrected" in flags)
    if level is not None:
        with openslide.OpenSlide(path := attrs["slide_path"]) as theirs, open_slide(path) as ours:
            seen = theirs.read_region(coords[-1], level, (size, size)).convert("RGB")
            meant = ours.read(Box(*coords[-1].tolist(), int(side), int(side)), side / size)
        assert np.abs(meant.astype(int) - seen).mean() < 1


def test_h5_passes_over_a_level_that_trident_would_misread(results, tmp_path):
    with tifffile.TiffWriter(slide := tmp_path / "a.tiff") as file:
        for reduced, side in enumerate((1023, 256)):
            file.write(np.zeros((side, side, 3), np.uint8), tile=(256, 256), subfiletype=reduced)
    report = Report.load(folder := results / "slides/a.tiff")
    write_h5(tmp_path / "a.h5", report, folder, slide, Tiling(64, 2), trident=True)
    with h5py.File(tmp_path / "a.h5") as file:
        attrs = file["coords"].attrs
        assert (attrs["patch_level"], attrs["patch_size"]) == (0, 256)
        assert attrs["target_magnification"] == attrs["level0_magnification"]


def test_h5_counts_from_the_corner_of_the_canvas(results, tmp_path):
    report, corners = Report.load(folder := results / "slides/a.tiff"), []
    for report.slide.origin in (0, 0), (700, 90):
        write_h5(tmp_path / "a.h5", report, folder, tmp_path / "gone", Tiling(), trident=False)
        with h5py.File(tmp_path / "a.h5") as file:
            corners.append(file["coords"][:])
    assert np.unique(corners[1] - corners[0], axis=0).tolist() == [[700, 90]]
