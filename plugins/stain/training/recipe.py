"""Describes each example once, then fits the classifier. It takes minutes on one core."""

import itertools
from collections.abc import Sequence
from pathlib import Path

import torch
from rich.console import Console
from rich.progress import track
from torch import Tensor

from stainqc.colour import STAIN_MODEL
from stainqc.learn import export_onnx

from .examples import MIX, examples
from .network import Recognizer
from .sources import Source

_EPOCHS, _BATCH, _RATE, _DECAY = 30, 256, 2e-3, 0.1
# Added to each feature's spread, so that a colour that was hardly seen has little say.
_LEAST_SPREAD = 0.02


def train_recognizer(
    sources: Sequence[Source], out: Path, count: int, extractor: Path | None = None
) -> None:
    torch.manual_seed(0)
    network = Recognizer(len(MIX))
    network.extractor.load(extractor, STAIN_MODEL)
    _fit(network, *_described(network, sources, count))
    _export(network, out)


@torch.no_grad()
def _described(network: Recognizer, sources: Sequence[Source], count: int) -> tuple[Tensor, Tensor]:
    features, labels, console = [], [], Console(stderr=True)
    drawn = itertools.islice(examples(sources), count)
    for pixels, kind in track(
        drawn, "Examples", count, console=console, disable=not console.is_terminal
    ):
        features.append(network.described(torch.tensor(pixels)[None].permute(0, 3, 1, 2) / 255))
        labels.append(list(MIX).index(kind))
    return torch.cat(features), torch.tensor(labels)


def _fit(network: Recognizer, features: Tensor, labels: Tensor) -> None:
    network.mean, network.spread = features.mean(0), features.std(0) + _LEAST_SPREAD
    batches = [one for _ in range(_EPOCHS) for one in torch.randperm(len(labels)).split(_BATCH)]
    optimizer = torch.optim.AdamW(network.head.parameters(), weight_decay=_DECAY)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, _RATE, len(batches))
    for batch in batches:
        optimizer.zero_grad()
        logits = network.logits(features[batch])
        torch.nn.functional.cross_entropy(logits, labels[batch], label_smoothing=0.01).backward()
        optimizer.step()
        schedule.step()


def _export(network: Recognizer, out: Path) -> None:
    example = {"tiles": torch.rand(1, 3, 128, 64)}
    metadata = {"stains": ",".join(MIX)}
    export_onnx(network, out, example, ["probabilities"], half_weights=True, metadata=metadata)
