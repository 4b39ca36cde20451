import cv2
import numpy as np
import pytest

from stainqc.testing.scene import EOSIN, HAEMATOXYLIN
from stainqc.testing.texture import cell_texture


@pytest.fixture(scope="session")
def nuclei():
    """Where `stained` puts them."""
    return cell_texture(1.0, 0)[:256, :256, 0] > 0.8


@pytest.fixture(scope="session")
def stained():
    """Paints a field at 1 µm a pixel from known dyes, with glass in its first 32 columns."""

    def paint(first=1.0, second=1.0, dyes=(HAEMATOXYLIN, EOSIN), glass=(244, 244, 244), noise=0.7):
        amounts = cell_texture(1.0, 0)[:256, :256] * (first, second)
        amounts[:, :32] = 0
        light = glass * np.exp(-amounts @ np.array(dyes))
        light += np.random.default_rng(0).normal(0, noise, light.shape)
        return np.rint(light).clip(0, 255).astype(np.uint8)

    return paint


@pytest.fixture(scope="session")
def difference():
    """The mean CIE76 distance between two pictures."""

    def distance(first, second):
        one, other = (cv2.cvtColor(np.float32(p) / 255, cv2.COLOR_RGB2Lab) for p in (first, second))
        return float(np.linalg.norm(one - other, axis=2).mean())

    return distance
