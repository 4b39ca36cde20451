"""Reads a model's weights back, so that training can go on from them."""

from pathlib import Path

import onnx
import torch
from torch import Tensor


def stored_weights(model: Path) -> dict[str, Tensor]:
    """By the names that they had in the network that `export_onnx` wrote."""
    return {
        weights.name.removesuffix("_float16"): torch.tensor(onnx.numpy_helper.to_array(weights))
        for weights in onnx.load(model).graph.initializer
    }
