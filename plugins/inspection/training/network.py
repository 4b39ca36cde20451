"""The network: RGB levels in, a map for each class out."""

from torch import Tensor, nn

from stainqc.learn import UNet

from .batches import MAPS


class Segmenter(nn.Module):
    """Likelihoods of MAPS. It works at half size, and gives each of four pixels its own answer."""

    def __init__(self) -> None:
        super().__init__()
        self.unet = UNet(3, 4 * len(MAPS), (16, 32, 64, 96, 128), stride=2)

    def logits(self, levels: Tensor) -> Tensor:
        # Near optical density, in which ink and stain add up, but bounded where light runs out.
        return self.unet.subpixel_logits((265 / (levels + 10)).log() - 0.3)

    def forward(self, levels: Tensor) -> Tensor:
        return self.logits(levels).sigmoid()
