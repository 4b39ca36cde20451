import csv
import io

import numpy as np
import pytest
from PIL import Image

from stainqc import Box, Settings, UsageError, open_slide
from stainqc.export.tiles import Tiling, export_tiles
from stainqc.pipeline.judge import judge_slide
from stainqc.testing import Stroke, make_slide


def tiles(folder, tiling, images=None, **more):
    stream = io.StringIO()
    count = export_tiles(folder, stream, tiling, images, **more)
    rows = list(csv.DictReader(io.StringIO(stream.getvalue())))
    assert count == len(rows)
    return {Box(*(int(row[key]) for key in ("x", "y", "width", "height"))): row for row in rows}


def test_tiles_cover_the_sharp_tissue_and_nothing_else(judged):
    slide, _, folder = judged
    sharp = slide.tissue - slide.blur
    truth = {
        box: sharp.crop(box, (16, 16)).mean() / 255 for box in Box(0, 0, 2048, 1536).tiles(128)
    }
    found = tiles(folder, Tiling(size=128))
    assert min(truth[box] for box in found) > 0.7
    whole = {box for box, share in truth.items() if share == 1}
    assert len(whole & set(found)) >= 0.9 * len(whole) > 30


@pytest.mark.parametrize(("mpp", "side"), [(None, 128), (0.99, 128), (2, 256), (1.5, 192)])
def test_images_are_the_slides_pixels_at_the_chosen_scale(judged, tmp_path, mpp, side):
    slide, _, folder = judged
    box, row = tiles(folder, Tiling(size=128, mpp=mpp), tmp_path).popitem()
    assert box.width == side
    with open_slide(slide) as opened:
        assert np.array_equal(Image.open(tmp_path / row["file"]), opened.read(box, side / 128))


def test_jpeg_images_are_close_to_the_slides_pixels(judged, tmp_path):
    slide, _, folder = judged
    box, row = tiles(folder, Tiling(size=300, format="jpg"), tmp_path).popitem()
    with open_slide(slide) as opened, Image.open(tmp_path / row["file"]) as image:
        assert image.format == "JPEG"
        assert np.abs(opened.read(box).astype(int) - image).mean() < 3


def test_corrected_tiles_have_lost_their_ink(tmp_path):
    stroke = Stroke(((0, 0.5), (1, 0.5)), "blue", width_um=400)
    slide = make_slide(tmp_path / "inked.tiff", width=2048, height=1280, ink=[stroke])
    judge_slide(slide.path, tmp_path, Settings(stages=["restore"]))
    red = {}
    for corrected in (False, True):
        images = tmp_path / str(corrected)
        found = tiles(tmp_path, Tiling(mask="ink", corrected=corrected), images)
        red[corrected] = np.array(Image.open(images / found[Box(768, 512, 256, 256)]["file"]))[
            ..., 0
        ]
    assert red[False].mean() < 70
    assert red[True].mean() > 150


@pytest.mark.parametrize(
    ("choice", "cause"),
    [
        ({"size": 0}, "size"),
        ({"mpp": float("nan")}, "scale"),
        ({"mpp": 0.25}, "has 1 µm a pixel"),
        ({"min_share": 90}, "share"),
        ({"mask": "../report"}, "no ../report mask"),
    ],
)
def test_a_wrong_choice_names_its_cause(judged, choice, cause):
    with pytest.raises(UsageError, match=cause):
        tiles(judged[2], Tiling(**choice))


def test_another_file_is_not_cut_by_this_ones_mask(judged, tmp_path):
    other = make_slide(tmp_path / "other.tiff", width=512, height=512)
    with pytest.raises(UsageError, match="not the file that was judged"):
        tiles(judged[2], Tiling(), tmp_path, slide=other.path)
