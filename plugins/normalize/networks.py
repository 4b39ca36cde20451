"""The two trained normalizers, as ONNX models on N × 3 × H × W colours from 0 to 1."""

from pathlib import Path

import numpy as np

from stainqc import Model, Pixels, check_model, open_model
from stainqc.colour import GLASS, ContextNormalizer, Palette

_MODELS = Path(__file__).parent
SLIDE_COLOURS = 1024


class Network(ContextNormalizer):
    """Tellez et al. 2019: a U-Net that has learnt to undo heavy colour augmentation."""

    name = "network"
    shipped_model = _MODELS / "network.onnx"
    margin = 96
    stride = 32

    @classmethod
    def check(cls, model: Path | None) -> None:
        if model and _takes_pictures_alone(open_model(model, "onnxruntime")):
            check_model(model, normalizer=cls.name)
        else:
            super().check(model)

    def predict(self, pixels: Pixels, palette: Palette) -> np.ndarray:
        if _takes_pictures_alone(self.model):
            return _to_colours(self.model.run(_to_batch(pixels))[0])
        white = (GLASS / palette.glass).reshape(3, 1, 1)
        colours = _to_batch(slide_colours(palette)[None]) * white
        return _to_colours(self.model.run(_to_batch(pixels) * white, colours[:, :, 0])[0])


class Style(ContextNormalizer):
    """Bug et al. 2017: a pixelwise network whose gates follow the texture around each pixel."""

    name = "style"
    shipped_model = _MODELS / "style.onnx"
    margin = 64
    stride = 8

    def predict(self, pixels: Pixels, palette: Palette) -> np.ndarray:
        # The whole slide's colours set the statistics, so that blocks join without a seam.
        colours = _to_batch(slide_colours(palette)[None])[:, :, 0]
        return _to_colours(self.model.run(_to_batch(pixels), colours)[0])


def slide_colours(palette: Palette) -> Pixels:
    return palette.colours[np.linspace(0, len(palette.colours) - 1, SLIDE_COLOURS).astype(int)]


def _takes_pictures_alone(model: Model) -> bool:
    """As the U-Nets that labs trained with 0.1 do."""
    return list(model.inputs.values()) == [(None, 3, None, None)]


def _to_batch(pixels: Pixels) -> np.ndarray:
    return np.ascontiguousarray(pixels.transpose(2, 0, 1)[None], np.float32) / 255


def _to_colours(batch: np.ndarray) -> np.ndarray:
    return 255 * batch[0].transpose(1, 2, 0)
