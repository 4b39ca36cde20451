"""Trains the ResNet-50 that tells inked patches from clean ones. It never sees a restored one."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from stainqc.learn import AugmentationRanges, Training, best_device, export_onnx, recorded

from ..layout import PATCH
from ..training.patches.batches import Batches
from ..training.patches.cutting import Sources, cut_patches
from ..training.patches.places import INK_CATEGORIES, OTHER_INK
from .classifier import KIND, signature
from .resnet import resnet50

RATE = 1e-4
_PATCHES = 124_000
# Enough for other labs' stains to count as clean, and too little to pass for ink.
_STAINS = AugmentationRanges(
    turns=True, scale=(1.0, 1.4), hed=0.02, hue=0.02, saturation=0.15, contrast=(0.85, 1.15)
)
# Without deeply stained examples, it takes a dark section for ink.
_STRENGTHS = (0.8, 2.2)
_GENERATED_SHARE = 0.9


class InkClassifier(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        torch.manual_seed(0)
        self.resnet = resnet50(1)

    def logits(self, patches: Tensor) -> Tensor:
        return self.resnet(2 * patches - 1)[:, 0]

    def forward(self, levels: Tensor) -> Tensor:
        return self.logits(levels / 255).sigmoid()


def train_on(sources: Sources, model: Path, steps: int, minutes: float | None, batch: int) -> None:
    patches = cut_patches(sources, model.with_name("patches"), min(_PATCHES, steps * batch))
    slides = [signature(path) for path in (*sources.slides, *sources.clean)]
    train(patches, slides, model, steps, minutes, batch)


def train(
    patches: Mapping[str, np.ndarray],
    slides: Sequence[str],
    model: Path,
    steps: int,
    minutes: float | None,
    batch: int,
) -> None:
    torch.backends.cudnn.benchmark = True
    device = best_device()
    network = InkClassifier().to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimizer = torch.optim.Adam(network.parameters(), fused=True)
    batches = Batches(
        patches,
        device,
        _GENERATED_SHARE,
        categories=(*INK_CATEGORIES, OTHER_INK),
        augmentation=_STAINS,
        strengths=_STRENGTHS,
    )
    half = batch // 2
    labels = (torch.arange(2 * half, device=device) < half).float()
    parts = {"network": network, "optimizer": optimizer}
    training = Training(model.with_suffix(".checkpoint"), parts, steps, minutes)
    rate, on_gpu = training.shared_rate(optimizer), device.type == "cuda"

    def drawn() -> Tensor:
        return torch.cat([batches.inked(half), batches.clean(half)])

    def learn() -> None:
        with torch.autocast(device.type, torch.bfloat16, on_gpu, cache_enabled=False):
            logits = network.logits(pictures)
        loss = functional.binary_cross_entropy_with_logits(logits.float(), labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        training.show(loss=loss.detach())

    pictures = drawn().contiguous(memory_format=torch.channels_last)
    learn_once = recorded(learn, device)
    for _ in training:
        # The paper keeps the rate for 100 epochs; a short run must settle at the end.
        rate.fill_(RATE * min(3 * (1 - training.progress), 1))
        pictures.copy_(drawn())
        learn_once()
    # The model lists its training slides, so that it is never tested on one.
    facts = {"kind": KIND, "steps": str(training.step), "slides": json.dumps(list(slides))}
    inputs = {"patches": torch.zeros(1, 3, PATCH, PATCH)}
    export_onnx(network, model, inputs, any_size=False, half_weights=True, metadata=facts)
