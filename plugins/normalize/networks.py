"""The two trained normalizers, as ONNX models on N × 3 × H × W colours from 0 to 1."""

from pathlib import Path

import numpy as np

from stainqc import Pixels
from stainqc.colour import ContextNormalizer, Palette

_MODELS = Path(__file__).parent
STYLE_COLOURS = 1024


class Network(ContextNormalizer):
    """Tellez et al. 2019: a U-Net that has learnt to undo heavy colour augmentation."""

    name = "network"
    shipped_model = _MODELS / "network.onnx"
    margin = 96
    stride = 32

    def predict(self, pixels: Pixels, palette: Palette) -> np.ndarray:
        return _to_colours(self.model.run(_to_batch(pixels))[0])


class Style(ContextNormalizer):
    """Bug et al. 2017: a pixelwise network whose gates follow the texture around each pixel."""

    name = "style"
    shipped_model = _MODELS / "style.onnx"
    margin = 64
    stride = 8

    def predict(self, pixels: Pixels, palette: Palette) -> np.ndarray:
        # The whole slide's colours set the statistics, so that blocks join without a seam.
        colours = _to_batch(style_colours(palette)[None])[:, :, 0]
        return _to_colours(self.model.run(_to_batch(pixels), colours)[0])


def style_colours(palette: Palette) -> Pixels:
    return palette.colours[np.linspace(0, len(palette.colours) - 1, STYLE_COLOURS).astype(int)]


def _to_batch(pixels: Pixels) -> np.ndarray:
    return np.ascontiguousarray(pixels.transpose(2, 0, 1)[None], np.float32) / 255


def _to_colours(batch: np.ndarray) -> np.ndarray:
    return 255 * batch[0].transpose(1, 2, 0)
