"""The generator and discriminator that Zhu et al. use for pictures of 128 pixels."""

from torch import Tensor, nn

_RESIDUAL_BLOCKS = 6


class Residual(nn.Sequential):
    def __init__(self, width: int) -> None:
        super().__init__(
            *_normalized(_reflecting(width, width, 3)),
            _reflecting(width, width, 3),
            nn.InstanceNorm2d(width),
        )

    def forward(self, features: Tensor) -> Tensor:
        return features + super().forward(features)


def generator(width: int) -> nn.Module:
    """From patches to patches, both from −1 to 1."""
    return _initialized(
        *_normalized(_reflecting(3, width, 7)),
        *_normalized(nn.Conv2d(width, 2 * width, 3, 2, 1, bias=False)),
        *_normalized(nn.Conv2d(2 * width, 4 * width, 3, 2, 1, bias=False)),
        *(Residual(4 * width) for _ in range(_RESIDUAL_BLOCKS)),
        *_normalized(nn.ConvTranspose2d(4 * width, 2 * width, 3, 2, 1, 1, bias=False)),
        *_normalized(nn.ConvTranspose2d(2 * width, width, 3, 2, 1, 1, bias=False)),
        _reflecting(width, 3, 7, bias=True),
        nn.Tanh(),
    )


def discriminator(width: int) -> nn.Module:
    """A PatchGAN: one score for each window of 70 pixels."""
    layers: list[nn.Module] = [nn.Conv2d(3, width, 4, 2, 1), nn.LeakyReLU(0.2, inplace=True)]
    for factor, stride in ((1, 2), (2, 2), (4, 1)):
        convolution = nn.Conv2d(factor * width, 2 * factor * width, 4, stride, 1, bias=False)
        layers += _normalized(convolution, nn.LeakyReLU(0.2, inplace=True))
    return _initialized(*layers, nn.Conv2d(8 * width, 1, 4, 1, 1))


def _reflecting(inputs: int, outputs: int, size: int, bias: bool = False) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, size, padding=size // 2, padding_mode="reflect", bias=bias)


def _normalized(
    convolution: nn.Conv2d | nn.ConvTranspose2d, activation: nn.Module | None = None
) -> list[nn.Module]:
    return [convolution, nn.InstanceNorm2d(convolution.out_channels), activation or nn.ReLU()]


def _initialized(*layers: nn.Module) -> nn.Module:
    network = nn.Sequential(*layers)
    for name, weights in network.named_parameters():
        nn.init.normal_(weights, std=0.02 if name.endswith("weight") else 0)
    return network
