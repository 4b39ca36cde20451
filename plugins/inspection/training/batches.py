"""Composes training pictures: real crops, look-alikes, faults, ink, then a scanner."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn import functional

from stainqc.learn import RandomDraws, blurred, lay_ink

from ..networks.maps import FAULTS
from . import camera, lookalikes, sections
from .corpus import Corpus
from .designs import Design
from .faults import with_faults
from .pens import Pens, draw_pens

# Ink is there where it takes this much optical density from some channel: about 14% of the light.
_VISIBLE = 0.15
# Ink is opaque where it leaves less than this share of the tissue's contrast in every channel.
_OPAQUE = 0.07
_CYTOLOGY_SHARE = 0.08
_FAINTEST_TISSUE = 0.012


@dataclass(frozen=True)
class Batch:
    pictures: Tensor
    truth: Tensor
    """A channel for each of MAPS, from 0 to 1."""
    known: Tensor
    """How much each value of `truth` counts."""


def compose(draws: RandomDraws, corpus: Corpus, design: Design) -> Batch:
    drawn = min(math.ceil(design.inked_share * draws.count), draws.count - 1)
    parts = [
        _drawn_over(replace(draws, count=drawn), corpus, design),
        _as_scanned(replace(draws, count=draws.count - drawn), corpus, design),
    ]
    return Batch(
        *map(torch.cat, zip(*((p.pictures, p.truth, p.known) for p in parts), strict=True))
    )


def _as_scanned(draws: RandomDraws, corpus: Corpus, design: Design) -> Batch:
    """Real crops in other stains and on other scanners, some with a modelled fault."""
    density, labels = _restained(draws, corpus)
    if design.is_close:
        some = replace(draws, count=round(_CYTOLOGY_SHARE * draws.count) + 1)
        labels[: some.count] = 0
        density[: some.count], labels[: some.count, :1] = sections.scattered_cells(some)
        # At high power, what has the detail of a section is one, whatever its colour or focus.
        free = (labels[:, 1:].amax((1, 2, 3), keepdim=True) < 0.6).float()
        order = torch.rand(draws.count, 3, 1, 1, device=draws.device).argsort(1).expand_as(density)
        density = torch.lerp(density, density.gather(1, order), draws.sometimes(0.25) * free)
        density = blurred(density, 0.1 + draws.sometimes(0.15) * draws.between(0.8, 3), 6)
    density, labels = _with_faults(draws, density, labels, design.faults, design.zooms[1])
    light = ((-density).exp() * camera.illumination(draws)).clamp(0.002, 1)
    # Nothing is opaque but ink, and real ink has no such label.
    labels = torch.cat([labels[:, :2], labels[:, 1:2].clamp_max(0.5), labels[:, 2:]], 1)
    return Batch(camera.recorded(draws, light), *_split(labels))


def _drawn_over(draws: RandomDraws, corpus: Corpus, design: Design) -> Batch:
    density, labels, depth = _unmarked(draws, corpus)
    density, labels = _with_faults(draws, density, labels, design.faults, design.zooms[0])
    (tissue, real_ink, faults), (tissue_known, ink_known, faults_known) = (
        planes.split((1, 1, len(FAULTS)), 1) for planes in _split(labels)
    )
    real_ink = real_ink * (ink_known > 0.05)
    marks = lookalikes.glass_marks(draws)
    faults_known = faults_known * (marks.mean(1, keepdim=True) < 0.4)
    glass = camera.illumination(draws)
    pens = draw_pens(draws, corpus, depth, close=design.is_close)
    clean = (-density - marks - pens.mottle).exp()
    light, ink_density, contrast = _inked((clean * glass).clamp(0.002, 1), pens)
    light = torch.lerp(
        light, pens.colours[:, 0, :, None, None] ** draws.between(1, 2.2), pens.paint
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
    truth = torch.cat([tissue, real_ink.maximum(drawn), opaque, faults], 1)
    # Pen is never a fault, but it may hide one.
    faults_known = torch.lerp(faults_known, 1 - faults, drawn)
    known = torch.cat([tissue_known, ink_known.maximum(drawn), opaque_known, faults_known], 1)

    blank, fill = _unscanned(draws)
    pictures = camera.recorded(draws, torch.lerp(light, fill, blank))
    return Batch(pictures, truth * (1 - blank), known.maximum(blank))


def _split(labels: Tensor) -> tuple[Tensor, Tensor]:
    """Labels as their truth, and how much that counts."""
    return (labels > 0.5).float(), (2 * labels - 1).abs()


def _restained(draws: RandomDraws, corpus: Corpus) -> tuple[Tensor, Tensor]:
    """The optical density of real crops, and their labels."""
    light, labels = corpus.crops(draws)
    # Ink and the grey faults would no longer look like themselves in another stain.
    keeps_colour = (
        torch.cat([labels[:, 1:2], labels[:, 3:]], 1).amax((1, 2, 3), keepdim=True) > 0.6
    ).float()
    density = sections.restained(draws, -light.clamp_min(0.004).log(), keeps_colour)
    # Fat in a weaker stain may leave nothing to see.
    coarse = functional.avg_pool2d(density[:, 1:2].abs(), 16)
    faded = functional.interpolate(coarse, scale_factor=16.0) < _FAINTEST_TISSUE
    return density, torch.cat([labels[:, :1].minimum(1 - 0.5 * faded), labels[:, 1:]], 1)


def _with_faults(
    draws: RandomDraws, density: Tensor, labels: Tensor, counts: Mapping[str, float], zoom: float
) -> tuple[Tensor, Tensor]:
    clear_tissue = (labels[:, :1] > 0.75) & (labels[:, 1:2] < 0.25)
    density, drawn = with_faults(draws, density, clear_tissue.float(), counts, zoom)
    return density, torch.cat([labels[:, :2], labels[:, 2:].maximum(drawn)], 1)


def _unmarked(draws: RandomDraws, corpus: Corpus) -> tuple[Tensor, Tensor, Tensor]:
    """Optical density before any generated ink or fault, its labels, and the depth in the section
    where its outline is known."""
    density, labels = _restained(draws, corpus)
    (tissue, ink), (tissue_known, ink_known) = (part.split(1, 1) for part in _split(labels[:, :2]))
    sure_tissue = tissue * tissue_known * ink_known * (1 - ink)
    stained = (density * sure_tissue).mean((1, 2, 3), keepdim=True) > 0.025
    plenty = stained * (sure_tissue.mean((2, 3), keepdim=True) > 0.3).float()

    # Tissue cut to a known outline gives exact labels where real ones have a margin of doubt.
    cut = draws.sometimes(0.4) * plenty
    depth = sections.outlines(draws) - 1000 * draws.sometimes(0.1)
    outline = (depth + 0.5).clamp(0, 1)
    fat = draws.sometimes(0.22) * (draws.noise(60, 200) + draws.between(-0.5, 1.5)).mul(6).clamp(
        0, 1
    )
    texture = sections.flattened(draws, density, sure_tissue)
    # Walls any paler could not be seen.
    fat = fat * (texture.mean((1, 2, 3), keepdim=True) > 0.2)
    texture = texture * torch.lerp(torch.ones_like(fat), sections.lace(draws), fat)
    density = torch.lerp(density, texture * outline, cut)
    depth = torch.lerp(sections.depth_in(draws, tissue.maximum(1 - tissue_known)), depth, cut)
    # Flattening may or may not have left a real fault.
    faults = labels[:, 2:].clamp_max(0.5) * outline * sure_tissue
    labels = torch.lerp(labels, torch.cat([outline, torch.zeros_like(outline), faults], 1), cut)
    sure_tissue = torch.lerp(sure_tissue, outline, cut)

    density = density * (1 + lookalikes.thickening(draws) * sure_tissue)
    density = lookalikes.with_deposits(draws, density, sure_tissue)
    density = density + lookalikes.margin_dye(draws, density, depth, sure_tissue, cut)
    return density, labels, depth + 1000 * (1 - cut)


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


def _unscanned(draws: RandomDraws) -> tuple[Tensor, Tensor]:
    """Where a picture is replaced, and by what: white or black tiles, or noise throughout."""
    along, across = draws.axes(torch.zeros_like(draws.between(0, 1)))
    step = draws.scale(16, 200)
    plane = (
        draws.between(-1, 1) * (along / step).floor()
        + draws.between(-1, 1) * (across / step).floor()
    )
    tiles = (plane * step > draws.between(-100, 90)) * draws.sometimes(0.06)
    static = draws.sometimes(0.02)
    shape = draws.count, 3, draws.side, draws.side
    noise = 0.5 + (torch.rand(shape, device=draws.device) - 0.5) * draws.scale(0.03, 1)
    return tiles.maximum(static), torch.lerp(draws.sometimes(0.8).expand(shape), noise, static)
