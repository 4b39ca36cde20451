"""A patch of cells and fibres that repeats without a seam."""

import functools

import cv2
import numpy as np

from stainqc.resizing import resize

# A prime number of JPEG blocks, so that no two tiles of a slide are alike.
_SIDE = 8 * 131
_NUCLEI_PER_MM2 = 5000
# Cells are drawn no coarser than this, then averaged as a scanner would.
_COARSEST_MPP = 1.0


def smooth_noise(rng: np.random.Generator, shape: tuple[int, int], scale: float) -> np.ndarray:
    """Noise of unit spread whose features are about `scale` pixels wide."""
    coarse = [max(round(side / max(scale, 1)), 1) + 2 for side in shape]
    noise = rng.standard_normal(coarse, np.float32)
    return cv2.resize(noise, shape[::-1], interpolation=cv2.INTER_CUBIC) / 0.85


@functools.lru_cache(maxsize=4)
def cell_texture(mpp: float, seed: int) -> np.ndarray:
    """The strength of the nuclear dye and of the counterstain, as two channels."""
    rng = np.random.default_rng(seed)
    drawn_mpp = min(mpp, _COARSEST_MPP)
    nuclei = np.zeros((_SIDE, _SIDE), np.float32)
    for _ in range(int(_NUCLEI_PER_MM2 * (_SIDE * drawn_mpp / 1000) ** 2)):
        x, y = rng.integers(0, _SIDE, 2).tolist()
        axes = np.maximum(rng.uniform((2.8, 1.8), (5, 3.2)) / drawn_mpp, 1).round().astype(int)
        angle, strength = rng.uniform(0, 180), rng.uniform(0.8, 1.6)
        for centre in ((x + dx, y + dy) for dx in (-_SIDE, 0, _SIDE) for dy in (-_SIDE, 0, _SIDE)):
            cv2.ellipse(nuclei, centre, axes.tolist(), angle, 0, 360, strength, cv2.FILLED)
    chromatin = 1 + 0.22 * _periodic_noise(rng, 0.45 / drawn_mpp)
    fibres = np.abs(_periodic_noise(rng, 2.5 / drawn_mpp) + _periodic_noise(rng, 9 / drawn_mpp))
    stroma = np.clip(3 * fibres, 0.15, 1) * (
        0.55
        + 0.1 * _periodic_noise(rng, 0.45 / drawn_mpp)
        + 0.1 * _periodic_noise(rng, 4 / drawn_mpp)
    )
    texture = np.dstack([nuclei * chromatin + 0.2 * stroma, stroma * np.where(nuclei > 0, 0.5, 1)])
    # No lens gives edges sharper than this.
    texture = cv2.GaussianBlur(
        texture.clip(0).astype(np.float32), (0, 0), max(0.3 / drawn_mpp, 0.4)
    )
    side = max(round(_SIDE * drawn_mpp / mpp), 1)
    return resize(texture, (side, side))


def _periodic_noise(rng: np.random.Generator, sigma: float) -> np.ndarray:
    frequencies = np.fft.fftfreq(_SIDE)[:, None] ** 2 + np.fft.rfftfreq(_SIDE) ** 2
    spectrum = np.fft.rfft2(rng.standard_normal((_SIDE, _SIDE), np.float32))
    noise = np.fft.irfft2(spectrum * np.exp(-2 * (np.pi * sigma) ** 2 * frequencies))
    return noise / noise.std()
