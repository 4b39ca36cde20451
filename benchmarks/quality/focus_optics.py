"""Defocus as a brightfield microscope gives it, by wave optics. Training never sees this model."""

import functools
from pathlib import Path

import cv2
import numpy as np
import tifffile

from stainqc import Pixels

_WAVELENGTHS_UM = (0.61, 0.54, 0.46)
# The condenser is usually stopped down a little, which gives defocused edges their fringes.
_CONDENSER_SHARE = 0.8
_KERNEL_UM = 32


def aperture(mpp: float) -> float:
    """That of a usual 40× objective, or 20×."""
    return 0.75 if mpp < 0.35 else 0.5


def defocused(pixels: Pixels, mpp: float, distance_um: float) -> Pixels:
    """The field with the stage moved by this distance, and fresh sensor noise."""
    channels = [
        cv2.filter2D(np.float32(channel / 255) ** 2.2, -1, _kernel(mpp, distance_um, wavelength))
        for channel, wavelength in zip(cv2.split(pixels), _WAVELENGTHS_UM, strict=True)
    ]
    noise = np.random.default_rng(0).standard_normal(pixels.shape, np.float32)
    levels = cv2.merge(channels).clip(0) ** (1 / 2.2) * 255 + 1.5 * noise
    return levels.clip(0, 255).round().astype(np.uint8)


@functools.cache
def _kernel(mpp: float, distance_um: float, wavelength: float) -> np.ndarray:
    """The transfer function of a weak absorber in partly coherent light, over that in focus."""
    pupil = aperture(mpp)
    x, y = np.meshgrid(*[np.linspace(-1, 1, 61) * _CONDENSER_SHARE * pupil] * 2)
    lit = np.hypot(x, y) <= _CONDENSER_SHARE * pupil
    frequencies = np.linspace(0, 1 / mpp, 400)
    direct = x[lit] ** 2 + y[lit] ** 2
    diffracted = (x[lit] + wavelength * frequencies[:, None]) ** 2 + y[lit] ** 2
    passed = diffracted <= pupil**2
    delay = np.sqrt(1 - diffracted.clip(max=1)) - np.sqrt(1 - direct)
    contrast = np.cos(2 * np.pi * distance_um / wavelength * delay) * passed
    transfer = contrast.sum(1) / np.maximum(passed.sum(1), 1)
    axis = np.fft.fftfreq(round(_KERNEL_UM / mpp) + 1, mpp)
    spectrum = np.interp(np.hypot(axis, axis[:, None]), frequencies, transfer)
    return np.fft.fftshift(np.fft.ifft2(spectrum).real).astype(np.float32)


def write_scan(
    path: Path, pixels: Pixels, mpp: float, codec: str = "jpeg", level: int = 70
) -> Path:
    """As an Aperio scanner would. `level` is JPEG's quality, or JPEG 2000's PSNR in dB."""
    compression = {"jpeg": "jpeg", "jpeg2000": "aperio_jp2000_rgb"}[codec]
    options = {"reversible": False, "codecformat": "j2k"} if codec == "jpeg2000" else {}
    tifffile.imwrite(
        path,
        pixels,
        tile=(240, 240),
        compression=compression,
        compressionargs={"level": level, **options},
        description=f"Aperio Image Library\n|MPP = {mpp}",
        metadata=None,
    )
    return path
