"""Turns a scene into pixels: coarse maps of dye and ink, times a fine texture."""

import cv2
import numpy as np

from stainqc.geometry import Box, Pixels

from .scene import PENS, Blur, Scene, Section, Stroke
from .texture import cell_texture, smooth_noise

_MAP_MPP = 8.0
_MAP_MAX_SIDE = 3072
# The marker is on the coverslip, above the focal plane, so its edge is soft.
_INK_EDGE_UM = 18.0


class Painter:
    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self._step = max(_MAP_MPP / scene.mpp, max(scene.width, scene.height) / _MAP_MAX_SIDE, 1)
        self._mpp = scene.mpp * self._step
        self._shape = (
            max(round(scene.height / self._step), 1),
            max(round(scene.width / self._step), 1),
        )
        self.tissue = np.zeros(self._shape, bool)
        self.ink = np.zeros(self._shape, bool)
        self.blur = np.zeros(self._shape, bool)
        self._nuclear, self._counter, self._ink = np.zeros((3, *self._shape, 3), np.float32)
        self._texture = cell_texture(scene.mpp, scene.seed % 4)
        for index, section in enumerate(scene.tissue):
            self._lay(section, np.random.default_rng([scene.seed, 0, index]))
        for index, stroke in enumerate(scene.ink):
            self._draw(stroke, np.random.default_rng([scene.seed, 1, index]))
        canvas = Box(0, 0, *self._shape[::-1])
        for blur in scene.blur:
            self.blur[_placed(blur, canvas).within(canvas)] = True
        self._filtered = np.exp(-self._ink) * np.array(scene.glass, np.float32)

    def paint(self, box: Box) -> Pixels:
        scene = self.scene
        pixels = self._sharp(box)
        for blur in scene.blur:
            if part := box & _placed(blur, Box(0, 0, scene.width, scene.height)):
                sigma = blur.sigma_um / scene.mpp
                padded = part.grown(round(4 * sigma) + 1)
                blurred = cv2.GaussianBlur(self._sharp(padded), (0, 0), sigma)
                pixels[part.within(box)] = blurred[part.within(padded)]
        # Sensor noise, which defocus does not smooth.
        noise = np.random.default_rng([scene.seed, box.x, box.y]).integers(
            0, 3, pixels.shape, np.uint8
        )
        return cv2.subtract(cv2.add(pixels, noise), (1, 1, 1, 0))

    def _sharp(self, box: Box) -> Pixels:
        light = self._enlarged(self._filtered, box)
        counter = self._enlarged(self._counter, box)
        if counter.any():
            side = len(self._texture)
            rows, columns = np.arange(box.y, box.bottom) % side, np.arange(box.x, box.right) % side
            nuclei, stroma = cv2.split(self._texture.take(rows, 0).take(columns, 1))
            density = self._enlarged(self._nuclear, box) * cv2.merge([nuclei] * 3)
            density += counter * cv2.merge([stroma] * 3)
            light *= cv2.exp(-density)
        return cv2.convertScaleAbs(light)

    def _enlarged(self, coarse: np.ndarray, box: Box) -> np.ndarray:
        across, down = self._shape[1] / self.scene.width, self._shape[0] / self.scene.height
        to_map = [[across, 0, (box.x + 0.5) * across - 0.5], [0, down, (box.y + 0.5) * down - 0.5]]
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(
            coarse, np.array(to_map), box.shape[::-1], flags=flags, borderMode=cv2.BORDER_REPLICATE
        )

    def _noise(self, rng: np.random.Generator, scale_um: float) -> np.ndarray:
        return smooth_noise(rng, self._shape, scale_um / self._mpp)

    def _lay(self, section: Section, rng: np.random.Generator) -> None:
        height, width = self._shape
        x = ((np.arange(width) + 0.5) / width - section.x) / (section.width / 2)
        y = ((np.arange(height) + 0.5) / height - section.y) / (section.height / 2)
        size_um = min(section.width * width, section.height * height) * self._mpp
        ragged = 0.045 * self._noise(rng, size_um / 5) + 0.01 * self._noise(rng, size_um / 30)
        inside = np.hypot(x, y[:, None]) + ragged < 1
        nests = np.tanh(2 * (self._noise(rng, 700) + 0.6 * self._noise(rng, 160)))
        clefts = np.clip(9 * np.abs(self._noise(rng, 240) + 0.3 * self._noise(rng, 50)), 0.35, 1)
        grain = np.exp(0.13 * self._noise(rng, 22) + 0.1 * self._noise(rng, 60))
        strength = section.strength * clefts * grain
        self._nuclear[inside] = np.outer(
            (strength * (0.95 + 0.3 * nests))[inside], section.nuclear_dye
        )
        self._counter[inside] = np.outer(
            (strength * (0.95 - 0.12 * nests))[inside], section.counterstain
        )
        self.tissue |= inside

    def _draw(self, stroke: Stroke, rng: np.random.Generator) -> None:
        line = np.zeros(self._shape, np.uint8)
        points = np.rint(np.array([stroke.points[0], *stroke.points]) * self._shape[::-1])
        width = max(round(stroke.width_um / self._mpp), 1)
        cv2.polylines(line, [points.astype(np.int32)], False, 1, width)
        soft = cv2.GaussianBlur(line.astype(np.float32), (0, 0), _INK_EDGE_UM / self._mpp)
        uneven = np.exp(0.12 * self._noise(rng, 900) + 0.06 * self._noise(rng, 150))
        passed = PENS[stroke.colour] if isinstance(stroke.colour, str) else stroke.colour
        self._ink -= (stroke.thickness * soft * uneven)[..., None] * np.log(
            passed, dtype=np.float32
        )
        self.ink |= soft > 0.5


def _placed(blur: Blur, canvas: Box) -> Box:
    edges = np.array([blur.left, blur.top, blur.right, blur.bottom]) * (canvas.shape[::-1] * 2)
    return Box.between(*np.rint(edges).astype(int).tolist()) & canvas
