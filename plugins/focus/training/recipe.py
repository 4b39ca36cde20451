"""Trains the network that tells a cell's blur width, and how sure it is."""

import csv
import io
import math
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import nn

from stainqc import UsageError, open_slide, process_pool
from stainqc.learn import Training, best_device, export_onnx

from ..gauge import CELL
from .examples import Field, make_cells

_BATCH = 1024
_LEARNING_RATE = 4e-3
# The labels ignore how sharp each field was to begin with, so no estimate is surer than this.
_MIN_ERROR = 0.05


class BlurNet(nn.Module):
    """Grey cells of 0 to 255 in; the log blur width and its likely error out."""

    def __init__(self) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for before, after, size in ((1, 16, 4), (16, 24, 3), (24, 32, 3)):
            layers += [nn.Conv2d(before, after, size, 2), nn.BatchNorm2d(after), nn.ReLU()]
        self.detail = nn.Sequential(*layers)
        self.head = nn.Sequential(
            nn.Linear(2 * 32 + 2, 64), nn.ReLU(), nn.Linear(64, 32), nn.ReLU(), nn.Linear(32, 2)
        )

    def forward(self, cells: torch.Tensor) -> torch.Tensor:
        mean = cells.mean((2, 3), keepdim=True)
        centred = cells - mean
        spread = (centred * centred).mean((2, 3), keepdim=True).sqrt() + 1
        detail = self.detail(centred / spread)
        levels = (mean.flatten(1) / 128 - 1, spread.flatten(1).log() - 2)
        output = self.head(torch.cat([detail.mean((2, 3)), detail.amax((2, 3)), *levels], 1))
        return torch.stack([output[:, 0], nn.functional.softplus(output[:, 1]) + _MIN_ERROR], 1)


def read_fields(table: Path) -> list[Field]:
    """The images of a table with the columns `file` and `mpp`. Paths start at its folder."""
    try:
        rows = list(csv.DictReader(io.StringIO(table.read_text("utf-8-sig"))))
    except (UnicodeError, csv.Error) as error:
        raise UsageError(f"{table} is not a table in UTF-8. Save it as CSV UTF-8.") from error
    fields = []
    for line, row in enumerate(rows, 2):
        try:
            path, mpp = table.parent / row["file"], float(row["mpp"])
        except (KeyError, TypeError, ValueError) as error:
            raise UsageError(f"{table}, line {line}: a file and its mpp are needed.") from error
        with open_slide(path) as slide:
            if not mpp > 0 or min(slide.box.shape) < CELL:
                raise UsageError(f"{table}, line {line}: the image or its mpp is too small.")
            fields.append((cv2.cvtColor(slide.read(slide.box), cv2.COLOR_RGB2GRAY), mpp))
    if not fields:
        raise UsageError(f"{table} lists no images.")
    return fields


def train(
    table: Path, weights: Path, cells: int, steps: int, minutes: float | None, workers: int
) -> None:
    torch.manual_seed(0)
    device = best_device()
    with process_pool(workers, cv2.setNumThreads, 1) as pool:
        make = partial(make_cells, read_fields(table), math.ceil(cells / workers))
        parts = zip(*pool.map(make, range(workers)), strict=True)
    pictures, labels = (torch.from_numpy(np.concatenate(part)).to(device) for part in parts)
    network = BlurNet().to(device)
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.02)
    state = {"network": network, "optimizer": optimizer}
    training = Training(weights.with_suffix(".checkpoint"), state, steps, minutes)  # type: ignore[arg-type]
    for step in training:
        rate = min(step / 50 + 0.02, (1 + math.cos(math.pi * training.progress)) / 2)
        optimizer.param_groups[0]["lr"] = _LEARNING_RATE * rate
        chosen = torch.randint(len(labels), (_BATCH,), device=device)
        batch = pictures[chosen].float().rot90(step % 4, (2, 3))
        estimate, error = network(batch.flip(3) if step % 8 > 3 else batch).unbind(1)
        miss = (estimate - labels[chosen]).abs()
        loss = (miss / error + error.log()).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        training.show(loss=loss, miss=miss.mean())
    export_onnx(network, weights, {"cells": pictures[:2].float()}, any_size=False)
