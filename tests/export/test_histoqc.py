import io
import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from stainqc import Report, State
from stainqc.export.histoqc import write_histoqc
from stainqc.export.histoqc_columns import COLUMNS


def exported(results, pictures=None):
    """The preamble's lines and the rows, split as HistoQC's viewer splits them."""
    stream = io.StringIO()
    write_histoqc(results, stream, pictures)
    preamble, table = re.split(r"#dataset:\s?", stream.getvalue())
    header, *rows = (line.split("\t") for line in table.splitlines())
    return preamble.splitlines(), [dict(zip(header, row, strict=True)) for row in rows]


def test_layout_and_units(judged):
    slide, report, folder = judged
    preamble, (row,) = exported([(report, folder)])
    keys = ["start_time", "pipeline", "outdir", "config_file", "command_line_args"]
    assert [line.split("\t")[0] for line in preamble] == [f"#{key}:" for key in keys]
    assert [*list(row)[:2], list(row)[-1]] == ["filename", "comments", "warnings"]
    assert (row["filename"], row["width"], row["base_mag"]) == ("a.tiff", "2048", "10.0")
    assert row["comment"] == ""
    assert "out of focus" in row["warnings"]
    sharp_pixels = (slide.tissue - slide.blur).area_mm2 / 0.008**2
    assert int(row["pixels_to_use"]) == pytest.approx(sharp_pixels, rel=0.06)
    assert float(row["background_chan1_brightness"]) == pytest.approx(244, abs=2)
    blurred = slide.blur.share_of(slide.tissue)
    assert float(row["blurry_removed_percent"]) == pytest.approx(blurred, abs=0.04)


def test_every_column_is_measured(judged):
    assert {name for _, name, _ in COLUMNS} <= set(judged[1].measurements)


def test_pictures_lie_where_the_viewer_looks(judged, tmp_path):
    slide, report, folder = judged
    exported([(report, folder)], tmp_path)
    kinds = ("thumb", "thumb_small", "mask_use", "fuse", "pen_markings", "blurry")
    seen = {k: np.array(Image.open(tmp_path / "a.tiff" / f"a.tiff_{k}.png")) for k in kinds}
    assert max(seen["thumb_small"].shape) == 500
    assert seen["fuse"].shape == seen["thumb"].shape
    assert (seen["blurry"] > 0).mean() == pytest.approx(slide.blur.share, abs=0.02)
    assert not seen["pen_markings"].any()


def test_awkward_and_repeated_names_get_rows_and_folders_of_their_own(tmp_path):
    names = ["a.svs", "a.svs", "A.svs", "..", "../up", "=1+1", 'x\t"\n#dataset:', "é" * 127]
    reports = [Report.unjudged(Path("x"), State.DAMAGED, f"{name} is cut.") for name in names]
    for report, name in zip(reports, names, strict=True):
        report.slide.name = name
    _, rows = exported([(report, tmp_path / "gone") for report in reports], tmp_path / "out")
    given = [row["filename"] for row in rows]
    assert given[:2] == ["a.svs", "2_a.svs"]
    assert sorted(given) == sorted(path.name for path in (tmp_path / "out").iterdir())
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
    assert not any(cell.startswith("=") for row in rows for cell in row.values())
    assert {row["pixels_to_use"] for row in rows} == {"-100"}
