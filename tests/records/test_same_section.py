import cv2
import numpy as np
import pytest
from PIL import Image

from stainqc.pipeline.same_section import show_same_section
from support.formats import section

SECTION = section(384, 320)


def folder_with(path, pixels, tissue=None):
    (path / "masks").mkdir(parents=True)
    Image.fromarray(np.ascontiguousarray(pixels)).save(path / "thumbnail.jpg", quality=88)
    if tissue is not None:
        Image.fromarray(tissue).save(path / "masks/tissue.png")
    return path


def with_a_part_in_common():
    pixels = section(384, 320, seed=1)
    pixels[:, :110] = SECTION[:, :110]
    return pixels


@pytest.mark.parametrize(
    ("pixels", "is_same"),
    [
        (np.rot90(SECTION[9:, :200]), True),
        (cv2.GaussianBlur(cv2.resize(SECTION, None, fx=1.3, fy=1.3), (0, 0), 1.5) // 2, True),
        (section(384, 320, seed=1), False),
        (SECTION[:, ::-1], False),
        (with_a_part_in_common(), False),
        (np.full_like(SECTION, 240), None),
    ],
    ids=["cut and turned", "blurred and dark", "other", "mirrored", "partly alike", "blank"],
)
def test_only_the_same_section_is_alike(tmp_path, pixels, is_same):
    one, other = folder_with(tmp_path / "a", SECTION), folder_with(tmp_path / "b", pixels)
    assert show_same_section(one, other) is show_same_section(other, one) is is_same


def test_what_is_not_tissue_or_not_there_tells_nothing(tmp_path):
    one = folder_with(tmp_path / "a", SECTION)
    bare = folder_with(tmp_path / "b", SECTION, np.zeros((40, 48), np.uint8))
    assert show_same_section(one, bare) is show_same_section(one, tmp_path / "c") is None
