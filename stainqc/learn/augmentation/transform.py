"""An augmentation as a transform of tensors, arrays and PIL images."""

from typing import TypeVar, cast

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from stainqc.errors import UsageError

from . import colour, shape
from .draws import Draws, Seeds
from .ranges import AUGMENTATIONS, AugmentationRanges, augmentation_name

Pictures = TypeVar("Pictures", Tensor, np.ndarray, Image.Image)

# Resampling leaves values a little outside 0..1; standardized or 0..255 values are far outside.
_OVERSHOOT = 0.25
# The steps hold some 100 bytes a pixel. This many stay in a processor's cache between them.
_CPU_PIXELS_AT_ONCE = 2**16


class Augmentation(torch.nn.Module):
    """One of the paper's seven by name, or ranges of your own. Each call draws afresh.

    Tensors are [N ×] 3 × H × W and arrays [N ×] H × W × 3, 8-bit or floating point in 0..1.
    The result has the type, shape and device of the input. Without a seed it follows
    `torch.manual_seed`.
    """

    def __init__(self, ranges: str | AugmentationRanges, seed: int | None = None) -> None:
        super().__init__()
        if isinstance(ranges, str):
            ranges = AUGMENTATIONS[augmentation_name(ranges)]
        self.ranges, self.seeds = ranges, Seeds(seed)

    def forward(self, pictures: Pictures) -> Pictures:
        if isinstance(pictures, Image.Image):
            return Image.fromarray(self.forward(np.asarray(pictures.convert("RGB"))))
        if isinstance(pictures, np.ndarray):
            _check_layout(pictures.shape, -1, "An array must be [N ×] H × W × 3")
            tensor = torch.from_numpy(np.moveaxis(pictures, -1, -3).copy())
            return np.ascontiguousarray(self.forward(tensor).movedim(-3, -1).numpy())
        if not isinstance(pictures, Tensor):
            kind = type(pictures).__name__
            raise UsageError(f"Pictures must be a tensor, an array or a PIL image, not {kind}.")
        _check_layout(pictures.shape, -3, "A tensor must be [N ×] 3 × H × W")
        if not pictures.numel():
            return pictures.clone()
        batch = pictures.reshape(-1, *pictures.shape[-3:])
        if not batch.is_cpu:
            return self._part(batch).reshape(pictures.shape)
        parts = batch.split(max(_CPU_PIXELS_AT_ONCE // batch[0, 0].numel(), 1))
        return torch.cat([self._part(part) for part in parts]).reshape(pictures.shape)

    def _part(self, pictures: Tensor) -> Tensor:
        shares = _as_shares(pictures)
        with torch.autocast(shares.device.type, enabled=False):
            shares = _augmented(shares, self.ranges, Draws(shares, self.seeds))
        if pictures.dtype == torch.uint8:
            shares = (shares * 255).round()
        return shares.to(pictures.dtype)


def augment(
    pictures: Pictures, ranges: str | AugmentationRanges, seed: int | None = None
) -> Pictures:
    """Augments one picture or a batch: `augment(pixels, "hed-light", seed=0)`."""
    return cast(Pictures, Augmentation(ranges, seed)(pictures))


def _augmented(batch: Tensor, ranges: AugmentationRanges, draw: Draws) -> Tensor:
    """In the order of the causes: the section, its stain, then the scanner."""
    if ranges.turns:
        batch = shape.turn(batch, draw.coin(), draw.coin(), draw.coin())
    if ranges.scale != (1, 1) or any(ranges.elastic_alpha):
        field = shape.elastic_field(
            draw.within(1, (2, *batch.shape[2:])),
            draw.between(ranges.elastic_alpha),
            draw.between(ranges.elastic_sigma),
        )
        batch = shape.warp(batch, draw.between(ranges.scale), field)
    if ranges.hed:
        gains, offsets = 1 + draw.within(ranges.hed, (3,)), draw.within(ranges.hed, (3,))
        batch = colour.shift_dyes(batch, gains, offsets)
    if any(reaches := (ranges.hue, ranges.saturation, ranges.value)):
        batch = colour.shift_hsv(batch, *(draw.within(reach) for reach in reaches))
    if ranges.brightness != (1, 1):
        batch = colour.brighten(batch, draw.between(ranges.brightness))
    if ranges.contrast != (1, 1):
        batch = colour.stretch_contrast(batch, draw.between(ranges.contrast))
    if any(ranges.blur_sigma):
        batch = shape.blur(batch, draw.between(ranges.blur_sigma), max(ranges.blur_sigma))
    if any(ranges.noise_sigma):
        batch = torch.addcmul(batch, draw.between(ranges.noise_sigma), draw.noise())
    return batch.clamp(0, 1)


def _check_layout(sides: tuple[int, ...], colour_axis: int, rule: str) -> None:
    if len(sides) not in (3, 4) or sides[colour_axis] != 3:
        raise UsageError(f"{rule}, not {' × '.join(map(str, sides))}.")


def _as_shares(pictures: Tensor) -> Tensor:
    if pictures.dtype == torch.uint8:
        return pictures.float() / 255
    if not pictures.is_floating_point():
        raise UsageError(f"Pictures must be 8-bit or floating point, not {pictures.dtype}.")
    # Reading a value back would make a GPU wait, so only the CPU checks.
    if pictures.is_cpu:
        low, high = (end.item() for end in pictures.aminmax())
        if not -_OVERSHOOT <= low <= high <= 1 + _OVERSHOOT:
            raise UsageError(
                f"Floating-point pictures must lie in 0..1, not {low:.3g}..{high:.3g}. "
                "Augment before scaling or standardizing them."
            )
    return pictures.float()
