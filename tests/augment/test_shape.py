import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from stainqc.learn import AugmentationRanges, augment

RANDOM = np.random.default_rng(0)


def ramps(height, width):
    """Red and green hold each pixel's own x and y, so a warp can be read back from them."""
    y, x = np.mgrid[:height, :width].astype(np.float32)
    return np.dstack([x, y, np.zeros_like(x)]) / 256


def test_basic_gives_the_eight_turns_of_a_square_and_nothing_else():
    picture = RANDOM.integers(0, 256, (6, 6, 3), np.uint8)
    turns = {np.rot90(side, k).tobytes() for side in (picture, picture[::-1]) for k in range(4)}
    assert {one.tobytes() for one in augment(np.stack([picture] * 100), "basic", 0)} == turns


def test_an_oblong_keeps_its_shape():
    picture = RANDOM.integers(0, 256, (4, 6, 3), np.uint8)
    mirrored = {picture[::down, ::across].tobytes() for down in (1, -1) for across in (1, -1)}
    assert {one.tobytes() for one in augment(np.stack([picture] * 50), "basic", 0)} == mirrored


def test_scaling_magnifies_about_the_centre():
    after = 256 * augment(ramps(41, 61), AugmentationRanges(scale=(1.25, 1.25)))
    assert after[20, 30, :2] == pytest.approx((30, 20), abs=1e-3)
    assert after[30, 50, :2] == pytest.approx((46, 28), abs=1e-3)


def test_elastic_displacements_are_as_large_and_smooth_as_simards():
    picture = ramps(96, 128)
    ranges = AugmentationRanges(elastic_alpha=(100, 100), elastic_sigma=(10, 10))
    ours = 256 * (augment(np.stack([picture] * 40), ranges, 0) - picture)[:, 8:-8, 8:-8]
    simards = 100 * gaussian_filter(RANDOM.uniform(-1, 1, (600, 600)), 10, mode="wrap")
    for axis in (0, 1):
        assert ours[..., axis].std() == pytest.approx(simards.std(), rel=0.1)
        assert np.diff(ours[..., axis]).std() == pytest.approx(np.diff(simards).std(), rel=0.1)


def test_blur_is_scipys():
    picture = RANDOM.random((20, 30, 3), np.float32)
    ours = augment(picture, AugmentationRanges(blur_sigma=(1.5, 1.5)))
    assert ours == pytest.approx(gaussian_filter(picture, (1.5, 1.5, 0), mode="nearest"), abs=1e-5)


def test_morphology_adds_noise_of_up_to_a_tenth_of_white():
    noise = augment(np.full((200, 32, 32, 3), 0.5, np.float32), "morphology", 0).std((1, 2, 3))
    assert noise.min() < 0.005
    assert noise.max() == pytest.approx(0.1, abs=0.005)
