import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import stainqc
from stainqc.slide.formats.image.source import load_image
from support.formats import picture


def test_a_users_process_keeps_pillows_limit():
    code = "import stainqc.slide.formats.image.reader, PIL.Image; assert PIL.Image.MAX_IMAGE_PIXELS"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.tiff"])
def test_a_picture_past_pillows_limit_is_loaded(tmp_path, monkeypatch, name):
    Image.fromarray(pixels := picture(300, 200)).save(tmp_path / name, quality=95)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 10_000)
    assert np.abs(np.asarray(load_image(tmp_path / name), int) - pixels).mean() < 2


def test_a_picture_past_pillows_limit_is_read_whole(tmp_path, monkeypatch):
    Image.fromarray(pixels := picture(9000, 40)).save(tmp_path / "a.png")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 170_000)
    with stainqc.open_slide(tmp_path / "a.png") as slide:
        assert np.array_equal(slide.read(slide.box), pixels)
