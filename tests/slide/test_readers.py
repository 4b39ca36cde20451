"""A reader that a lab adds works wherever a slide is read."""

import io
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from support import PLUGINS, Daemon, stainqc, wait_until
from support.formats import picture

EXAMPLE = Path(__file__).parents[2] / "examples/numpy_reader.py"


@pytest.fixture
def plugins(tmp_path, probe, monkeypatch):
    folder = shutil.copytree(PLUGINS, tmp_path / "plugins")
    shutil.copy(EXAMPLE, folder)
    monkeypatch.setenv("STAINQC_PLUGINS", str(folder))
    return folder


def test_its_slide_is_awaited_judged_corrected_shown_and_cut_up(plugins, inbox, out, tmp_path):
    with Daemon(out, inbox, "--workers", 1, env={"STAINQC_PATIENCE_SECONDS": "600"}) as daemon:
        np.save(inbox / "a.npy", picture())
        wait_until(lambda: "JSON file" in str(daemon.slides().get("a.npy")))
        assert daemon.slides()["a.npy"]["state"] == "waiting"
        (inbox / "a.json").write_text('{"mpp": 2}')
        slide = daemon.wait_for("a.npy")
        facts = slide["report"]["slide"]
        assert (facts["format"], facts["mpp"], slide["corrected"]) == ("numpy", 2, "written")
        tile = daemon.http.get(f"/api/slides/{slide['id']}/tiles/original/0/0/0.jpg")
    shown = np.asarray(Image.open(io.BytesIO(tile.raise_for_status().content)))
    assert np.abs(shown[:500].astype(int) - picture()[:, :512]).mean() < 2
    stainqc(
        "tiles",
        "a.npy",
        "--out",
        out,
        "--mask",
        "corner",
        "--size",
        128,
        "--images",
        tmp_path / "tiles",
    )
    assert np.array_equal(Image.open(tmp_path / "tiles/x0_y0.png"), picture()[:128, :128])


def test_an_installed_one_serves_a_program_that_only_opens_slides(inbox, tmp_path):
    np.save(inbox / "a.npy", picture())
    (inbox / "a.json").write_text('{"mpp": 2}')
    (record := tmp_path / "site/lab-1.dist-info").mkdir(parents=True)
    (record / "METADATA").write_text("Name: lab\nVersion: 1\n")
    (record / "entry_points.txt").write_text("[stainqc]\nlab = numpy_reader\n")
    shutil.copy(EXAMPLE, record.parent)
    script = "from stainqc import open_slide; print(open_slide('a.npy').mpp)"
    env = os.environ | {"PYTHONPATH": str(record.parent)}
    assert subprocess.check_output([sys.executable, "-c", script], cwd=inbox, env=env) == b"2.0\n"


@pytest.mark.parametrize(
    ("right", "wrong", "words"),
    [
        ('(".npy",)', '".npy"', "must be a tuple"),
        ("[NumpyReader]", "[NumpyReader()]", "subclasses of Reader"),
        ("def open(", "def read(", "abstract"),
    ],
)
def test_a_wrong_one_is_named_when_it_loads(plugins, right, wrong, words):
    (plugins / EXAMPLE.name).write_text(EXAMPLE.read_text().replace(right, wrong))
    printed = " ".join(stainqc("plugins", status=1).stdout.split())
    assert "numpy_reader.py did not load" in printed and words in printed
