"""Trains the network that refines the outline of the tissue in an enclosure."""

import math
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from stainqc.learn import Learner, RandomDraws, UNet, export_onnx

from .framing import SIDE

_WIDTHS = (16, 32, 48, 64, 96, 96)
# The set has only solid lines. This share of examples has its line broken into dashes and dots.
_BROKEN_SHARE = 0.2


class CircledNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.unet = UNet(5, 4, _WIDTHS, stride=2)

    def logits(self, layers: Tensor) -> Tensor:
        return self.unet.subpixel_logits(2 * layers - 1)

    def forward(self, levels: Tensor) -> Tensor:
        return self.logits(levels / 255).sigmoid()


def train(examples: np.ndarray, model: Path, steps: int, minutes: float | None, batch: int) -> None:
    torch.manual_seed(0)
    network = CircledNetwork()
    learner = Learner(network, model.with_suffix(".checkpoint"), steps, minutes)
    draws = RandomDraws(batch, SIDE, learner.device)
    stored = torch.from_numpy(examples).to(draws.device)

    def loss() -> Tensor:
        drawn = stored[torch.randint(len(stored), (batch,), device=draws.device)] / 255
        picture, ink, enclosed, label = _moved(draws, drawn).split([3, 1, 1, 1], 1)
        picture, ink = _other_pen(draws, picture, ink)
        layers = [_restained(draws, picture), *_redrawn(draws, ink, enclosed)]
        return _errors(network.logits(torch.cat(layers, 1)), label)

    learner.fit(loss)
    inputs = {"layers": torch.zeros(1, 5, SIDE, SIDE)}
    facts = {"steps": str(learner.training.step), "slides": str(len(examples))}
    export_onnx(network, model, inputs, any_size=False, half_weights=True, metadata=facts)


def _errors(logits: Tensor, label: Tensor) -> Tensor:
    found = logits.sigmoid()
    dice = (2 * (found * label).sum((1, 2, 3)) + 1) / ((found + label).sum((1, 2, 3)) + 1)
    return functional.binary_cross_entropy_with_logits(logits, label) + 1 - dice.mean()


def _moved(draws: RandomDraws, examples: Tensor) -> Tensor:
    """Turned, mirrored, stretched and bent."""
    along, across = draws.axes(draws.between(0, 2 * math.pi))
    places = torch.cat([along, across], 1) * (2 / SIDE) * draws.scale(0.85, 1.2, 2)
    places = places * (1 - 2 * draws.sometimes(0.5, 2)) + draws.between(-0.1, 0.1, 2)
    places = places + 0.03 * torch.cat([draws.noise(70), draws.noise(70)], 1)
    grid = places.permute(0, 2, 3, 1)
    return functional.grid_sample(examples, grid, padding_mode="border", align_corners=False)


def _restained(draws: RandomDraws, picture: Tensor) -> Tensor:
    density = -(picture / 0.95).clamp(0.01, 1).log()
    density = torch.lerp(density.mean(1, keepdim=True), density, draws.scale(0.6, 1.5))
    density = density * draws.scale(0.55, 1.8) * draws.scale(0.8, 1.25, 3)
    return (-density).exp() * draws.between(0.88, 1) * draws.between(0.97, 1, 3)


def _other_pen(draws: RandomDraws, picture: Tensor, ink: Tensor) -> tuple[Tensor, Tensor]:
    """In another colour, or broken into dashes."""
    recoloured = torch.lerp(picture, draws.between(0, 0.9, 3), 0.8)
    picture = torch.lerp(picture, recoloured, ink * draws.sometimes(0.3))
    stroke = _widened(ink, 2)
    gaps = (draws.noise(22) > draws.between(-0.5, 0.7)) * draws.sometimes(_BROKEN_SHARE)
    beside = (_spread(picture * (1 - stroke)) + 0.008) / (_spread(1 - stroke) + 0.01)
    return torch.lerp(picture, beside, gaps * stroke), ink * (1 - gaps)


def _redrawn(draws: RandomDraws, ink: Tensor, enclosed: Tensor) -> tuple[Tensor, Tensor]:
    """The masks, as if drawn wider or narrower than the ink."""
    change = draws.between(-2, 2).clamp(-1, 1) * draws.sometimes(0.5)
    wider, narrower = change.clamp_min(0), (-change).clamp_min(0)
    ink = torch.lerp(torch.lerp(ink, _widened(ink), wider), -_widened(-ink), narrower)
    enclosed = torch.lerp(enclosed, _widened(enclosed), narrower)
    return ink, torch.lerp(enclosed, -_widened(-enclosed), wider)


def _widened(mask: Tensor, pixels: int = 1) -> Tensor:
    return functional.max_pool2d(mask, 2 * pixels + 1, 1, pixels)


def _spread(values: Tensor) -> Tensor:
    small = functional.avg_pool2d(functional.avg_pool2d(values, 8), 5, 1, 2)
    return functional.interpolate(small, size=SIDE, mode="bilinear")
