"""Small segmentation models that call the dark parts of a picture dark, and a slide with some."""

import numpy as np
import torch

from stainqc.learn import export_onnx
from stainqc.testing import make_slide

DESCRIBED = {"classes": "background,light,dark", "mpp": "2"}


class Darkness(torch.nn.Module):
    """It looks 6 pixels to each side."""

    def __init__(self, before=lambda pixels: pixels, after=lambda logits: logits):
        super().__init__()
        self.before, self.after = before, after
        self.blur = torch.nn.Conv2d(3, 3, 13, padding=6, groups=3, bias=False)
        torch.nn.init.constant_(self.blur.weight, 1 / 13**2)

    def forward(self, pixels):
        smooth = self.blur(self.before(pixels))
        red, green = smooth[:, :1], smooth[:, 1:2]
        return self.after(60 * torch.cat([green - 0.85, 0 * red, 0.45 - red], 1))


def exported(folder, network=None, example=None, metadata=DESCRIBED, any_size=True):
    example = torch.rand(1, 3, 128, 128) if example is None else example
    path = folder / "segmenter.onnx"
    export_onnx(network or Darkness(), path, {"in": example}, any_size=any_size, metadata=metadata)
    return path


def half_dark_slide(path):
    def darken_right(pixels, box):
        right = np.arange(box.x, box.right) >= 1024
        pixels[..., 0][right & (pixels.min(axis=2) < 225)] //= 3
        return pixels

    return make_slide(path, width=2048, height=1500, retouch=darken_right)
