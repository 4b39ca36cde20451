"""The ONNX operators that work on images."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from stainqc.errors import BackendError


def _pad(
    x: Tensor,
    pads: Sequence[int],
    value: float | None = None,
    axes: Sequence[int] | None = None,
    mode: str = "constant",
) -> Tensor:
    half = len(pads) // 2
    pairs = [(0, 0)] * x.ndim
    for place, axis in enumerate(axes or range(half)):
        pairs[axis] = pads[place], pads[half + place]
    amounts = [amount for pair in reversed(pairs) for amount in pair]
    if mode == "constant":
        return functional.pad(x, amounts, value=value or 0)
    if any(amounts[4:]):
        raise BackendError(f"Only the last two axes can be padded in {mode} mode.")
    return functional.pad(x, amounts[:4], {"edge": "replicate", "wrap": "circular"}.get(mode, mode))


def _margins(
    x: Tensor, pads: Sequence[int] | None, auto_pad: str, fill: float = 0
) -> tuple[Tensor, list[int]]:
    """torch pads both ends of an axis alike, so uneven padding is done beforehand."""
    if auto_pad not in ("NOTSET", "VALID"):
        raise BackendError(f"Padding must be explicit, not {auto_pad}.")
    rank = x.ndim - 2
    pads = list(pads or [0] * 2 * rank)
    if pads[:rank] == pads[rank:]:
        return x, pads[:rank]
    return _pad(x, pads, fill, range(2, x.ndim)), [0] * rank


def _convolve(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    *,
    strides: Any = 1,
    pads: Sequence[int] | None = None,
    dilations: Any = 1,
    group: int = 1,
    auto_pad: str = "NOTSET",
    kernel_shape: object = None,
) -> Tensor:
    if auto_pad == "SAME_UPPER":
        spans = (np.array(weight.shape[2:]) - 1) * dilations + 1
        totals = (spans - 1 - (np.array(x.shape[2:]) - 1) % strides).clip(0)
        pads, auto_pad = [*(totals // 2).tolist(), *(totals - totals // 2).tolist()], "NOTSET"
    x, margins = _margins(x, pads, auto_pad)
    convolve = (functional.conv1d, functional.conv2d, functional.conv3d)[x.ndim - 3]
    return convolve(x, weight, bias, strides, margins, dilations, group)


def _convolve_transposed(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    *,
    strides: Any = 1,
    pads: Sequence[int] = (0, 0, 0, 0),
    output_padding: Any = 0,
    dilations: Any = 1,
    group: int = 1,
    auto_pad: str = "NOTSET",
    kernel_shape: object = None,
) -> Tensor:
    if pads[:2] != pads[2:] or auto_pad != "NOTSET":
        raise BackendError("A transposed convolution must have even and explicit padding.")
    return functional.conv_transpose2d(
        x, weight, bias, strides, list(pads[:2]), output_padding, group, dilations
    )


def _max_pool(
    x: Tensor,
    *,
    kernel_shape: list[int],
    strides: Any = 1,
    pads: Sequence[int] | None = None,
    dilations: Any = 1,
    ceil_mode: int = 0,
    auto_pad: str = "NOTSET",
    storage_order: int = 0,
) -> Tensor:
    x, margins = _margins(x, pads, auto_pad, -math.inf)
    return functional.max_pool2d(x, kernel_shape, strides, margins, dilations, bool(ceil_mode))


def _average_pool(
    x: Tensor,
    *,
    kernel_shape: list[int],
    strides: Any = 1,
    pads: Sequence[int] | None = None,
    ceil_mode: int = 0,
    count_include_pad: int = 0,
    auto_pad: str = "NOTSET",
) -> Tensor:
    padded, margins = _margins(x, pads, auto_pad)
    if padded is not x and not count_include_pad:
        raise BackendError("Uneven padding must count towards an average.")
    return functional.avg_pool2d(
        padded, kernel_shape, strides, margins, bool(ceil_mode), bool(count_include_pad)
    )


def _resize(
    x: Tensor,
    roi: object = None,
    scales: list[float] | None = None,
    sizes: list[int] | None = None,
    *,
    mode: str = "nearest",
    coordinate_transformation_mode: str = "half_pixel",
    nearest_mode: str = "round_prefer_floor",
    cubic_coeff_a: float = -0.75,
    antialias: int = 0,
    **_: object,
) -> Tensor:
    frame = coordinate_transformation_mode
    target: dict[str, Any] = {"size": sizes[2:]} if sizes else {"scale_factor": (scales or [])[2:]}
    if (mode, frame, nearest_mode) == ("nearest", "asymmetric", "floor"):
        return functional.interpolate(x, **target)
    if mode == "nearest" or frame not in ("half_pixel", "pytorch_half_pixel", "align_corners"):
        raise BackendError(f"torch has no {mode} resizing in {frame} coordinates.")
    corners = frame == "align_corners"
    return functional.interpolate(
        x, **target, mode=f"bi{mode}", align_corners=corners, antialias=bool(antialias)
    )


def _instance_norm(x: Tensor, scale: Tensor, bias: Tensor, epsilon: float = 1e-5) -> Tensor:
    if not torch.compiler.is_compiling():
        return functional.instance_norm(x, weight=scale, bias=bias, eps=epsilon)
    # Spelt out, because torch's own would copy a channels-last image to channels-first.
    variance, mean = torch.var_mean(x.float(), list(range(2, x.ndim)), correction=0, keepdim=True)
    channels = (-1, *[1] * (x.ndim - 2))
    gain = scale.reshape(channels) * (variance + epsilon).rsqrt()
    return torch.addcmul(bias.reshape(channels) - mean * gain, x, gain).to(x.dtype)


def _batch_norm(
    x: Tensor,
    scale: Tensor,
    bias: Tensor,
    mean: Tensor,
    variance: Tensor,
    epsilon: float = 1e-5,
    **_: object,
) -> Tensor:
    return functional.batch_norm(x, mean, variance, scale, bias, eps=epsilon)


def _depth_to_space(x: Tensor, blocksize: int, mode: str = "DCR") -> Tensor:
    if mode == "DCR":
        x = x.unflatten(1, (blocksize**2, -1)).transpose(1, 2).flatten(1, 2)
    return functional.pixel_shuffle(x, blocksize)


def _space_to_depth(x: Tensor, blocksize: int) -> Tensor:
    x = functional.pixel_unshuffle(x, blocksize)
    return x.unflatten(1, (-1, blocksize**2)).transpose(1, 2).flatten(1, 2)


OPERATORS: dict[str, Callable[..., Any]] = {
    "AveragePool": _average_pool,
    "BatchNormalization": _batch_norm,
    "Conv": _convolve,
    "ConvTranspose": _convolve_transposed,
    "DepthToSpace": _depth_to_space,
    "GlobalAveragePool": lambda x: x.mean(list(range(2, x.ndim)), keepdim=True),
    "GlobalMaxPool": lambda x: x.amax(list(range(2, x.ndim)), keepdim=True),
    "InstanceNormalization": _instance_norm,
    "MaxPool": _max_pool,
    "Pad": _pad,
    "Resize": _resize,
    "SpaceToDepth": _space_to_depth,
}
