"""What is on a generated slide. Positions are shares of its width and height."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

Triple = tuple[float, float, float]

# The share of red, green and blue light that a stroke of ordinary thickness lets through.
PENS: dict[str, Triple] = {
    "black": (0.33, 0.33, 0.35),
    "blue": (0.2, 0.42, 0.8),
    "green": (0.22, 0.62, 0.5),
    "red": (0.92, 0.33, 0.3),
}

# Optical density of each dye at unit strength.
HAEMATOXYLIN: Triple = (0.65, 0.73, 0.27)
EOSIN: Triple = (0.17, 0.87, 0.42)
DAB: Triple = (0.3, 0.57, 0.78)


@dataclass(frozen=True)
class Section:
    """A roughly elliptical piece of tissue."""

    x: float = 0.5
    y: float = 0.5
    width: float = 0.76
    height: float = 0.76
    strength: float = 1.0
    nuclear_dye: Triple = HAEMATOXYLIN
    counterstain: Triple = EOSIN


@dataclass(frozen=True)
class Stroke:
    """A marker line through `points`, or a dot if there is one point."""

    points: Sequence[tuple[float, float]] = ((0.08, 0.3), (0.5, 0.22), (0.92, 0.4))
    colour: str | Triple = "blue"
    width_um: float = 500.0
    thickness: float = 1.0
    """From about 4, black lets no light through."""


@dataclass(frozen=True)
class Blur:
    """A rectangle that is out of focus."""

    left: float = 0.0
    top: float = 0.0
    right: float = 0.5
    bottom: float = 0.5
    sigma_um: float = 2.5


@dataclass(frozen=True)
class Scene:
    width: int = 4096
    height: int = 3072
    mpp: float = 1.0
    tissue: Sequence[Section] = (Section(),)
    ink: Sequence[Stroke] = ()
    blur: Sequence[Blur] = ()
    glass: tuple[int, int, int] = (244, 243, 245)
    seed: int = 0
    """Scenes that differ only in ink or blur have the same tissue, pixel for pixel."""


def ring(x: float = 0.5, y: float = 0.5, radius: float = 0.3) -> list[tuple[float, float]]:
    """The points of a closed stroke."""
    angles = [2 * math.pi * step / 48 for step in range(49)]
    return [(x + radius * math.cos(angle), y + radius * math.sin(angle)) for angle in angles]
