"""Composes training pictures: real crops, look-alikes, ink, then a scanner."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from stainqc.learn import Chance, lay_ink

from . import camera, lookalikes, sections
from .corpus import Corpus
from .pens import Pens, draw_pens

MAPS = ("tissue", "ink", "opaque")

# Ink is there where it takes this much optical density from some channel: about 14% of the light.
_VISIBLE = 0.15
# Ink is opaque where it leaves less than this share of the tissue's contrast in every channel.
_OPAQUE = 0.07


@dataclass(frozen=True)
class Batch:
    pictures: Tensor
    truth: Tensor
    """A channel for each of MAPS, from 0 to 1."""
    known: Tensor
    """How much each value of `truth` counts."""


def compose(chance: Chance, corpus: Corpus) -> Batch:
    density, real_ink, ink_known, tissue, tissue_known, depth = _unmarked(chance, corpus)
    glass = camera.illumination(chance)
    pens = draw_pens(chance, corpus, depth)
    clean = (-density - lookalikes.glass_marks(chance, tissue) - pens.mottle).exp()
    light, ink_density, contrast = _inked((clean * glass).clamp(0.002, 1), pens)
    light = torch.lerp(
        light, pens.colours[:, 0, :, None, None] ** chance.between(1, 2.2), pens.paint
    )
    ink_density = ink_density + pens.paint
    drawn = ((ink_density - _VISIBLE) / 0.1 + 0.5).clamp(0, 1)
    contrast = contrast * (1 - pens.gritty) * (1 - pens.paint)
    opaque = (contrast < _OPAQUE).float()
    # On glass, ink that would hide tissue looks no different from ink that would not.
    opaque_known = torch.lerp(torch.ones_like(tissue), tissue.maximum(pens.gritty), drawn) * (
        (contrast - _OPAQUE).abs() > 0.025
    )
    bright = (clean.amax(1, keepdim=True) > 0.25).float()
    opaque_known = opaque_known * torch.lerp(
        bright, torch.ones_like(bright), ink_known * (1 - real_ink)
    )
    # Where no tissue shows, none is supposed under the ink. Where no glass shows either, who knows.
    tissue_known = tissue_known * (opaque.mean((2, 3), keepdim=True) < 0.9)
    tissue = tissue * ((tissue * (1 - opaque)).mean((2, 3), keepdim=True) > 0)
    truth = torch.cat([tissue, real_ink.maximum(drawn), opaque], 1)
    known = torch.cat([tissue_known, ink_known.maximum(drawn), opaque_known], 1)

    blank, fill = _unscanned(chance)
    pictures = camera.recorded(chance, torch.lerp(light, fill, blank))
    return Batch(pictures, truth * (1 - blank), known.maximum(blank))


def _unmarked(chance: Chance, corpus: Corpus) -> tuple[Tensor, ...]:
    """Optical density before any generated ink, the labels of `Corpus.crops`, and the depth in
    the section where its outline is known."""
    light, ink, ink_known, tissue, tissue_known = corpus.crops(chance)
    ink, tissue = ink / ink_known.clamp_min(0.01), tissue / tissue_known.clamp_min(0.01)
    has_ink = (ink.mean((2, 3), keepdim=True) > 0.001).float()
    density, changed = sections.restained(chance, -light.clamp_min(0.004).log(), has_ink)
    sure_tissue = tissue * tissue_known * ink_known * (1 - ink)
    stained = (density * sure_tissue).mean((1, 2, 3), keepdim=True) > 0.025
    plenty = stained * (sure_tissue.mean((2, 3), keepdim=True) > 0.3).float()

    # Tissue cut to a known outline gives exact labels where real ones have a margin of doubt.
    cut = chance.sometimes(0.4) * plenty
    depth = sections.outlines(chance) - 1000 * chance.sometimes(0.1)
    outline = (depth + 0.5).clamp(0, 1)
    fat = chance.sometimes(0.22) * (chance.noise(60, 200) + chance.between(-0.5, 1.5)).mul(6).clamp(
        0, 1
    )
    texture = sections.flattened(chance, density, sure_tissue)
    # Walls any paler could not be seen.
    fat = fat * (texture.mean((1, 2, 3), keepdim=True) > 0.2)
    texture = texture * torch.lerp(torch.ones_like(fat), sections.lace(chance), fat)
    density = torch.lerp(density, texture * outline, cut)
    depth = torch.lerp(sections.depth_in(chance, tissue.maximum(1 - tissue_known)), depth, cut)
    tissue, sure_tissue = torch.lerp(tissue, outline, cut), torch.lerp(sure_tissue, outline, cut)
    ink = ink * (1 - cut)
    ink_known, tissue_known = ink_known.maximum(cut), tissue_known.maximum(cut)

    density = density * (1 + lookalikes.thickening(chance) * sure_tissue)
    density = lookalikes.with_deposits(chance, density, sure_tissue)
    density = torch.lerp(density, lookalikes.with_folds(chance, density), sure_tissue)
    density = density + lookalikes.margin_dye(chance, density, depth, sure_tissue, cut)
    return (
        density,
        ink,
        ink_known * (1 - changed * ink),
        tissue,
        tissue_known,
        depth + 1000 * (1 - cut),
    )


def _inked(clean: Tensor, pens: Pens) -> tuple[Tensor, Tensor, Tensor]:
    """The inked pictures, the ink's density on glass, and the share of contrast that it leaves."""
    count, _, side, _ = clean.shape
    # A white and a grey card go under the same ink, side by side at half size.
    small = functional.avg_pool2d(pens.extent, 2).repeat(1, 1, 1, 2)
    cards = clean.new_full((count, 3, side // 2, side), 0.95)
    cards[..., side // 2 :] = 0.55
    seen = lay_ink(
        torch.cat([clean, cards], 2),
        torch.cat([pens.thickness, small], 2),
        pens.colours,
        multiplied=0.27,
        blended=0.18,
    )
    white, grey = seen[:, :, side:].chunk(2, 3)
    density = (0.95 / white.clamp_min(0.3)).log().amax(1, keepdim=True)
    contrast = (white - grey).amax(1, keepdim=True) / 0.4
    maps = functional.interpolate(torch.cat([density, contrast], 1), (side, side), mode="bilinear")
    return seen[:, :, :side], maps[:, :1], maps[:, 1:]


def _unscanned(chance: Chance) -> tuple[Tensor, Tensor]:
    """Where a picture is replaced, and by what: white or black tiles, or noise throughout."""
    along, across = chance.axes(torch.zeros_like(chance.between(0, 1)))
    step = chance.scale(16, 200)
    plane = (
        chance.between(-1, 1) * (along / step).floor()
        + chance.between(-1, 1) * (across / step).floor()
    )
    tiles = (plane * step > chance.between(-100, 90)) * chance.sometimes(0.06)
    static = chance.sometimes(0.02)
    shape = chance.count, 3, chance.side, chance.side
    noise = 0.5 + (torch.rand(shape, device=chance.device) - 0.5) * chance.scale(0.03, 1)
    return tiles.maximum(static), torch.lerp(chance.sometimes(0.8).expand(shape), noise, static)
