"""The network: RGB levels in, a map for each class out."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..unet import UNet
from .batches import MAPS


class Segmenter(nn.Module):
    """Logits for MAPS. It works at half size, and gives each of four pixels its own answer."""

    def __init__(self) -> None:
        super().__init__()
        self.unet = UNet(3, 4 * len(MAPS), (16, 32, 64, 96, 128), stride=2)

    def forward(self, levels: Tensor) -> Tensor:
        # Near optical density, in which ink and stain add up, but bounded where light runs out.
        density = (265 / (levels + 10)).log() - 0.3
        with torch.autocast(
            levels.device.type, torch.bfloat16, levels.is_cuda, cache_enabled=False
        ):
            logits = self.unet(density.contiguous(memory_format=torch.channels_last))
        return functional.pixel_shuffle(logits.float(), 2)


class Likelihoods(nn.Module):
    """What is exported: some of the maps, from 0 to 1."""

    def __init__(self, segmenter: Segmenter, names: Sequence[str]) -> None:
        super().__init__()
        self.segmenter = segmenter
        self.channels = [MAPS.index(name) for name in names]

    def forward(self, levels: Tensor) -> Tensor:
        logits = self.segmenter(levels)
        return torch.cat([logits[:, index : index + 1] for index in self.channels], 1).sigmoid()
