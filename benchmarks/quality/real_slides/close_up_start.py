"""Writes the untrained close-up model, from timm's `resnet18.a1_in1k` as a safetensors file.

python -m benchmarks close_up_start model.safetensors OUT.onnx
"""

import sys
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch.nn.utils import fuse_conv_bn_weights

from stainqc_plugins.inspection.training.network import CloseUp
from stainqc_plugins.inspection.training.recipe import export

_BLOCKS = ("layer1.0", "layer1.1", "layer2.0", "layer2.1", "layer3.0")


@torch.no_grad()
def main(weights: Path, out: Path) -> None:
    torch.manual_seed(0)
    stored, network = load_file(weights), CloseUp()
    layers = [(network.stem, "conv1", "bn1")]
    for block, name in zip(network.blocks, _BLOCKS, strict=True):
        layers.append((block.first, f"{name}.conv1", f"{name}.bn1"))
        layers.append((block.second, f"{name}.conv2", f"{name}.bn2"))
        if isinstance(block.shortcut, torch.nn.Conv2d):
            layers.append((block.shortcut, f"{name}.downsample.0", f"{name}.downsample.1"))
    for layer, kernel, norm in layers:
        mean, variance, gain, bias = (
            stored[f"{norm}.{part}"] for part in ("running_mean", "running_var", "weight", "bias")
        )
        layer.weight, layer.bias = fuse_conv_bn_weights(
            stored[f"{kernel}.weight"], None, mean, variance, 1e-5, gain, bias
        )
    network.head.weight.mul_(0.1)
    network.head.bias.fill_(-2)
    export(network, out, 0)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
