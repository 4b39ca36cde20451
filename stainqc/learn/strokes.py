"""The shapes of marker strokes, as maps of thickness: 1 is an ordinary stroke."""

import math

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from stainqc.colour import glass_colour, optical_density
from stainqc.geometry import Pixels

from .plain_labels import NO, YES, plain_ink
from .random_draws import RandomDraws

_SEGMENTS = 16


def random_strokes(draws: RandomDraws, width: Tensor) -> Tensor:
    """A line, curve or row of dots for each picture, `width` pixels wide.

    It has the streaks, pooled rims and dry stretches of a felt tip, and an edge as soft as
    defocus makes it. Some are even and hard-edged, as drawing programs make them.
    """
    distance = _distance_to_path(draws, width)
    felt = draws.sometimes(0.75)
    half = width / 2 * (1 + felt * draws.between(0, 0.18) * draws.noise(25, 60, 150))
    softness = 0.25 + draws.sometimes(0.92) * width * draws.scale(0.008, 0.13)
    cover = torch.sigmoid((half - distance) / softness)
    inwards = (distance / half.clamp_min(1)).clamp_max(1)
    wander = draws.noise(40, 90, 200)
    dry = draws.sometimes(0.25) * (width < 60)
    streaks = torch.sin(inwards * draws.between(2, 12) + 2 * wander) * draws.between(0, 0.3)
    streaks = streaks * (1 + 2 * dry) - 0.2 * dry
    rim = inwards**2 * draws.between(-0.5, 0.6)
    pools = draws.noise(14, 35, 80, 200) * draws.between(0, 0.4)
    # Blotches much narrower than a stroke do not survive the defocus.
    return cover * (felt * (streaks + rim + pools * (60 / width).clamp_max(1))).exp()


def lift_strokes(picture: Pixels, ink: NDArray[np.uint8] | None = None) -> NDArray[np.float32]:
    """The thickness of the real strokes that lie wholly on bare glass; 0 elsewhere.

    `ink` are the picture's labels, if they are at hand.
    """
    ink = plain_ink(picture) if ink is None else ink
    density = optical_density(picture, glass_colour(picture)).mean(2)
    count, pieces = cv2.connectedComponents((ink != NO).view(np.uint8))
    around = cv2.dilate(pieces.astype(np.float32), np.ones((5, 5), np.uint8)).astype(int)
    rim = (around > 0) & (pieces == 0)
    stained = np.bincount(around[rim], density[rim] > 0.022, count)
    bare = stained < 0.03 * np.bincount(around[rim], minlength=count)
    lifted = bare[pieces] & (pieces > 0)
    if not (core := lifted & (ink == YES)).any():
        return np.zeros(ink.shape, np.float32)
    return (density.clip(0) * lifted / np.median(density[core])).astype(np.float32)


def _distance_to_path(draws: RandomDraws, width: Tensor) -> Tensor:
    def each(low: float, high: float) -> Tensor:
        return draws.between(low, high, _SEGMENTS)

    turns = draws.between(-0.45, 0.45) * draws.sometimes(0.7) + each(-0.3, 0.3) * draws.between(
        0, 1
    )
    turns = turns + each(-2, 2) * draws.sometimes(0.1, _SEGMENTS) * draws.sometimes(0.5)
    heading = draws.between(0, 2 * math.pi) + turns.cumsum(1)
    dotted = draws.sometimes(0.18)
    step = torch.lerp(
        draws.scale(0.015, 0.2) * draws.side + width / 8, width * each(1.5, 4), dotted
    )
    dx, dy = step * heading.cos(), step * heading.sin()
    x, y = dx.cumsum(1) - dx, dy.cumsum(1) - dy
    # The middle of the path lies in the picture, or as near as leaves ink on it.
    reach = (draws.side + width * 0.6) / 2
    x = x - x[:, _SEGMENTS // 2, None] + reach * draws.between(-1, 1)
    y = y - y[:, _SEGMENTS // 2, None] + reach * draws.between(-1, 1)
    drawn = torch.lerp(torch.ones_like(dx), each(0.001, 0.15), dotted)
    dx, dy = dx * drawn, dy * drawn

    centres = torch.arange(0, draws.side, 2, device=draws.device) + 1 - draws.side / 2
    across, down = centres - x, centres[:, None] - y
    along = ((across * dx + down * dy) / (dx**2 + dy**2)).clamp(0, 1)
    nearest = torch.hypot(across - along * dx, down - along * dy).amin(1, keepdim=True)
    return functional.interpolate(nearest, (draws.side,) * 2, mode="bilinear")
