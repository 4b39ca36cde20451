"""The U-Net that the restorer and its refiner are built on."""

import itertools
from collections.abc import Sequence

from torch import Tensor, nn
from torch.nn import functional

HINT_WIDTH = 128


class UNet(nn.Module):
    """Each level has half the resolution of the one before. The `light` finest do less work."""

    def __init__(self, widths: Sequence[int], light: int) -> None:
        super().__init__()
        pairs = list(itertools.pairwise(widths))
        blocks = [(width, level < light) for level, width in enumerate(widths)]
        self.encoders = nn.ModuleList(_Block(*block) for block in blocks)
        self.downs = nn.ModuleList(nn.Conv2d(fine, coarse, 2, 2) for fine, coarse in pairs)
        self.whole = nn.Sequential(nn.Linear(widths[-1], HINT_WIDTH), nn.ReLU())
        self.middle = _Block(*blocks[-1])
        self.ups = nn.ModuleList(nn.Conv2d(coarse, 2 * fine, 1) for fine, coarse in pairs)
        self.decoders = nn.ModuleList(_Block(*block) for block in blocks[:-1])

    def through_unet(self, features: Tensor, condition: Tensor) -> Tensor:
        skips = [self.encoders[0](features, condition)]
        for down, encoder in zip(self.downs, list(self.encoders)[1:], strict=True):
            skips.append(encoder(down(skips[-1]), condition))
        features = skips.pop()
        condition = condition + self.whole(features.mean((2, 3)))
        features = self.middle(features, condition)
        for up, decoder in zip(list(self.ups)[::-1], list(self.decoders)[::-1], strict=True):
            # The pen's colour, known at a coarse level, decides how fine detail is to be read.
            gain, shift = enlarged(up(features)).chunk(2, 1)
            features = decoder(skips.pop() * (1 + gain.tanh()) + shift, condition)
        return features


class _Block(nn.Module):
    """A residual pair of convolutions, steered by the hints."""

    def __init__(self, width: int, light: bool) -> None:
        super().__init__()
        self.steer = nn.Linear(HINT_WIDTH, 2 * width)
        self.first = nn.Conv2d(width, width, 3, padding=1)
        self.second = nn.Conv2d(width, width, 1 if light else 3, padding=0 if light else 1)

    def forward(self, features: Tensor, condition: Tensor) -> Tensor:
        gain, shift = self.steer(condition)[..., None, None].chunk(2, 1)
        inner = self.first(features) * (1 + gain.tanh()) + shift
        return features + self.second(inner.relu())


def enlarged(features: Tensor, times: float = 2.0) -> Tensor:
    return functional.interpolate(features, scale_factor=times, mode="bilinear")
