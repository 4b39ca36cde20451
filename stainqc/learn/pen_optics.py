"""Marker ink on a batch of pictures, as a scanner would see it.

Pictures are batch × 3 × height × width, from 0 to 1. Nothing here waits for the GPU.
"""

import functools

import torch
from torch import Tensor

# The least and the most red, green and blue that each kind of pen lets through on bare glass.
_PEN_RANGES = (
    ((0.28, 0.28, 0.29), (0.36, 0.35, 0.38)),  # black
    ((0.20, 0.20, 0.20), (0.26, 0.25, 0.28)),  # deep black
    ((0.28, 0.24, 0.28), (0.42, 0.34, 0.42)),  # black that thins to purple or brown
    ((0.10, 0.25, 0.65), (0.35, 0.50, 0.92)),  # blue
    ((0.15, 0.42, 0.72), (0.45, 0.70, 0.95)),  # sky blue
    ((0.12, 0.50, 0.30), (0.40, 0.80, 0.55)),  # green
    ((0.15, 0.55, 0.48), (0.45, 0.88, 0.78)),  # sea green
    ((0.72, 0.15, 0.15), (0.97, 0.40, 0.42)),  # red
    ((0.82, 0.25, 0.22), (0.97, 0.40, 0.45)),  # lighter red
    ((0.50, 0.30, 0.15), (0.75, 0.50, 0.35)),  # brown
    ((0.66, 0.50, 0.36), (0.86, 0.68, 0.56)),  # pale brown
    ((0.88, 0.45, 0.12), (0.99, 0.70, 0.40)),  # orange
    ((0.35, 0.15, 0.55), (0.65, 0.40, 0.88)),  # purple
    ((0.15, 0.15, 0.15), (0.90, 0.80, 0.85)),  # any other
)
# Each sensor band is wide, so part of it sees the dye this much more weakly.
_WEAK_PART = 0.35


def random_pens(count: int, device: torch.device) -> Tensor:
    """count × 3: the light that a stroke of thickness 1 lets through. Most are common colours."""
    kinds = torch.randint(len(_PEN_RANGES), (count,), device=device)
    least, most = _pen_ranges(device)[kinds].unbind(1)
    return torch.lerp(least, most, torch.rand_like(least))


def lay_ink(
    clean: Tensor,
    thickness: Tensor,
    pens: Tensor | None = None,
    *,
    multiplied: float = 0.2,
    blended: float = 0.1,
) -> Tensor:
    """The pictures under ink, without noise. Where the thickness is 0 they do not change.

    `thickness` is batch × pens × height × width: 1 is an ordinary stroke, and black is opaque from
    about 4. `pens` is batch × pens × 3, or batch × 3 for one pen, and random if left out.

    Each picture gets a scanner of its own, whose gamma and colour matrix kill or even invert the
    weakest channel. The shares `multiplied` and `blended` get plain multiplication and alpha
    blending with the first pen's colour instead.
    """
    count, layers = thickness.shape[:2]
    if pens is None:
        pens = random_pens(count * layers, clean.device)
    pens = pens.reshape(count, layers, 3)

    def draw(low: float, high: float, *shape: int) -> Tensor:
        return torch.empty(count, *shape, device=clean.device).uniform_(low, high)

    kind = draw(0, 1, 1, 1)
    scanned, painted = (kind >= multiplied + blended).float(), (kind < blended).float()
    gamma = 1 + scanned * draw(-0.3, 1.5, 1, 1).clamp(0, 1.2)
    identity = torch.eye(3, device=clean.device)
    crosstalk = scanned * draw(0, 0.28, 1, 1) * draw(0, 1, 3, 3) * (1 - identity)
    to_sensor = identity * (1 - crosstalk.sum(2, keepdim=True)) + crosstalk
    to_screen = inverted(to_sensor)

    # A pen outside the screen's gamut is purer on the sensor than its colour on glass suggests.
    seen = pens.mT**gamma
    absorbance = -torch.lerp(to_sensor @ seen, seen, draw(0, 0.6, 1, 1)).clamp_min(1e-3).log()
    absorbance = torch.lerp(absorbance, draw(0.35, 1.1, 1, 1), painted)
    density = mix_channels(absorbance, thickness)
    weak = (scanned * draw(-0.1, 0.15, 3, 1).clamp_min(0))[..., None]
    passed = torch.lerp((-density).exp(), (-_WEAK_PART * density).exp(), weak)

    flare = scanned * draw(0, 0.16, 1, 1) ** gamma * draw(0.6, 1, 3, 1) * draw(0, 1, 1, 1)
    veil = torch.lerp(flare, pens[:, 0, :, None] ** draw(1, 3, 1, 1), painted)[..., None]
    light = mix_channels(to_sensor, clean ** gamma[..., None])
    light = mix_channels(to_screen, torch.lerp(veil.expand_as(light), light, passed))
    return light.clamp(0, 1) ** (1 / gamma[..., None])


def mix_channels(matrices: Tensor, pictures: Tensor) -> Tensor:
    """Multiplies every pixel by its picture's matrix, faster than a product of so few columns."""
    columns = matrices[..., None, None].unbind(2)
    mixed = columns[0] * pictures[:, :1]
    for index, column in enumerate(columns[1:], 1):
        mixed = torch.addcmul(mixed, column, pictures[:, index : index + 1])
    return mixed


def inverted(matrices: Tensor) -> Tensor:
    """By cofactors, which a CUDA graph can record."""
    cofactors = torch.linalg.cross(matrices.roll(-1, 1), matrices.roll(-2, 1))
    return cofactors.mT / (matrices[:, :1] * cofactors[:, :1]).sum(2, keepdim=True)


@functools.cache
def _pen_ranges(device: torch.device) -> Tensor:
    return torch.tensor(_PEN_RANGES, device=device)
