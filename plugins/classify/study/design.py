"""What a study compares, and on which patches."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stainqc import UsageError
from stainqc.learn import AUGMENTATIONS, augmentation_name

from ..patches.labelled import LabelledPatches

NORMALIZATIONS = ("identity", "grayscale", "macenko", "bejnordi", "style", "network")
# Grey patches have no colour to augment.
_WITHOUT_COLOUR = ("basic", "morphology", "bc")


class Combination(NamedTuple):
    normalization: str
    augmentation: str


def combinations(normalizations: str = "", augmentations: str = "") -> list[Combination]:
    """From names with commas between them. With none chosen, the paper's 38."""
    chosen = dict.fromkeys(map(augmentation_name, _names(augmentations)))
    found = [
        Combination(normalization, augmentation)
        for normalization in dict.fromkeys(_names(normalizations)) or NORMALIZATIONS
        for augmentation in chosen or AUGMENTATIONS
        if normalization != "grayscale" or augmentation in _WITHOUT_COLOUR
    ]
    if not found:
        raise UsageError(f"grayscale goes only with {', '.join(_WITHOUT_COLOUR)}.")
    return found


def _names(listed: str) -> list[str]:
    return listed.lower().replace(",", " ").split()


@dataclass(frozen=True)
class Centres:
    training: str
    tests: dict[str, np.ndarray]
    """The patches of every other centre."""


def choose_centres(patches: LabelledPatches, training: str | None) -> Centres:
    """Trains on the named centre, or else on the largest."""
    centres = patches.centres
    if len(centres) < 2:
        raise UsageError(
            "A study needs patches from two centres or more: give the table a centre column, "
            "or lay the folders out as CENTRE/LABEL/image."
        )
    training = training or max(centres, key=lambda name: len(centres[name]))
    if training not in centres:
        raise UsageError(f"There is no centre called {training}. There are: {', '.join(centres)}.")
    tests = {name: members for name, members in centres.items() if name != training}
    for name, members in tests.items():
        if len(labels := np.unique(patches.labels[members])) < 2:
            raise UsageError(
                f"Every patch of {name} is labelled {patches.classes[labels[0]]}, so it has no "
                "AUC. Add patches of another class, or leave the centre out."
            )
    return Centres(training, tests)
