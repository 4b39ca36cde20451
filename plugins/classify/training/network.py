"""The paper's nine-convolution classifier."""

from torch import Tensor, nn

_FILTERS = (32, 64, 64, 128, 128, 256, 256, 512, 512)
_DENSE_UNITS = 512
# The paper does not give the slope of its leaky ReLU.
_LEAK = 0.2


class PatchNetwork(nn.Module):
    """From N × 3 × H × W in 0..1 to one logit a class."""

    def __init__(self, classes: int, narrowing: int = 1) -> None:
        super().__init__()
        filters, units = [count // narrowing for count in _FILTERS], _DENSE_UNITS // narrowing
        layers: list[nn.Module] = []
        for number, (before, after) in enumerate(zip((3, *filters), filters, strict=False), 1):
            stride = 1 if number % 2 else 2
            convolution = nn.Conv2d(before, after, 3, stride, padding=1, bias=False)
            layers += [convolution, nn.BatchNorm2d(after), nn.LeakyReLU(_LEAK, inplace=True)]
        self.convolutions = nn.Sequential(*layers)
        self.head = nn.Sequential(
            nn.Dropout(0.5),
            nn.Linear(filters[-1], units, bias=False),
            nn.BatchNorm1d(units),
            nn.LeakyReLU(_LEAK),
            nn.Linear(units, classes),
        )

    def features(self, patches: Tensor) -> Tensor:
        return self.convolutions(2 * patches - 1).mean((2, 3))

    def forward(self, patches: Tensor) -> Tensor:
        return self.head(self.features(patches))
