"""What identifies a piece of work on some patches, wherever their files lie."""

import hashlib

import numpy as np

from .labelled import LabelledPatches


def digest(patches: LabelledPatches, pixels: np.ndarray, *choices: object) -> str:
    listing = [(patch.label, patch.centre, patch.slide) for patch in patches.patches]
    hashed = hashlib.sha256(repr((listing, choices)).encode())
    hashed.update(pixels.data)
    return hashed.hexdigest()[:16]
