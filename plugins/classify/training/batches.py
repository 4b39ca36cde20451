"""Stored patches as batches on the training device."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from stainqc.learn import Augmentation

# A GPU augments many batches in the time that it takes to launch the kernels for one.
_GPU_PIXELS_AT_ONCE = 8_000_000


def as_batch(patches: np.ndarray, device: torch.device) -> Tensor:
    """From N × H × W × 3 in 8 bits to N × 3 × H × W in 0..1."""
    return _sent(patches, device).permute(0, 3, 1, 2) / 255


def balanced_batches(
    pixels: np.ndarray,
    labels: np.ndarray,
    members: np.ndarray,
    *,
    steps: int,
    size: int,
    augmentation: str,
    random: np.random.Generator,
    device: torch.device,
) -> Iterator[tuple[Tensor, Tensor]]:
    """Augmented patches and their labels, with the classes taking turns."""
    by_class = [members[labels[members] == label] for label in np.unique(labels[members])]
    each = -(-steps * size // len(by_class))
    order = np.stack([random.choice(patches, each) for patches in by_class], axis=1).ravel()
    order = order[: steps * size]
    augment = Augmentation(augmentation, seed=int(random.integers(2**63)))
    at_once = _GPU_PIXELS_AT_ONCE // (size * pixels[0, ..., 0].size) if device.type == "cuda" else 1
    chunk = size * max(at_once, 1)
    for start in range(0, len(order), chunk):
        chosen = order[start : start + chunk]
        patches = augment(as_batch(pixels[chosen], device))
        patches = patches.contiguous(memory_format=torch.channels_last)
        yield from zip(patches.split(size), _sent(labels[chosen], device).split(size), strict=True)


def _sent(array: np.ndarray, device: torch.device) -> Tensor:
    tensor = torch.from_numpy(array)
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor
