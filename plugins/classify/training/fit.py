"""Trains one classifier as the paper does."""

import copy
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional
from torch.optim.lr_scheduler import ReduceLROnPlateau

from stainqc.learn import Training, best_device

from ..patches.split import Split
from .batches import as_batch, balanced_batches
from .network import PatchNetwork
from .schedule import FIRST_RATE, L2_FACTOR, LAST_RATE, PATIENCE_EPOCHS, RATE_DROP, Schedule
from .scores import balanced_loss

_PIXELS_A_PREDICTION = 1_000_000


@dataclass(frozen=True)
class Fitted:
    network: PatchNetwork
    """With the weights of the epoch with the lowest validation loss."""
    validation_loss: float
    epochs: int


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
) -> Fitted:
    device = best_device()
    torch.manual_seed(seed)
    network = PatchNetwork(int(labels.max()) + 1).to(device)
    network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    best = copy.deepcopy(network)
    # Adam's decay is the gradient of the penalty, hence twice its factor.
    adam = torch.optim.Adam(
        network.parameters(), FIRST_RATE, weight_decay=2 * L2_FACTOR, fused=True
    )
    # torch counts the epochs that it lets pass, not the one on which it acts.
    plateau = ReduceLROnPlateau(adam, factor=RATE_DROP, patience=PATIENCE_EPOCHS - 1, threshold=0)
    parts = {"network": network, "best": best, "adam": adam, "plateau": plateau}
    training = Training(checkpoint, parts, schedule.max_epochs, minutes)  # type: ignore[arg-type]
    for epoch in training:
        rate = adam.param_groups[0]["lr"]
        if rate < LAST_RATE / 2:
            break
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
        if found < plateau.best:
            best.load_state_dict(network.state_dict())
        plateau.step(found)
        training.show(rate=rate, validation_loss=found, lowest=plateau.best)
    return Fitted(best.eval(), plateau.best, training.step)


@torch.no_grad()
def predict(network: PatchNetwork, pixels: np.ndarray, members: np.ndarray) -> np.ndarray:
    """Each member's probability of each class."""
    device = next(network.eval().parameters()).device
    size = max(_PIXELS_A_PREDICTION // pixels[0, ..., 0].size, 1)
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
