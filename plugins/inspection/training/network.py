"""The two networks: RGB levels in, a probability map for each class out.

Both are fine-tuned from a model file, in which batch normalization is already part of the weights.
"""

from pathlib import Path

import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional

from stainqc import UsageError, check_model
from stainqc.learn import UNet

from ..networks.maps import FAULTS, MAPS

_RARE_LOGIT = -4.0


class Network(nn.Module):
    maps: tuple[str, ...] = MAPS
    maps_key: str
    """Under which a model's metadata lists its maps, so that neither is taken for the other."""

    def logits(self, levels: Tensor) -> Tensor:
        raise NotImplementedError

    def forward(self, levels: Tensor) -> Tensor:
        return self.logits(levels).sigmoid()

    @torch.no_grad()
    def start_from(self, model: Path) -> None:
        """Takes the weights of an exported network of this design, which may lack a last branch."""
        check_model(model, None, **{self.maps_key: "tissue"})
        stored, own = _stored_convolutions(model), self._convolutions()
        shapes = [weight.shape for weight, _ in stored]
        if not shapes or shapes != [layer.weight.shape for layer in own[: len(shapes)]]:
            raise UsageError(f"{model} is not a model of this network, so it cannot be the start.")
        for layer, (weight, bias) in zip(own, stored, strict=False):
            layer.load_state_dict({"weight": weight, "bias": bias})

    def _convolutions(self) -> list[nn.Conv2d]:
        """In the order in which they run, which is that of the exported graph."""
        ran: list[nn.Conv2d] = []
        hooks = [
            layer.register_forward_hook(lambda layer, *_: ran.append(layer))
            for layer in self.modules()
            if isinstance(layer, nn.Conv2d)
        ]
        self(torch.zeros(1, 3, 32, 32))
        for hook in hooks:
            hook.remove()
        return ran


class Branch(Network):
    """A U-Net that works at half size, and gives each of four pixels its own answer."""

    def __init__(self, maps: tuple[str, ...], widths: tuple[int, ...], gain: float) -> None:
        super().__init__()
        self.maps, self._gain = maps, gain
        self.unet = UNet(3, 4 * len(maps), widths, stride=2).eval()
        for block in list(self.unet.modules()):
            if isinstance(block, nn.Sequential) and isinstance(block[0], nn.Conv2d):
                nn.init.kaiming_normal_(block[0].weight)
                block[0] = nn.utils.fuse_conv_bn_eval(block[0], block.pop(1))  # type: ignore[arg-type]
        self.requires_grad_()
        nn.init.constant_(self.unet.head.bias, _RARE_LOGIT)  # type: ignore[arg-type]

    def logits(self, levels: Tensor) -> Tensor:
        # Near optical density, in which ink and stain add up, but bounded where light runs out.
        density = (265 / (levels + 10)).log() - 0.3
        return functional.pixel_shuffle(self.unet(self._gain * density), 2).float()


class Segmenter(Network):
    """Reads the overview.

    Faults have a branch of their own. Tissue and pen must look the same with a fault or without,
    and features that have learnt to ignore folds are slow to learn them.
    """

    maps_key = "maps"

    def __init__(self) -> None:
        super().__init__()
        self.tissue_and_pen = Branch(MAPS[: -len(FAULTS)], (16, 32, 64, 96, 128), gain=1)
        self.faults = Branch(FAULTS, (16, 32, 48, 64), gain=2)

    def logits(self, levels: Tensor) -> Tensor:
        return torch.cat([self.tissue_and_pen.logits(levels), self.faults.logits(levels)], 1)


class CloseUp(Network):
    """Reads tiles at high power: five blocks of a ResNet-18. An answer is 16 pixels wide."""

    maps_key = "tile_maps"

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Conv2d(3, 64, 7, 2, 3)
        widths = ((64, 64), (64, 64), (64, 128), (128, 128), (128, 256))
        self.blocks = nn.Sequential(*(_Block(*pair) for pair in widths))
        self.head = nn.Conv2d(256, len(MAPS), 3, padding=1)

    def logits(self, levels: Tensor) -> Tensor:
        # ImageNet's mean and spread.
        features = functional.max_pool2d(self.stem((levels - 114) / 58).relu(), 3, 2, 1)
        return self.head(self.blocks(features)).float()


class _Block(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.first = nn.Conv2d(inputs, outputs, 3, stride, 1)
        self.second = nn.Conv2d(outputs, outputs, 3, 1, 1)
        self.shortcut = nn.Conv2d(inputs, outputs, 1, stride) if stride > 1 else nn.Identity()

    def forward(self, features: Tensor) -> Tensor:
        return (self.second(self.first(features).relu()) + self.shortcut(features)).relu()


def _stored_convolutions(model: Path) -> list[tuple[Tensor, Tensor]]:
    graph = onnx.load(model).graph
    values = {
        tensor.name.removesuffix("_float16"): torch.tensor(onnx.numpy_helper.to_array(tensor))
        for tensor in graph.initializer
    }
    # The exporter stores equal tensors once.
    for node in graph.node:
        if node.op_type == "Identity" and node.input[0] in values:
            values[node.output[0]] = values[node.input[0]]
    return [
        (values[node.input[1]].float(), values[node.input[2]].float())
        for node in graph.node
        if node.op_type == "Conv" and len(node.input) == 3
    ]
