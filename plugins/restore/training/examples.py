"""Inked pictures with their clean twins, and all that the network is told about them."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from stainqc.learn import jpeg_compressed, lay_ink, mix_channels, random_pens

from ..layout import STAIN_SAMPLES, USUAL_GLASS
from . import marks
from .draws import Draws, blurred, resized
from .real_strokes import RealStrokes
from .tissue import Tissue


@dataclass(frozen=True)
class View:
    """One way in which the network meets a scan. Lengths are in the network's pixels."""

    side: int
    shrink: float
    """Scanned pixels along one of the network's."""
    edges: tuple[float, float]
    """The range of the sigma of the ink's edges."""
    close: bool = False
    """A small field, which is often wholly under ink and whose field of transforms is smoothed."""


VIEWS = (
    View(320, 2, (0.8, 14)),  # a tile of a slide
    View(192, 1, (5, 80), close=True),
    View(192, 0.5, (0.6, 5)),  # a thumbnail
    View(192, 4, (1.0, 16)),
    View(256, 1, (5, 80), close=True),
    View(320, 1, (0.8, 14)),
    View(192, 2, (3, 40), close=True),
)
# Under ink that leaves less light than this on glass, tissue is not to be guessed at.
_NO_SIGNAL = 0.1


@dataclass(frozen=True)
class Examples:
    picture: Tensor
    stain: Tensor
    hints: Tensor
    scanned: Tensor
    """Pixels at full resolution; of a finer scan, one for each of the network's."""
    clean: Tensor
    weight: Tensor

    def split(self, count: int) -> list["Examples"]:
        parts = (tensor.split(count) for tensor in vars(self).values())
        return [Examples(*tensors) for tensors in zip(*parts, strict=True)]


def examples(tissue: Tissue, strokes: RealStrokes, view: View, count: int) -> Examples:
    draws = Draws(count, view.side, tissue.device)
    side = round(view.side * view.shrink)
    knows_stain = draws.sometimes(0.55 if view.close else 0.93)
    knows_glass = torch.lerp(draws.sometimes(0.2), draws.sometimes(0.8), knows_stain)
    amounts = tissue.amounts(draws, side, view.close)
    dyes, glass = tissue.dyes(draws, draws.sometimes(0.15) * knows_stain), _glass(draws)
    light = glass * (-mix_channels(dyes, amounts)).exp()

    layers = marks.thickness(draws, view.edges, 0.4 if view.close else 0.04)
    if view.shrink < 1:
        layers = strokes.swapped_in(draws, layers)
    first, second = (random_pens(draws.count, draws.device) for _ in range(2))
    pens = torch.stack([first, torch.lerp(first, second, draws.sometimes(0.4)[:, 0, 0])], 1)
    inked = lay_ink(light, resized(layers, side), pens, multiplied=0.28, blended=0.12)
    if view.shrink < 1:
        # Programs that make thumbnails often sharpen them, which rims each stroke with light.
        sharpening, pixel = draws.between(-0.6, 0.7).clamp_min(0), draws.between(0.6, 1)
        light, inked = (one + sharpening * (one - blurred(one, pixel)) for one in (light, inked))
        light = light.clamp_min(0.01)
    noise = torch.randn_like(inked) * (draws.between(-0.5, 2).clamp_min(0) / 255)
    scanned = jpeg_compressed(draws, inked + noise, share=0.85)
    picture = scanned
    if view.shrink > 1:
        picture = jpeg_compressed(draws, resized(scanned, view.side), share=0.4)
    total = layers.sum(1, keepdim=True)
    picture = torch.cat([resized(picture, view.side), marks.found_mask(draws, total)], 1)

    step = max(round(view.shrink), 1)
    row, column = torch.randint(step, (2,)).tolist()
    light, inked, scanned = (
        pixels[..., row::step, column::step] for pixels in (light, inked, scanned)
    )
    total = resized(total, light.shape[-1])
    if view.shrink < 1:
        total = functional.max_pool2d(total, 5, 1, 2)
    # Beside the ink the right answer is the scan itself, noise and all.
    clean = light.clamp(0, 1) + (scanned - inked) * (-10 * total).exp()
    left = (inked / light).amax(1, keepdim=True)
    hidden = (left < _NO_SIGNAL) & (light < 0.9 * glass).any(1, keepdim=True)

    stain = _stain_samples(draws, resized(amounts, min(view.side, side)), dyes, glass)
    seen_glass = glass.clamp_max(1) + draws.normal(0.002, 3)
    hints = [
        torch.where(knows_glass > 0, seen_glass, USUAL_GLASS / 255),
        knows_glass,
        knows_stain,
        torch.full_like(knows_stain, view.shrink).log2(),
        (draws.scale(0.3, 6) * view.close).clamp_max(view.edges[0]),
    ]
    weight = torch.where(hidden, 0.1, (0.4 + 10 * total).clamp_max(1))
    return Examples(picture, stain, torch.cat(hints, 1).flatten(1), scanned, clean, weight)


def _glass(draws: Draws) -> Tensor:
    """Most scanners put glass a little under white; some clip it, and some leave it dim."""
    level = USUAL_GLASS + draws.normal(3) + draws.sometimes(0.45) * draws.between(-20, 26)
    return (level + draws.normal(1, 3) * draws.scale(0.5, 6)) / 255


def _stain_samples(draws: Draws, amounts: Tensor, dyes: Tensor, glass: Tensor) -> Tensor:
    """Tissue as from elsewhere on the slide, where it is stained a little differently."""
    amounts = amounts.flatten(2)
    spots = torch.randint(amounts.shape[2], (4 * STAIN_SAMPLES,), device=draws.device)
    amounts = amounts[..., spots]
    stained = (amounts[:, :2].sum(1, keepdim=True) > 0.08) + 0.5 * torch.rand_like(amounts[:, :1])
    amounts = amounts.take_along_dim(stained.topk(STAIN_SAMPLES).indices, 2)[..., None]
    elsewhere = (draws.between(0, 0.25) * (draws.normal(1, 3) + draws.normal(0.7))).exp()
    light = glass * (-mix_channels(dyes, amounts * elsewhere)).exp()
    return (light + draws.between(0, 0.008) * torch.randn_like(light)).clamp(0, 1)[..., 0].mT
