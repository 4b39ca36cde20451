"""Sets of scans of one field: simulated, or real ones brought into register."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import imagecodecs
import numpy as np
from PIL import Image

from stainqc import Pixels

_BORDER = 4


@dataclass(frozen=True)
class Scanner:
    """It changes colour in light and in display values, which is no method's own model."""

    strength: float = 1.0
    saturation: float = 1.0
    hue_degrees: float = 0.0
    flare: float = 0.0
    glass: tuple[int, int, int] = (245, 245, 245)
    blur: float = 0.4
    jpeg_quality: int = 90

    def scan(self, pixels: Pixels, rng: np.random.Generator) -> Pixels:
        light = np.minimum(pixels / np.float32(245), 1) ** 2.2
        light = cv2.GaussianBlur(self.flare + (1 - self.flare) * light, (0, 0), self.blur)
        shown = light ** (self.strength / 2.2)
        grey = shown.mean(2, keepdims=True)
        turn, _ = cv2.Rodrigues(np.full(3, np.radians(self.hue_degrees) / 3**0.5))
        shown = (grey + self.saturation * (shown - grey) @ turn.T) * self.glass
        noisy = np.rint(shown + rng.normal(0, 1, shown.shape)).clip(0, 255).astype(np.uint8)
        return imagecodecs.jpeg8_decode(imagecodecs.jpeg8_encode(noisy, level=self.jpeg_quality))


SCANNERS = (
    Scanner(),
    Scanner(strength=0.35, saturation=0.9, glass=(250, 249, 250)),
    Scanner(strength=0.6, saturation=1.3, hue_degrees=6, flare=0.03, glass=(238, 238, 236)),
    Scanner(strength=0.8, saturation=1.6, hue_degrees=-20, glass=(254, 254, 254), blur=0.3),
    Scanner(strength=1.25, saturation=0.8, hue_degrees=14, glass=(242, 238, 234), blur=0.5),
)


def read(path: Path) -> Pixels:
    with Image.open(path) as image:
        return np.asarray(image.convert("RGB"))


def simulated(field: Pixels) -> list[Pixels]:
    rng = np.random.default_rng(0)
    return [scanner.scan(field, rng) for scanner in SCANNERS]


def registered(folder: Path) -> list[Pixels]:
    """The folder's images on the first one's grid. They must be within a few pixels of it."""
    scans = [read(path) for path in sorted(folder.glob("*.png"))]
    height, width = np.min([scan.shape[:2] for scan in scans], axis=0).tolist()
    greys = [scan[:height, :width, 1].astype(np.float32) for scan in scans]
    until = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 100, 1e-5)
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    aligned = []
    for scan, grey in zip(scans, greys, strict=True):
        start = np.eye(2, 3, dtype=np.float32)
        _, warp = cv2.findTransformECC(greys[0], grey, start, cv2.MOTION_AFFINE, until, None, 3)
        moved = cv2.warpAffine(scan, warp, (width, height), None, flags, cv2.BORDER_REPLICATE)
        aligned.append(moved[_BORDER:-_BORDER, _BORDER:-_BORDER])
    return aligned
