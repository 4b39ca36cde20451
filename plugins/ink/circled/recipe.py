"""Trains the network that picks the tissue out of an enclosure."""

import math
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from stainqc.learn import AugmentationRanges, Training, UNet, augment, best_device, export_onnx

from .framing import SIDE

WIDTHS = (12, 24, 32, 48, 64, 96)
_RATE = 3e-3
_COLOURS = AugmentationRanges(
    hed=0.04, hue=0.04, saturation=0.2, brightness=(0.9, 1.08), contrast=(0.75, 1.3)
)
# The set has only solid lines. This share of examples has its line broken into dashes and dots.
_BROKEN_SHARE = 0.2


class CircledNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.unet = UNet(5, 1, WIDTHS)

    def logits(self, layers: Tensor) -> Tensor:
        return self.unet(2 * layers - 1)

    def forward(self, levels: Tensor) -> Tensor:
        return self.logits(levels / 255).sigmoid()


def train(examples: np.ndarray, model: Path, steps: int, minutes: float | None, batch: int) -> None:
    torch.manual_seed(0)
    torch.backends.cudnn.benchmark = True
    device = best_device()
    stored = torch.from_numpy(examples).to(device)
    network = CircledNetwork().to(device)
    optimizer = torch.optim.AdamW(network.parameters(), _RATE, weight_decay=0.05)
    parts = {"network": network, "optimizer": optimizer}
    training = Training(model.with_suffix(".checkpoint"), parts, steps, minutes)  # type: ignore[arg-type]
    for _ in training:
        warmed = min(0.05 + training.progress / 0.03, 1)
        optimizer.param_groups[0]["lr"] = _RATE * warmed * (1 - training.progress)
        drawn = stored[torch.randint(len(stored), (batch,), device=device)] / 255
        layers, label = _varied(_moved(drawn))
        with torch.autocast(device.type, torch.bfloat16, enabled=device.type == "cuda"):
            logits = network.logits(layers)
        loss = _loss(logits.float(), label)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        training.show(loss=loss)
    inputs = {"layers": torch.zeros(1, 5, SIDE, SIDE)}
    facts = {"steps": str(training.step), "slides": str(len(examples))}
    export_onnx(network, model, inputs, any_size=False, half_weights=True, metadata=facts)


def _loss(logits: Tensor, label: Tensor) -> Tensor:
    found = logits.sigmoid()
    dice = (2 * (found * label).sum((1, 2, 3)) + 1) / ((found + label).sum((1, 2, 3)) + 1)
    return functional.binary_cross_entropy_with_logits(logits, label) + 1 - dice.mean()


def _uniform(like: Tensor, low: float, high: float, *shape: int) -> Tensor:
    return torch.empty(len(like), *shape, device=like.device).uniform_(low, high)


def _clouds(like: Tensor, cells: int) -> Tensor:
    noise = _uniform(like, -1, 1, 1, cells, cells)
    return functional.interpolate(noise, size=SIDE, mode="bicubic")


def _moved(examples: Tensor) -> Tensor:
    """Turned, mirrored, stretched and bent."""
    angle = _uniform(examples, 0, 2 * math.pi)
    turn = torch.stack([angle.cos(), -angle.sin(), angle.sin(), angle.cos()], 1).view(-1, 2, 2)
    stretch = _uniform(examples, 0.85, 1.2, 1, 2) * _uniform(examples, -1, 1, 1, 2).sign()
    matrix = torch.cat([turn * stretch, _uniform(examples, -0.1, 0.1, 2, 1)], 2)
    grid = functional.affine_grid(matrix, list(examples.shape), align_corners=False)
    grid = grid + 0.04 * torch.stack([_clouds(examples, 5)[:, 0] for _ in "xy"], 3)
    return functional.grid_sample(examples, grid, padding_mode="border", align_corners=False)


def _varied(examples: Tensor) -> tuple[Tensor, Tensor]:
    """Other stains, other pens, broken lines, and masks drawn wider or narrower than the ink."""
    picture, ink, enclosed, label = examples.split([3, 1, 1, 1], 1)

    def sometimes(share: float) -> Tensor:
        return (_uniform(examples, 0, 1, 1, 1, 1) < share).float()

    def widened(mask: Tensor, pixels: int = 1) -> Tensor:
        return functional.max_pool2d(mask, 2 * pixels + 1, 1, pixels)

    def blurred(values: Tensor) -> Tensor:
        small = functional.avg_pool2d(functional.avg_pool2d(values, 8), 5, 1, 2)
        return functional.interpolate(small, size=SIDE, mode="bilinear")

    other_pen = torch.lerp(picture, _uniform(examples, 0, 0.9, 3, 1, 1), 0.8)
    picture = torch.lerp(picture, other_pen, ink * sometimes(0.3))
    stroke = widened(ink, 2)
    gaps = (_clouds(examples, 12) > _uniform(examples, -0.3, 0.4, 1, 1, 1)) * sometimes(
        _BROKEN_SHARE
    )
    beside = (blurred(picture * (1 - stroke)) + 0.008) / (blurred(1 - stroke) + 0.01)
    picture, ink = torch.lerp(picture, beside, gaps * stroke), ink * (1 - gaps)

    change = _uniform(examples, -2, 2, 1, 1, 1).clamp(-1, 1) * sometimes(0.6)
    wider, narrower = change.clamp_min(0), (-change).clamp_min(0)
    ink = torch.lerp(torch.lerp(ink, widened(ink), wider), -widened(-ink), narrower)
    enclosed = torch.lerp(enclosed, widened(enclosed), narrower)
    enclosed = torch.lerp(enclosed, -widened(-enclosed), wider)
    return torch.cat([augment(picture.clamp(0, 1), _COLOURS), ink, enclosed], 1), label
