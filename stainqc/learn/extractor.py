"""The first layers of an ImageNet ResNet-18, frozen, for small networks to build on."""

import pickle
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional

from stainqc.errors import UsageError

_IMAGENET_MEAN, _IMAGENET_SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
# Each convolution under torchvision's name: inputs, outputs, size and stride.
_CONVOLUTIONS = {
    "conv1": (3, 64, 7, 2),
    **{f"layer1.{block}.conv{n}": (64, 64, 3, 1) for block in (0, 1) for n in (1, 2)},
    "layer2.0.conv1": (64, 128, 3, 2),
    "layer2.0.downsample.0": (64, 128, 1, 2),
    **{f"layer2.{name}": (128, 128, 3, 1) for name in ("0.conv2", "1.conv1", "1.conv2")},
}


class Extractor(nn.Module):
    """Batch norm is folded in, so that the weights keep their names in an exported model."""

    CHANNELS = (64, 64, 128)
    STRIDES = (2, 4, 8)

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.ModuleDict(
            {
                _key(name): nn.Conv2d(inputs, outputs, size, stride, size // 2)
                for name, (inputs, outputs, size, stride) in _CONVOLUTIONS.items()
            }
        )
        self.requires_grad_(False)

    def forward(self, pictures: Tensor) -> list[Tensor]:
        mean, spread = pictures.new_tensor([_IMAGENET_MEAN, _IMAGENET_SPREAD]).view(2, 3, 1, 1)
        stem = self.layers["conv1"]((pictures - mean) / spread).relu()
        first = self._block(
            "layer1_1", self._block("layer1_0", functional.max_pool2d(stem, 3, 2, 1))
        )
        return [stem, first, self._block("layer2_1", self._block("layer2_0", first))]

    def load(self, resnet: Path | None, shipped: Path) -> None:
        """From a ResNet-18 state dict of torchvision or timm, or else from a model that has one."""
        try:
            self.load_state_dict(_folded(resnet) if resnet else _stored_in(shipped))
        except (OSError, KeyError, TypeError, RuntimeError, EOFError, pickle.PickleError) as error:
            raise UsageError(f"{resnet} is not a readable ResNet-18 state dict.") from error

    def _block(self, name: str, features: Tensor) -> Tensor:
        change = self.layers[f"{name}_conv2"](self.layers[f"{name}_conv1"](features).relu())
        if (shortcut := f"{name}_downsample_0") in self.layers:
            features = self.layers[shortcut](features)
        return (features + change).relu()


def _key(name: str) -> str:
    return name.replace(".", "_")


def _folded(resnet: Path) -> dict[str, Tensor]:
    state, folded = torch.load(resnet, map_location="cpu", weights_only=True), {}
    for name in _CONVOLUTIONS:
        norm = name.replace("conv", "bn").replace("downsample.0", "downsample.1")
        scale = state[f"{norm}.weight"] / (state[f"{norm}.running_var"] + 1e-5).sqrt()
        shift = state[f"{norm}.bias"] - scale * state[f"{norm}.running_mean"]
        folded[f"layers.{_key(name)}.weight"] = state[f"{name}.weight"] * scale.view(-1, 1, 1, 1)
        folded[f"layers.{_key(name)}.bias"] = shift
    return folded


def _stored_in(model: Path) -> dict[str, Tensor]:
    return {
        tensor.name.removeprefix("extractor.").removesuffix("_float16"): torch.tensor(
            onnx.numpy_helper.to_array(tensor)
        )
        for tensor in onnx.load(model).graph.initializer
        if tensor.name.startswith("extractor.")
    }
