"""Inked pictures with their clean twins, and all that the network is told about them."""

import math
from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn import functional

from stainqc.colour import USUAL_GLASS
from stainqc.learn import jpeg_compressed, lay_ink, mix_channels, random_pens

from ...layout import MOST_SHRINK, MOST_SIGMA, STAIN_SAMPLES
from . import marks
from .draws import Draws, blurred
from .real_strokes import RealStrokes
from .spectra import lay_spectral_ink
from .tissue import Tissue, is_blood
from .views import Scored, View

# Under ink that leaves less light than this on glass, tissue is not to be guessed at.
_NO_SIGNAL = 0.1
# The other pictures get ink that works on red, green and blue alone.
_SPECTRAL_SHARE = 0.55
# Blood made pink, and grain made into tissue, are rare but change the biology, so they count more.
_BLOOD_WEIGHT, _GRAIN_WEIGHT = 2.5, 3.0


@dataclass(frozen=True)
class Examples:
    picture: Tensor
    stain: Tensor
    hints: Tensor
    scored: Scored
    """Where the pixels of the next three lie."""
    scanned: Tensor
    clean: Tensor
    weight: Tensor


def examples(tissue: Tissue, strokes: RealStrokes, view: View, count: int) -> Examples:
    draws, scored = Draws(count, view.side, tissue.device), Scored(view, tissue.device)
    knows_stain = draws.sometimes(0.97 - view.covered)
    knows_glass = torch.lerp(draws.sometimes(0.2), draws.sometimes(0.8), knows_stain)
    grainy = draws.sometimes(0.14 if view.close else 0.03)
    bare = torch.maximum(draws.sometimes(0.03), grainy * draws.sometimes(0.5))
    # With no stain to go by, the stage says that it restores to a usual H&E.
    amounts, foreign = tissue.amounts(draws, view, scored, knows_stain)
    amounts, foreign = amounts * (1 - bare), foreign * (1 - bare)
    dyes, glass = tissue.dyes(draws, draws.sometimes(0.12) * knows_stain), _glass(draws)
    light = glass * (-mix_channels(dyes, amounts)).exp()

    layers = marks.thickness(draws, view.edges, view.covered)
    layers = strokes.swapped_in(draws, layers, view)
    total = layers.sum(1, keepdim=True)
    thickness = scored.of_smooth(layers * (grainy * marks.grain(draws)).exp())
    inked = _inked(draws, light, glass, thickness, _pens(draws, grainy))
    if view.thumbnail:
        # Programs that make thumbnails often sharpen them, which rims each stroke with light.
        sharpening, pixel = draws.between(-0.6, 0.7).clamp_min(0), draws.between(0.6, 1)
        light, inked = (one + sharpening * (one - blurred(one, pixel)) for one in (light, inked))
        light = light.clamp_min(0.01)
    picture, scanned = _as_stored(draws, inked)
    # Masks sometimes take blood for red pen.
    found = torch.maximum(marks.found_mask(draws, total), foreign * draws.sometimes(0.3))
    picture = torch.cat([picture, found], 1)

    total = scored.of_smooth(total)
    if view.thumbnail:
        total = functional.max_pool2d(total, 5, 1, 2)
    # Beside the ink the right answer is the scan itself, noise and all.
    clean = light.clamp(0, 1) + (scanned - inked) * (-10 * total).exp()
    left = (inked / light).amax(1, keepdim=True)
    hidden = (left < _NO_SIGNAL) & (light < 0.9 * glass).any(1, keepdim=True)
    weight = torch.where(hidden, 0.1, (0.4 + 10 * total).clamp_max(1))
    weight = weight * (1 + _BLOOD_WEIGHT * is_blood(light) + grainy * bare * _GRAIN_WEIGHT)

    first = slice(scored.side)
    # A slide's samples often miss a clot, which must keep its colour all the same.
    avoided = total[..., first] + foreign * draws.sometimes(0.7)
    stain = _stain_samples(draws, amounts[..., first], avoided, dyes, glass)
    seen_glass = glass.clamp_max(1) + draws.normal(0.002, 3)
    hints = [
        torch.where(knows_glass > 0, seen_glass, USUAL_GLASS / 255),
        knows_glass,
        knows_stain * (1 - bare * draws.sometimes(0.5)),
        torch.full_like(bare, math.log2(MOST_SHRINK if view.whole_slide else view.shrink)),
        draws.scale(0.1 * view.edges[0], min(1.2 * view.edges[0], MOST_SIGMA)) * view.close,
    ]
    return Examples(picture, stain, torch.cat(hints, 1).flatten(1), scored, scanned, clean, weight)


