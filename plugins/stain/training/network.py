"""Fixed descriptions of texture and of colour, and a small classifier over both."""

import torch
from torch import Tensor, nn

from stainqc.colour import GLASS
from stainqc.learn import Extractor

# Of the histogram: two axes of chroma in optical density, and the log of its strength.
_CHROMA_BINS = 14
_DENSITY_BINS, _LOG_DENSITY_RANGE = 5, (-3.4, 0.0)
_FAINT_DENSITY = 0.02
_HIDDEN = 192


class Recognizer(nn.Module):
    """Takes N × 3 × H × W colours from 0 to 1, and gives each kind's probability."""

    mean: Tensor
    spread: Tensor

    def __init__(self, kinds: int) -> None:
        super().__init__()
        self.extractor = Extractor()
        features = 2 * sum(Extractor.CHANNELS) + _CHROMA_BINS**2 * _DENSITY_BINS
        self.register_buffer("mean", torch.zeros(features))
        self.register_buffer("spread", torch.ones(features))
        self.head = nn.Sequential(
            nn.Dropout(0.2),
            nn.Linear(features, _HIDDEN),
            nn.ReLU(),
            nn.Dropout(0.3),
            nn.Linear(_HIDDEN, kinds),
        )

    def forward(self, pictures: Tensor) -> Tensor:
        return self.logits(self.described(pictures)).softmax(1)

    def described(self, pictures: Tensor) -> Tensor:
        """Nothing in this is learnt, so training works it out once for each example."""
        maps = self.extractor(pictures)
        means = [one.mean((2, 3)) for one in maps]
        powers = [(one * one).mean((2, 3)).sqrt() for one in maps]
        return (torch.cat([*means, *powers, _histogram(pictures)], 1) + 1e-4).sqrt()

    def logits(self, described: Tensor) -> Tensor:
        return self.head((described - self.mean) / self.spread)


def _histogram(pictures: Tensor) -> Tensor:
    """The share of the stained pixels that is near each colour."""
    light = nn.functional.avg_pool2d(pictures, 2).flatten(2).clamp(min=0.004)
    density = (float(GLASS[0]) / 255 / light).log() / 2.303
    red, green, blue = density[:, 0:1], density[:, 1:2], density[:, 2:3]
    strength = density.mean(1, keepdim=True).clamp(min=0) + _FAINT_DENSITY
    across = _near((green - (red + blue) / 2) / strength - 0.3, _CHROMA_BINS)
    along = _near((red - blue) / strength / 1.4, _CHROMA_BINS)
    low, high = _LOG_DENSITY_RANGE
    depth = _near(2 * (strength.log() - low) / (high - low) - 1, _DENSITY_BINS)
    stained = (strength / _FAINT_DENSITY - 1.5).clamp(0, 1)
    rows = (across[:, :, None] * (depth * stained)[:, None]).flatten(1, 2)
    # Scaled before the sum, which half precision could not hold.
    return (rows @ (along / (stained.sum(2, keepdim=True) + 16)).transpose(1, 2)).flatten(1)


def _near(values: Tensor, bins: int) -> Tensor:
    """N × 1 × P values from −1 to 1, each shared between the two nearest of the bins."""
    centres = torch.linspace(-1, 1, bins).view(1, bins, 1)
    return (1 - (values.clamp(-1, 1) - centres).abs() * ((bins - 1) / 2)).relu()
