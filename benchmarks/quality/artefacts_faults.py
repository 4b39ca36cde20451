"""Generated faults, painted onto any picture. Each returns the picture and its true mask."""

import cv2
import numpy as np

from stainqc import Pixels

Painted = tuple[Pixels, np.ndarray]


def _grid(pixels: Pixels, mpp: float, centre: tuple[float, float]) -> tuple[np.ndarray, np.ndarray]:
    """µm across and down from a point given as shares of the width and height."""
    height, width = pixels.shape[:2]
    y, x = np.ogrid[:height, :width]
    return (x - centre[0] * width) * mpp, (y - centre[1] * height) * mpp


def _dimmed(pixels: Pixels, passed: np.ndarray) -> Pixels:
    return (pixels * passed[..., None].astype(np.float32)).clip(0, 255).astype(np.uint8)


def fold(
    pixels: Pixels,
    mpp: float,
    centre: tuple[float, float] = (0.5, 0.5),
    width_um: float = 200,
    length_um: float = 2500,
    angle: float = 0.6,
) -> Painted:
    """A bent strip on which the tissue from beside it lies a second time."""
    x, y = _grid(pixels, mpp, centre)
    along, across = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
    reach = 2 * along / length_um
    strip = abs(across - 0.05 * length_um * reach**2) < width_um / 2 * (1 - reach**6)
    upper = np.roll(pixels, round(width_um / mpp), axis=0) / np.float32(245)
    return np.where(strip[..., None], pixels * upper.clip(0, 1), pixels).astype(np.uint8), strip


def bubble(
    pixels: Pixels,
    mpp: float,
    centre: tuple[float, float] = (0.5, 0.5),
    radius_um: float = 600,
    rim_um: float = 50,
    rim_passes: float = 0.4,
    stretch: float = 1.0,
) -> Painted:
    """A dark rim around tissue that the air makes hazy."""
    x, y = _grid(pixels, mpp, centre)
    beyond = np.hypot(x / stretch, y) - radius_um
    hazy = cv2.addWeighted(pixels, 0.8, np.full_like(pixels, 240), 0.2, 0)
    rim = 1 - (1 - rim_passes) * np.exp(-((2 * beyond / rim_um) ** 2))
    return _dimmed(np.where(beyond[..., None] < 0, hazy, pixels), rim), beyond < rim_um / 2


def edge(
    pixels: Pixels,
    mpp: float,
    centre: tuple[float, float] = (0.4, 0.5),
    width_um: float = 80,
    passes: float = 0.45,
    angle: float = 0.05,
) -> Painted:
    x, y = _grid(pixels, mpp, centre)
    line = abs(x * np.cos(angle) - y * np.sin(angle)) < width_um / 2
    return _dimmed(pixels, np.where(line, passes, 1)), line


def dust(
    pixels: Pixels, mpp: float, centre: tuple[float, float] = (0.5, 0.5), count: int = 12
) -> Painted:
    rng = np.random.default_rng(0)
    x, y = _grid(pixels, mpp, centre)
    specks = np.zeros(pixels.shape[:2], bool)
    for across, down, radius in rng.uniform((-900, -900, 30), (900, 900, 80), (count, 3)):
        specks |= np.hypot(x - across, y - down) < radius
    return _dimmed(pixels, np.where(specks, 0.2, 1)), specks


def stripes(
    pixels: Pixels, mpp: float, lane_um: float = 700, contrast: float = 0.12, vertical: bool = True
) -> Pixels:
    """Light that falls off across each of the scanner's lanes."""
    x, y = _grid(pixels, mpp, (0, 0))
    phase = (x if vertical else y) % lane_um / lane_um
    return _dimmed(pixels, 1 - contrast * phase)