def _inked(draws: Draws, light: Tensor, glass: Tensor, thickness: Tensor, pens: Tensor) -> Tensor:
    some = replace(draws, count=math.ceil(_SPECTRAL_SHARE * draws.count))
    first, rest = slice(some.count), slice(some.count, None)
    spectral = lay_spectral_ink(some, light[first], glass[first], thickness[first], pens[first])
    plain = lay_ink(light[rest], thickness[rest], pens[rest], multiplied=0.3, blended=0.25)
    return torch.cat([spectral, plain])


def _pens(draws: Draws, grainy: Tensor) -> Tensor:
    """count × 2 × 3. Most pens that leave grains are black."""
    first, second = (random_pens(draws.count, draws.device)[..., None, None] for _ in range(2))
    black = draws.between(0.2, 0.45) * draws.between(0.85, 1.15, 3)
    first = torch.lerp(first, black, grainy * draws.sometimes(0.7))
    return torch.stack([first, torch.lerp(first, second, draws.sometimes(0.25))], 1)[..., 0, 0]


def _as_stored(draws: Draws, inked: Tensor) -> tuple[Tensor, Tensor]:
    """The network's picture and the scored pixels, after noise and JPEG."""
    noise = torch.randn_like(inked) * (draws.between(-0.5, 2).clamp_min(0) / 255)
    *shrunk, scan = (inked + noise).split(inked.shape[2], 3)
    scan = jpeg_compressed(draws, scan, share=0.85)
    if not shrunk:
        return scan, scan
    # Averaging has taken out much of the noise, but a stored level has JPEG's of its own.
    averaged = torch.lerp(inked[..., : scan.shape[3]], shrunk[0], 0.5)
    eight_bits = (averaged.clamp(0, 1) * 255).round() / 255
    return jpeg_compressed(draws, averaged, share=0.4), torch.cat([eight_bits, scan], 3)


def _glass(draws: Draws) -> Tensor:
    """Most scanners put glass a little under white; some clip it, and some leave it dim."""
    level = USUAL_GLASS + draws.normal(3) + draws.sometimes(0.45) * draws.between(-20, 26)
    return (level + draws.normal(1, 3) * draws.scale(0.5, 6)) / 255


def _stain_samples(
    draws: Draws, amounts: Tensor, ink: Tensor, dyes: Tensor, glass: Tensor
) -> Tensor:
    """Tissue from clear of the ink, often from one part only, and stained a little differently."""
    side = amounts.shape[-1]
    spots = torch.randint(side**2, (16 * STAIN_SAMPLES,), device=draws.device)
    favoured = (ink < 0.02) + draws.between(0, 0.4) * draws.bumps(side, 4).tanh()
    amounts, favoured = amounts.flatten(2)[..., spots], favoured.flatten(2)[..., spots]
    # A picture of bare glass borrows its neighbour's tissue.
    amounts = torch.where(amounts.amax((1, 2), True) > 0.08, amounts, amounts.roll(1, 0))
    favoured += 3 * (amounts[:, :2].sum(1, keepdim=True) > 0.08) + torch.rand_like(favoured)
    amounts = amounts.take_along_dim(favoured.topk(STAIN_SAMPLES).indices, 2)[..., None]
    elsewhere = (draws.between(0, 0.28) * (draws.normal(1, 3) + draws.normal(0.7))).exp()
    light = glass * (-mix_channels(dyes, amounts * elsewhere)).exp()
    return (light + draws.between(0, 0.008) * torch.randn_like(light)).clamp(0, 1)[..., 0].mT
