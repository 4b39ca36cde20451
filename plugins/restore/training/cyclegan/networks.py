"""The generator, and the discriminator that Zhu et al. use for pictures of 128 pixels."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from stainqc.colour import USUAL_GLASS

from ...layout import PIXELS_A_NODE
from ..restorer.network import Restorer
from ..restorer.unet import enlarged

# The colour matrices are averaged over this many nodes a side, which is a sigma of about half.
_NODES = 4
# The restorer's hints for a scan at full resolution, with no glass or stain to go by.
_HINTS = (*[USUAL_GLASS / 255] * 3, 0, 0, 0, _NODES / 2)


class Generator(nn.Module):
    """From pictures to pictures, both from −1 to 1. Their sides are multiples of `SIDE_STEP`.

    The default restorer's network, told nothing of the slide, gives each pixel a colour matrix, and
    two more layers repaint the detail. It has no instance norm, which discards a patch's colour.
    """

    hints: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.width, self.restorer = width, Restorer(width)
        self.detail_stem = nn.Conv2d(6, width, 4, 2, 1)
        self.detail_head = nn.Conv2d(width, 12, 3, padding=1)
        for weights in self.detail_head.parameters():
            nn.init.zeros_(weights)
        self.register_buffer("hints", torch.tensor([_HINTS]), persistent=False)

    def forward(self, pictures: Tensor) -> Tensor:
        light = ((pictures + 1) / 2).clamp(0, 1)
        # The ones are an ink mask to the restorer, and then take each matrix's offset.
        pixels = torch.cat([light, torch.ones_like(light[:, :1])], 1)
        no_stain = torch.zeros_like(light[:, :, :1, 0]).transpose(1, 2)
        hints = self.hints + no_stain[:, 0, :1]
        field = self.restorer(pixels, no_stain, hints)
        field = enlarged(functional.avg_pool2d(field, _NODES), float(_NODES * PIXELS_A_NODE))
        colours = torch.cat([(row * pixels).sum(1, keepdim=True) for row in field.split(4, 1)], 1)
        detail = self.detail_stem(torch.cat([4 * colours.clamp(0, 1) - 2.8, pictures], 1)).relu()
        return 2 * (colours + 0.1 * functional.pixel_shuffle(self.detail_head(detail), 2)) - 1


def discriminator(width: int) -> nn.Module:
    """A PatchGAN: one score for each window of 70 pixels."""
    layers: list[nn.Module] = [nn.Conv2d(3, width, 4, 2, 1), nn.LeakyReLU(0.2, inplace=True)]
    for factor, stride in ((1, 2), (2, 2), (4, 1)):
        layers += [
            nn.Conv2d(factor * width, 2 * factor * width, 4, stride, 1, bias=False),
            nn.InstanceNorm2d(2 * factor * width),
            nn.LeakyReLU(0.2, inplace=True),
        ]
    network = nn.Sequential(*layers, nn.Conv2d(8 * width, 1, 4, 1, 1))
    for name, weights in network.named_parameters():
        nn.init.normal_(weights, std=0.02 if name.endswith("weight") else 0)
    return network
