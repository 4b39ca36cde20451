"""Trains one classifier as the paper does."""

import copy
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

from stainqc.learn import Training, best_device

from ..patches.split import Split
from .batches import as_batch, balanced_batches
from .network import PatchNetwork
from .rate import Rate
from .schedule import Schedule
from .scores import balanced_loss

_L2_FACTOR = 1e-6
# A CPU is quickest on what stays in its cache.
_PIXELS_A_PREDICTION = {"cuda": 2**20, "cpu": 2**16}


@dataclass(frozen=True)
class Fitted:
    network: PatchNetwork
    """With the weights of the epoch with the lowest validation loss."""
    validation_loss: float
    epochs: int
    guessing: bool
    """It does no better than chance on the validation patches."""


def fit(
    pixels: np.ndarray,
    labels: np.ndarray,
    split: Split,
    *,
    augmentation: str,
    schedule: Schedule,
    seed: int,
    checkpoint: Path,
    minutes: float | None = None,
    narrowing: int = 1,
) -> Fitted:
    device = best_device()
    torch.manual_seed(seed)
    rate = Rate(classes=int(labels.max()) + 1)
    network = PatchNetwork(rate.classes, narrowing).to(device)
    network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    best = copy.deepcopy(network)
    # Adam's decay is the gradient of the penalty, hence twice its factor.
    adam = torch.optim.Adam(network.parameters(), weight_decay=2 * _L2_FACTOR, fused=True)
    parts = {"network": network, "best": best, "adam": adam, "rate": rate}
    training = Training(checkpoint, parts, schedule.max_epochs, minutes)  # type: ignore[arg-type]
    for epoch in training:
        if rate.finished:
            break
        adam.param_groups[0]["lr"] = rate.value
        network.train()
        for patches, targets in balanced_batches(
            pixels,
            labels,
            split.training,
            steps=schedule.steps_for(len(split.training)),
            size=schedule.batch_size,
            augmentation=augmentation,
            random=np.random.default_rng((seed, epoch)),
            device=device,
        ):
            with _mixed_precision(device):
                loss = functional.cross_entropy(network(patches), targets)
            adam.zero_grad()
            loss.backward()
            adam.step()
        found = balanced_loss(labels[split.validation], predict(network, pixels, split.validation))
        if found < rate.lowest_loss:
            best.load_state_dict(network.state_dict())
        training.show(rate=rate.value, validation_loss=found)
        rate.follow(found)
    return Fitted(best.eval(), rate.lowest_loss, training.step, rate.guessing)


@torch.no_grad()
def predict(network: PatchNetwork, pixels: np.ndarray, members: np.ndarray) -> np.ndarray:
    """Each member's probability of each class."""
    device = next(network.eval().parameters()).device
    size = max(_PIXELS_A_PREDICTION[device.type] // pixels[0, ..., 0].size, 1)
    logits = []
    for start in range(0, len(members), size):
        with _mixed_precision(device):
            features = network.features(as_batch(pixels[members[start : start + size]], device))
        # Half-precision logits would tie, which blunts the AUC.
        logits.append(network.head(features.float()))
    return torch.cat(logits).double().softmax(dim=1).cpu().numpy()


def _mixed_precision(device: torch.device) -> torch.autocast:
    native = device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.autocast(device.type, torch.bfloat16, enabled=native)
