"""From labelled patches to an ONNX file that describes itself to the classify stage."""

import json
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from stainqc import UsageError
from stainqc.learn import augmentation_name, export_onnx

from ..patches.labelled import LabelledPatches
from ..patches.normalized import Normalizing
from ..patches.split import split_by_slide
from ..patches.store import decode_patches, open_store
from .fit import fit, predict
from .schedule import Schedule
from .scores import auc


@dataclass(frozen=True)
class Recipe:
    mpp: float | None
    augmentation: str
    normalizing: Normalizing
    crop: int | None
    schedule: Schedule
    seed: int


def train_classifier(
    patches: LabelledPatches, out: Path, recipe: Recipe, minutes: float | None = None
) -> str:
    """Writes the model, and returns a line on how it validates."""
    augmentation, method = augmentation_name(recipe.augmentation), recipe.normalizing.method
    if method == "identity" and (recipe.normalizing.template or recipe.normalizing.model):
        raise UsageError("A template or a normalizer's model needs a --normalization.")
    split = split_by_slide(patches, np.arange(len(patches)), recipe.seed)
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out.parent, prefix=".patches-") as scratch:
        pixels = _prepared(patches, recipe, Path(scratch))
        # Other patches or another recipe must not carry on from this checkpoint.
        identity = patches.fingerprint(pixels, augmentation, recipe.schedule, recipe.seed)
        fitted = fit(
            pixels,
            patches.labels,
            split,
            augmentation=augmentation,
            schedule=recipe.schedule,
            seed=recipe.seed,
            checkpoint=out.with_name(f"{out.stem}-{identity[:8]}.pt"),
            minutes=minutes,
        )
        held_out = predict(fitted.network, pixels, split.validation)
    score = auc(patches.labels[split.validation], held_out)
    export_onnx(
        torch.nn.Sequential(fitted.network, torch.nn.Softmax(dim=1)),
        out,
        {"patches": torch.zeros(2, 3, *pixels.shape[1:3])},
        ("probabilities",),
        any_size=False,
        metadata={
            "classes": json.dumps(patches.classes),
            **({"mpp": str(recipe.mpp)} if recipe.mpp else {}),
            "pixels": "original" if method == "identity" else "corrected",
            "augmentation": augmentation,
            "normalization": method,
            "validation_auc": f"{score:.4f}",
        },
    )
    return (
        f"Wrote {out}, with the classes {', '.join(patches.classes)}.\n"
        f"Training: {len(split.training):,} patches, {fitted.epochs} epochs. "
        f"Validation: {len(split.validation):,} patches, AUC {score:.3f}."
        + ("\nIts validation loss is no better than guessing." if fitted.guessing else "")
    )


def _prepared(patches: LabelledPatches, recipe: Recipe, scratch: Path) -> np.ndarray:
    original, normalized = scratch / "original.npy", scratch / "normalized.npy"
    pixels = decode_patches(patches, original, recipe.crop)
    if recipe.normalizing.method == "identity":
        return pixels
    recipe.normalizing.store(original, list(patches.slides.values()), normalized)
    return open_store(normalized)
