"""The U-Net of Tellez et al., told its slide's colours and ending in a change of colour."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from stainqc.colour import GLASS
from stainqc.learn import natural_density

# Two sets of relative densities, and the slide's own strength and contrast.
_FILTERS = (8, 32, 64, 128, 256, 512)
_GLASS = float(GLASS[0]) / 255
# The mean optical density of ordinary H&E, in natural logarithms. It is only where training starts.
_USUAL_DENSITY = (0.37, 0.74, 0.37)


def _layer(inputs: int, outputs: int, stride: int = 1) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, stride, padding=1, bias=False),
        nn.BatchNorm2d(outputs),
        nn.LeakyReLU(0.2, inplace=True),
    )


class TellezUNet(nn.Module):
    """Colours from 0 to 1, in and out. The sides must be multiples of 32."""

    def __init__(self) -> None:
        super().__init__()
        self.down = nn.ModuleList(_layer(fine, coarse, 2) for fine, coarse in pairwise(_FILTERS))
        self.up = nn.ModuleList(
            _layer(coarse + fine, fine) for coarse, fine in pairwise(_FILTERS[:0:-1])
        )
        self.last = nn.Conv2d(_FILTERS[1], 3 * 4, 3, padding=1)
        nn.init.zeros_(self.last.weight)
        start = torch.cat([torch.tensor(_USUAL_DENSITY).diag(), torch.zeros(1, 3)])
        self.last.bias = nn.Parameter(start.flatten())

    def forward(self, pictures: Tensor, colours: Tensor) -> Tensor:
        """`colours` is N × 3 × K, from all over each picture's slide.

        From a patch alone, pale tissue cannot be told from a pale stain.
        """
        density, slide = (natural_density(one, _GLASS) for one in (pictures, colours[..., None]))
        means = slide.mean(2, keepdim=True).clamp(min=0.01)
        strength = means.mean(1, keepdim=True)
        contrast = (slide.mean(1, keepdim=True) / strength - 1).abs().mean(2, keepdim=True)
        relative, everywhere = density / means, torch.zeros_like(density[:, :1])
        facts = [everywhere + strength.log() + 1, everywhere + 4 * contrast - 2]
        skips = [torch.cat([relative - 1, density / strength - 1, *facts], 1)]
        for layer in self.down:
            skips.append(layer(skips[-1].contiguous(memory_format=torch.channels_last)))
        features = skips.pop()
        for layer in self.up:
            enlarged = functional.interpolate(features, scale_factor=2.0)
            features = layer(torch.cat([enlarged, skips.pop().to(enlarged.dtype)], 1))
        # A matrix for each pixel's own densities, so fine detail need not pass through the layers.
        matrices = functional.interpolate(self.last(features), scale_factor=2.0).float()
        result = matrices[:, 9:]
        for channel in range(3):
            column = matrices[:, 3 * channel : 3 * channel + 3]
            result = result + column * relative[:, channel : channel + 1]
        return _GLASS * (-result.clamp(min=-0.1)).exp()
