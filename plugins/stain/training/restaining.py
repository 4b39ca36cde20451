"""Modelled stains on real tissue, since real slides of each are few."""

import numpy as np

from stainqc.colour import StainKind

from .structures import Structures

# Optical density in red, green and blue.
_DYES = {
    "haematoxylin": (0.62, 0.73, 0.30),
    "blued haematoxylin": (0.72, 0.60, 0.32),
    "eosin": (0.17, 0.87, 0.42),
    "DAB": (0.34, 0.57, 0.75),
    "fast red": (0.10, 0.82, 0.52),
    "Schiff": (0.32, 0.90, 0.24),
    "pink Schiff": (0.22, 0.88, 0.38),
    "dark Schiff": (0.47, 0.85, 0.23),
    "aniline blue": (0.83, 0.52, 0.18),
    "alcian blue": (0.89, 0.38, 0.22),
    "scarlet": (0.18, 0.80, 0.56),
    "light green": (0.84, 0.30, 0.42),
    "picric acid": (0.06, 0.24, 0.95),
    "silver": (0.57, 0.59, 0.57),
    "Congo red": (0.16, 0.70, 0.68),
    "nuclear red": (0.22, 0.82, 0.50),
    "azure": (0.73, 0.65, 0.18),
    "violet": (0.54, 0.81, 0.16),
    "orange G": (0.08, 0.55, 0.82),
    "slate": (0.60, 0.62, 0.48),
}


Layer = tuple[str, str, float, float]
"""A structure, the dye that it takes, and the least and most optical density that this gives."""

_COUNTERSTAIN = [
    ("nuclei", "blued haematoxylin", 0.2, 1.0),
    ("tissue", "blued haematoxylin", 0.02, 0.2),
]
_UNBLUED = [("nuclei", "haematoxylin", 0.25, 1.0), ("tissue", "haematoxylin", 0.02, 0.2)]
_HE = [
    ("nuclei", "haematoxylin", 0.3, 1.2),
    ("tissue", "haematoxylin", 0.02, 0.3),
    ("cytoplasm", "eosin", 0.12, 0.8),
]
_UNDER_PAS = [("nuclei", "haematoxylin", 0.4, 1.0), ("tissue", "blued haematoxylin", 0.03, 0.15)]
_PALE_PAS = [*_UNDER_PAS, ("cytoplasm", "Schiff", 0.03, 0.2)]
_NUCLEAR_RED = [("nuclei", "nuclear red", 0.3, 0.8), ("tissue", "nuclear red", 0.04, 0.2)]
_TRICHROME = [("nuclei", "silver", 0.1, 0.7), ("cell_bodies", "scarlet", 0.4, 1.2)]

