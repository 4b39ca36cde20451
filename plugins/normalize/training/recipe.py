"""Both networks learn to give back a patch whose colours were disturbed."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from stainqc.learn import Augmentation, AugmentationRanges, Training, best_device, export_onnx

from ..networks import STYLE_COLOURS, Style
from .patches import SIDE, Patches
from .style import StyleNetwork, disturb_principal_colours
from .unet import TellezUNet

_LEARNING_RATE = 3e-3
_WARM_UP = 0.02
_L2 = 1e-6

Inputs = Callable[[Tensor, Tensor], tuple[Tensor, ...]]
"""From a batch of patches and their slides' colours to what the network is given."""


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
    examples = {"pictures": torch.zeros(1, 3, SIDE, SIDE)}
    network: torch.nn.Module
    if method == Style.name:
        network, inputs = (style := StyleNetwork()), _style_inputs(colours)
        style.extractor.load(extractor, Style.shipped_model)
        examples["colours"] = torch.zeros(1, 3, STYLE_COLOURS)
    else:
        network, inputs = TellezUNet(), _unet_inputs()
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
        given = [(part * 255).round() / 255 for part in inputs(clean, colours[slide_of[picks]])]
        given[0] = given[0].contiguous(memory_format=torch.channels_last)
        with torch.autocast(device.type, torch.bfloat16, enabled=device.type == "cuda"):
            loss = functional.mse_loss(network(*given), clean)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        training.show(loss=loss)
    export_onnx(network, out, examples, half_weights=True, metadata={"normalizer": str(method)})


def _unet_inputs() -> Inputs:
    """The paper's: hue, saturation and value, each as far as it goes."""
    disturb = Augmentation(AugmentationRanges(hue=1, saturation=1, value=1))
    return lambda pictures, colours: (disturb(pictures),)


def _style_inputs(all_colours: Tensor) -> Inputs:
    variances, axes = torch.linalg.eigh(all_colours.transpose(0, 1).flatten(1).cov())
    turn_hue = Augmentation(AugmentationRanges(hue=0.06))

    def inputs(pictures: Tensor, colours: Tensor) -> tuple[Tensor, ...]:
        # The slide's colours ride along as extra rows, so that they are disturbed alike.
        both = torch.cat([pictures, colours.reshape(len(pictures), 3, -1, SIDE)], 2)
        both = turn_hue(disturb_principal_colours(both, axes, variances.clamp_min(0).sqrt()))
        return both[:, :, :SIDE], both[:, :, SIDE:].flatten(2)

    return inputs
