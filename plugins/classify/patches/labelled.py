"""A set of labelled patches, however it was listed."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import numpy as np

from stainqc import UsageError

Key = TypeVar("Key")


@dataclass(frozen=True)
class Patch:
    file: Path
    label: str
    centre: str = ""
    slide: str = ""
    """Empty if unknown."""


class LabelledPatches:
    """In the order of their paths, so that sorting a table changes no result."""

    def __init__(self, patches: Sequence[Patch]) -> None:
        self.patches = sorted(patches, key=lambda patch: patch.file)
        self.classes = sorted({patch.label for patch in patches})
        if len(self.classes) < 2:
            found = f"all are labelled {self.classes[0]}" if patches else "there are no patches"
            raise UsageError(f"A classifier needs patches of two classes or more, but {found}.")

    def __len__(self) -> int:
        return len(self.patches)

    @cached_property
    def labels(self) -> np.ndarray:
        """Each patch's index in `classes`."""
        index = {label: number for number, label in enumerate(self.classes)}
        return np.array([index[patch.label] for patch in self.patches])

    @cached_property
    def centres(self) -> dict[str, np.ndarray]:
        """The patches of each centre."""
        return dict(sorted(_grouped([patch.centre for patch in self.patches]).items()))

    @cached_property
    def slides(self) -> dict[tuple[str, str], np.ndarray]:
        """The patches of each centre and slide. A centre's unknown slides count as one."""
        return _grouped([(patch.centre, patch.slide) for patch in self.patches])

    def fingerprint(self, pixels: np.ndarray, *choices: object) -> str:
        """What identifies a piece of work on these patches, wherever their files lie."""
        listing = [(patch.label, patch.centre, patch.slide) for patch in self.patches]
        hashed = hashlib.sha256(repr((listing, choices)).encode())
        hashed.update(pixels.data)
        return hashed.hexdigest()[:16]


def _grouped(keys: Sequence[Key]) -> dict[Key, np.ndarray]:
    groups: dict[Key, list[int]] = {}
    for index, key in enumerate(keys):
        groups.setdefault(key, []).append(index)
    return {key: np.array(members) for key, members in groups.items()}
