"""Feature-aware normalization, after Bug et al. 2017."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from stainqc.learn import Extractor

_LATENT = 24
# Standard deviations of each patch's shift and log stretch along its principal colour axes.
_SHIFT, _STRETCH = 0.8, 0.35


class StyleNetwork(nn.Module):
    """Each pixel is encoded and decoded alone. Between, its surroundings scale and shift it."""

    def __init__(self) -> None:
        super().__init__()
        self.extractor = Extractor()
        self.encode = nn.Sequential(
            nn.Conv2d(3, _LATENT, 1), nn.Tanh(), nn.Conv2d(_LATENT, _LATENT, 1)
        )
        self.gates = nn.ModuleList(
            nn.Conv2d(channels, 2 * _LATENT, 1) for channels in Extractor.CHANNELS
        )
        self.decode = nn.Sequential(
            nn.Conv2d(_LATENT, _LATENT, 1), nn.ReLU(), nn.Conv2d(_LATENT, 3, 1)
        )
        for gate in self.gates:
            nn.init.zeros_(gate.get_parameter("weight"))

    def forward(self, pictures: Tensor, colours: Tensor) -> Tensor:
        """`colours` is N × 3 × K, from all over each picture's slide."""
        with torch.autocast(pictures.device.type, enabled=False):
            # A pale slide spans few levels, which half precision would merge.
            slide = self.encode(2 * colours[..., None] - 1)
            mean = slide.mean(2, keepdim=True)
            spread = ((slide - mean).square().mean(2, keepdim=True) + 1e-5).sqrt()
            latent = (self.encode(2 * pictures - 1) - mean) / spread
        scales = zip(self.extractor(pictures), self.gates, Extractor.STRIDES, strict=True)
        for features, gate, stride in reversed(list(scales)):
            gates = functional.interpolate(gate(features), scale_factor=stride, mode="bilinear")
            latent = latent * 2 * gates[:, :_LATENT].sigmoid() + gates[:, _LATENT:].relu()
        return self.decode(latent).float().sigmoid()


def disturb_principal_colours(pictures: Tensor, axes: Tensor, spreads: Tensor) -> Tensor:
    """PCA augmentation. The columns of `axes` are the training set's principal colour axes."""
    shift, stretch = torch.randn(2, len(pictures), 3, 1, device=pictures.device)
    scores = axes.T @ (pictures.flatten(2) - 1)
    moved = scores * (_STRETCH * stretch).exp() + _SHIFT * shift * spreads[:, None]
    return (axes @ moved + 1).clamp(0, 1).reshape(pictures.shape)
