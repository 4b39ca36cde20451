"""Each change of colour, with its amount read back from the result by other code."""

import numpy as np
import pytest
from PIL import Image, ImageEnhance
from skimage.color import rgb2hsv

from stainqc.learn import AugmentationRanges, augment

PICTURE = np.random.default_rng(0).uniform(0.3, 0.7, (12, 16, 3)).astype(np.float32)
DYES = np.array([[0.65, 0.70, 0.29], [0.07, 0.99, 0.11], [0.27, 0.57, 0.78]])


def copies(ranges, picture=PICTURE, count=300):
    return augment(np.stack([picture] * count), ranges, seed=1)


def assert_fills(amounts, low, high):
    margin = 0.04 * (high - low)
    assert low - 1e-3 <= amounts.min() < low + margin
    assert high - margin < amounts.max() <= high + 1e-3


def test_hue_turns_by_one_amount_a_picture_and_nothing_else_moves():
    before, after = rgb2hsv(PICTURE), rgb2hsv(copies(AugmentationRanges(hue=0.1)))
    shifts = (after[..., 0] - before[..., 0] + 0.5) % 1 - 0.5
    assert np.ptp(shifts, axis=(1, 2)).max() < 1e-3
    assert_fills(shifts, -0.1, 0.1)
    assert np.abs(after[..., 1:] - before[..., 1:]).max() < 1e-5


def test_saturation_goes_from_grey_to_nearly_double():
    pink = np.full((2, 2, 3), (0.8, 0.64, 0.72), np.float32)  # saturation 0.2
    after = rgb2hsv(copies(AugmentationRanges(saturation=1), pink))
    assert_fills(after[..., 1], 0, 0.2 * 1.8)
    assert after[..., 2] == pytest.approx(0.8)


def test_value_goes_from_black_to_full():
    assert_fills(copies(AugmentationRanges(value=1))[:, 0, 0].max(axis=1), 0, 1)


def test_grey_glass_takes_no_hue():
    glass = np.full((4, 4, 3), 240, np.uint8)
    assert (copies(AugmentationRanges(hue=1, saturation=1), glass) == 240).all()


@pytest.mark.parametrize("reach", [0.05, 0.2])
def test_each_dye_gets_its_own_gain_and_offset(reach):
    dyes = DYES / np.linalg.norm(DYES, axis=1, keepdims=True)
    amounts = np.array([[[0.4, 0.4, 0.4], [0.9, 0.9, 0.9]]])
    picture = np.exp(-amounts @ dyes).astype(np.float32)
    after = -np.log(copies(AugmentationRanges(hed=reach), picture)[:, 0]) @ np.linalg.inv(dyes)
    gains = (after[:, 1] - after[:, 0]) / 0.5
    offsets = after[:, 0] - 0.4 * gains
    for dye in range(3):
        assert_fills(gains[:, dye], 1 - reach, 1 + reach)
        assert_fills(offsets[:, dye], -reach, reach)
    correlations = np.corrcoef(np.hstack([gains, offsets]).T) - np.eye(6)
    assert np.abs(correlations).max() < 0.2


@pytest.mark.parametrize("ratio", [0.5, 1.35])
@pytest.mark.parametrize(
    ("name", "enhancer"),
    [("brightness", ImageEnhance.Brightness), ("contrast", ImageEnhance.Contrast)],
)
def test_brightness_and_contrast_are_pillows(name, enhancer, ratio):
    picture = (PICTURE * (255, 120, 200)).astype(np.uint8)
    ours = augment(picture, AugmentationRanges(**{name: (ratio, ratio)}))
    pillows = np.asarray(enhancer(Image.fromarray(picture)).enhance(ratio))
    assert np.abs(ours.astype(int) - pillows).max() <= 1
