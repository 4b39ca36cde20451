"""ResNet-50 (He et al.), written out so that training needs no torchvision."""

from torch import Tensor, nn

_STAGES = ((64, 3), (128, 4), (256, 6), (512, 3))
_EXPANSION = 4


class Bottleneck(nn.Module):
    def __init__(self, inputs: int, width: int, stride: int) -> None:
        super().__init__()
        outputs = _EXPANSION * width
        self.residual = nn.Sequential(
            _normalized(inputs, width, 1),
            nn.ReLU(inplace=True),
            _normalized(width, width, 3, stride),
            nn.ReLU(inplace=True),
            _normalized(width, outputs, 1),
        )
        # Each block starts as the identity, which a short training gains much from (Goyal et al.).
        nn.init.zeros_(self.residual[-1][-1].weight)  # type: ignore[index]
        self.shortcut = (
            _normalized(inputs, outputs, 1, stride) if inputs != outputs else nn.Identity()
        )

    def forward(self, features: Tensor) -> Tensor:
        return (self.residual(features) + self.shortcut(features)).relu()


def resnet50(classes: int) -> nn.Sequential:
    layers = [_normalized(3, 64, 7, 2), nn.ReLU(inplace=True), nn.MaxPool2d(3, 2, 1)]
    inputs = 64
    for stage, (width, blocks) in enumerate(_STAGES):
        for block in range(blocks):
            layers.append(Bottleneck(inputs, width, 2 if stage and not block else 1))
            inputs = _EXPANSION * width
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(inputs, classes))


def _normalized(inputs: int, outputs: int, size: int, stride: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False)
    nn.init.kaiming_normal_(convolution.weight, mode="fan_out", nonlinearity="relu")
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs))
