"""Both networks learn to give back a patch whose colours were disturbed."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from stainqc.learn import (
    Augmentation,
    AugmentationRanges,
    Training,
    best_device,
    export_onnx,
    has_bfloat16,
)

from ..networks import Style
from .other_labs import in_another_lab
from .patches import SIDE, Patches
from .style import StyleNetwork, disturb_principal_colours
from .unet import TellezUNet

_LEARNING_RATE = 3e-3
_WARM_UP = 0.02
_L2 = 1e-6

Disturbance = Callable[[Tensor], Tensor]


def train_normalizer(
    method: str,
    patches: Sequence[Patches],
    out: Path,
    *,
    extractor: Path | None = None,
    steps: int = 20_000,
    minutes: float | None = None,
    batch: int = 64,
    seed: int = 0,
) -> None:
    torch.manual_seed(seed)
    torch.backends.cudnn.benchmark = True
    device = best_device()
    pixels = torch.from_numpy(np.concatenate([slide.pixels for slide in patches])).to(device)
    colours = torch.from_numpy(np.array([slide.colours.T for slide in patches])).to(device) / 255
    counts = torch.tensor([len(slide.pixels) for slide in patches])
    slide_of = torch.repeat_interleave(counts).to(device)
    network: torch.nn.Module
    if method == Style.name:
        network, disturb = (style := StyleNetwork()), _along_principal_axes(colours)
        style.extractor.load(extractor, Style.shipped_model)
    else:
        network, disturb = TellezUNet(), in_another_lab
    network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimizer = torch.optim.Adam(network.parameters(), weight_decay=_L2)
    parts = {"network": network, "optimizer": optimizer}
    training = Training(out.with_suffix(".checkpoint"), parts, steps, minutes)
    turn = Augmentation(AugmentationRanges(turns=True))
    for _ in training:
        progress = training.progress
        rate = min(progress / _WARM_UP + 0.01, 1) * (1 + math.cos(math.pi * progress)) / 2
        optimizer.param_groups[0]["lr"] = _LEARNING_RATE * rate
        picks = torch.randint(len(pixels), (batch,), device=device)
        # Unshifted, a few thousand patches would be learnt by heart.
        shifted = pixels[picks].roll(torch.randint(-16, 17, (2,)).tolist(), (1, 2))
        clean = turn(shifted.permute(0, 3, 1, 2) / 255)
        given = _disturbed(disturb, clean, colours[slide_of[picks]])
        with torch.autocast(device.type, torch.bfloat16, enabled=has_bfloat16(device)):
            loss = functional.mse_loss(network(*given), clean)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        training.show(loss=loss)
    examples = {"pictures": torch.zeros(1, 3, SIDE, SIDE), "colours": colours[:1]}
    export_onnx(network, out, examples, half_weights=True, metadata={"normalizer": str(method)})


def _disturbed(disturb: Disturbance, pictures: Tensor, colours: Tensor) -> tuple[Tensor, Tensor]:
    """The slide's colours ride along as extra rows, so that they are disturbed alike."""
    both = torch.cat([pictures, colours.reshape(len(pictures), 3, -1, SIDE)], 2)
    both = (disturb(both) * 255).round() / 255
    pictures = both[:, :, :SIDE].contiguous(memory_format=torch.channels_last)
    return pictures, both[:, :, SIDE:].flatten(2)


def _along_principal_axes(all_colours: Tensor) -> Disturbance:
    variances, axes = torch.linalg.eigh(all_colours.transpose(0, 1).flatten(1).cov())
    spreads, turn_hue = variances.clamp_min(0).sqrt(), Augmentation(AugmentationRanges(hue=0.06))
    return lambda pictures: turn_hue(disturb_principal_colours(pictures, axes, spreads))
