"""A trained ResNet-50 that tells inked patches from clean ones."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from stainqc import Pixels, UsageError, open_model

KIND = "ink-classifier"

_BATCH = 32
_SIGNED_BYTES = 1 << 20


class Classifier:
    def __init__(self, path: Path, backend: str = "auto") -> None:
        self._model = open_model(path, backend)
        facts = self._model.metadata
        if facts.get("kind") != KIND:
            raise UsageError(f"{path} is not a classifier saved by `stainqc evaluate ink`.")
        self.steps = int(facts["steps"])
        self.slides = set(json.loads(facts["slides"]))

    def has_seen(self, slide: Path) -> bool:
        return signature(slide) in self.slides

    def calls_clean(self, patches: Sequence[Pixels]) -> list[bool]:
        calls = []
        for start in range(0, len(patches), _BATCH):
            batch = np.stack(patches[start : start + _BATCH]).transpose(0, 3, 1, 2)
            calls += (self._model.run(np.ascontiguousarray(batch, np.float32))[0] < 0.5).tolist()
        return calls


def signature(slide: Path) -> str:
    """A digest of the file's contents, since its name may change or may be a patient's."""
    with slide.open("rb") as file:
        start = file.read(_SIGNED_BYTES)
    return hashlib.sha256(start + str(slide.stat().st_size).encode()).hexdigest()[:16]