STAINS: dict[StainKind, dict[str, list[Layer]]] = {
    # H&E is modelled in the same way, or the network would learn to spot the modelling.
    StainKind.HE: {"usual": _HE},
    StainKind.IHC: {
        "negative": _COUNTERSTAIN,
        "faint DAB": [*_COUNTERSTAIN, ("marker", "DAB", 0.08, 0.5)],
        "DAB": [*_COUNTERSTAIN, ("marker", "DAB", 0.4, 1.6)],
        "unblued": [*_UNBLUED, ("marker", "DAB", 0.15, 1.2)],
        "diffuse DAB": [*_UNBLUED, ("cytoplasm", "DAB", 0.12, 0.9)],
        "red and DAB": [*_UNBLUED, ("stroma", "DAB", 0.25, 0.9), ("marker", "scarlet", 0.2, 0.8)],
        "red chromogen": [*_COUNTERSTAIN, ("foci", "fast red", 0.4, 1.3)],
        "double": [*_COUNTERSTAIN, ("marker", "DAB", 0.4, 1.3), ("foci", "fast red", 0.4, 1.2)],
    },
    StainKind.SPECIAL: {
        "PAS of membranes": [*_PALE_PAS, ("fibres", "Schiff", 0.4, 1.1)],
        "pink PAS": [
            *_UNDER_PAS,
            ("cytoplasm", "pink Schiff", 0.08, 0.35),
            ("fibres", "pink Schiff", 0.5, 1.2),
        ],
        "PAS of mucin": [*_PALE_PAS, ("foci", "Schiff", 0.5, 1.4)],
        "PAS of glycogen": [*_UNDER_PAS, ("tissue", "dark Schiff", 0.4, 1.3)],
        "PAS after diastase": [*_UNDER_PAS, ("cytoplasm", "dark Schiff", 0.08, 0.4)],
        "alcian blue and PAS": [
            *_PALE_PAS,
            ("fibres", "Schiff", 0.2, 0.8),
            ("foci", "alcian blue", 0.3, 1.0),
        ],
        "alcian blue or Perls": [*_NUCLEAR_RED, ("foci", "alcian blue", 0.2, 1.2)],
        "blue trichrome": [*_TRICHROME, ("stroma", "aniline blue", 0.3, 1.0)],
        "green trichrome": [*_TRICHROME, ("stroma", "light green", 0.3, 0.9)],
        "trichrome of liver": [
            ("nuclei", "silver", 0.1, 0.7),
            ("tissue", "scarlet", 0.3, 0.9),
            ("fibres", "aniline blue", 0.5, 1.2),
        ],
        "van Gieson": [
            ("nuclei", "silver", 0.2, 0.9),
            ("cell_bodies", "picric acid", 0.3, 0.8),
            ("stroma", "fast red", 0.3, 1.1),
            ("fibres", "silver", 0.02, 1.0),
        ],
        "reticulin": [
            *_NUCLEAR_RED,
            ("tissue", "silver", 0.03, 0.3),
            ("fibres", "silver", 0.7, 1.8),
        ],
        "Jones": [
            ("nuclei", "haematoxylin", 0.1, 0.6),
            ("cytoplasm", "scarlet", 0.08, 0.4),
            ("tissue", "silver", 0.08, 0.4),
            ("stroma", "slate", 0.3, 1.5),
        ],
        "Jones over H&E": [*_HE, ("fibres", "silver", 0.9, 2.2)],
        "Grocott": [("tissue", "light green", 0.15, 0.8), ("fibres", "silver", 0.05, 1.2)],
        "Warthin-Starry": [("tissue", "picric acid", 0.3, 0.9), ("nuclei", "DAB", 0.3, 1.0)],
        "iron haematoxylin": [("nuclei", "silver", 0.3, 1.2), ("tissue", "slate", 0.1, 0.6)],
        "Congo red": [*_COUNTERSTAIN, ("foci", "Congo red", 0.15, 0.6)],
        "Giemsa": [
            ("nuclei", "azure", 0.5, 1.3),
            ("cell_bodies", "azure", 0.15, 0.5),
            ("stroma", "eosin", 0.03, 0.25),
        ],
        "methylene blue": [("nuclei", "aniline blue", 0.3, 1.0), ("tissue", "azure", 0.1, 0.6)],
        "metachromatic": [
            ("nuclei", "azure", 0.2, 0.9),
            ("tissue", "violet", 0.2, 1.0),
            ("foci", "Schiff", 0.05, 0.6),
        ],
    },
    StainKind.CYTOLOGY: {
        "Romanowsky": [("nuclei", "violet", 0.6, 1.6), ("tissue", "azure", 0.2, 0.9)],
        "purple Romanowsky": [
            ("nuclei", "dark Schiff", 0.6, 1.6),
            ("tissue", "haematoxylin", 0.2, 0.7),
        ],
        "Papanicolaou": [
            ("nuclei", "haematoxylin", 0.4, 1.1),
            ("tissue", "light green", 0.1, 0.45),
            ("foci", "orange G", 0.02, 0.5),
        ],
    },
    StainKind.UNSTAINED: {"grey": [("relief", "silver", 0.015, 0.25)]},
}
_RED_CELL_DYES = ("slate", "Congo red", "light green", "eosin")


def restained(density: np.ndarray, kind: StainKind, rng: np.random.Generator) -> np.ndarray:
    """The optical density of an H&E picture's tissue under some stain of this kind."""
    parts, stains = Structures(density, rng), list(STAINS[kind].values())
    result = sum(_laid(parts, layer, rng) for layer in stains[rng.integers(len(stains))])
    if kind == StainKind.CYTOLOGY:
        background = ("red_cells", rng.choice(_RED_CELL_DYES), 0.04, 0.4)
        cells = parts.loose_cells()[..., None]
        result = cells * result + (1 - cells) * _laid(parts, background, rng)
    elif kind == StainKind.UNSTAINED and rng.random() < 0.7:
        # Wax, fixative and blood leave a tint, which is the same in every part of a cell.
        tint = rng.normal((0.45, 0.55, 0.65), 0.16).clip(0.05)
        result = result + parts.tissue[..., None] * tint * rng.uniform(0.005, 0.07)
    return np.asarray(result, np.float32)


def _laid(parts: Structures, layer: Layer, rng: np.random.Generator) -> np.ndarray:
    structure, dye, least, most = layer
    colour = (_DYES[dye] + rng.normal(0, 0.035, 3)).clip(0.02)
    strength = np.exp(rng.uniform(np.log(least), np.log(most)))
    return getattr(parts, structure)[..., None] * np.float32(strength * colour)
