"""Generated pens: their widths and colours, and how they dry, rub off and clot."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from stainqc.learn import RandomDraws, blurred, random_pens, random_strokes

from .corpus import Corpus
from .warps import displaced, drawn_out

_RARE_PENS = ((0.72, 0.54, 0.36), (0.93, 0.86, 0.28), (0.88, 0.22, 0.3))  # tan, yellow, crimson
_PIGMENT_PENS = ((0.36, 0.34, 0.27), (0.35, 0.31, 0.26), (0.32, 0.32, 0.32), (0.28, 0.3, 0.36))
# Without both its edges in view, a tan or yellow stroke cannot be told from a stain.
_WIDEST_RARE = 130
# Wider strokes are seen close up, where pigment shows its grain and a rubbed streak fills the view.
_CLOSE_UP = 70
# Grain that varies the thickness by more than this share outweighs the tissue beneath.
_GRITTY = 0.15


@dataclass(frozen=True)
class Pens:
    """Two for each picture, as `lay_ink` takes them."""

    colours: Tensor
    thickness: Tensor
    extent: Tensor
    """The thickness with the narrow gaps of a rubbed stroke filled in, as a person sees it."""
    mottle: Tensor
    """The optical density that grains of pigment add, or take away, in each channel."""
    paint: Tensor
    """From 0 to 1: how far the first pen covers what lies beneath with its own flat colour."""
    gritty: Tensor
    """1 where the pen's own grain would be restored as if it were tissue."""


def draw_pens(draws: RandomDraws, corpus: Corpus, depth: Tensor, *, close: bool) -> Pens:
    """Any width from a fine-liner on a thumbnail to a stroke wider than the field.

    Seen `close`, every stroke is wide, and out of focus.
    """
    width = torch.lerp(
        draws.scale(5, 70), draws.scale(50, 700), draws.sometimes(1 if close else 0.46)
    )
    first = torch.lerp(random_strokes(draws, width), corpus.strokes(draws), draws.sometimes(0.12))
    if close:
        first = blurred(first, draws.between(1.5, 4), 8)
    follows = draws.sometimes(0.3) * (width < _CLOSE_UP) * (depth.abs().amin((2, 3), True) < 1)
    first = torch.lerp(first, _along_the_edge(draws, depth, width), follows)
    first = first * (1 + _blots(draws) * (width < _CLOSE_UP))
    grainy = draws.sometimes(0.12 if close else 0.25) * (width > 0.8 * _CLOSE_UP)
    rubbed = draws.sometimes(0.25) * (width < _CLOSE_UP) * (1 - grainy)
    paint = (4 * first - 1).clamp(0, 1) * draws.sometimes(0.07) * (1 - grainy - rubbed)
    worn, extent = _rubbed(draws, first)
    first, extent = torch.lerp(first, worn, rubbed), torch.lerp(first, extent, rubbed)
    coarseness, pigment = draws.scale(0.08, 0.5), grainy * draws.sometimes(0.75)
    clotted, outline = _clotted(draws, first, width, coarseness)
    first, extent = torch.lerp(first, clotted, grainy), torch.lerp(extent, outline, grainy)
    second = random_strokes(draws, (width * draws.scale(0.5, 1.5)).clamp(5, 200))
    second = second * draws.sometimes(0 if close else 0.3)

    colours = _colours(draws, width, pigment)
    # Thin ink cannot be told from tinted glass over a whole field, nor from a stain of its own hue.
    red, green, _ = colours[..., None, None].unbind(2)
    thinnest = (
        0.3
        + 0.2 * (width / 250).clamp_max(1)
        + 0.3 * (rubbed + grainy)
        + 0.2 * (red > 1.25 * green)
    )
    amount = torch.lerp(draws.scale(0.33, 2.6, 2), draws.scale(2.5, 9, 2), draws.sometimes(0.16, 2))
    drawn = draws.sometimes(0.68)
    amount = amount.maximum(thinnest) * drawn
    first, extent, second = first * amount[:, :1], extent * amount[:, :1], second * amount[:, 1:]
    mottle = draws.noise(2, 3.5, 6) * draws.between(-0.1, 0.1, 3) * first.clamp_max(1) * grainy
    return Pens(
        colours,
        torch.cat([first, second], 1),
        torch.cat([extent, second], 1),
        mottle,
        paint * drawn,
        pigment * (width > _CLOSE_UP) * (coarseness > _GRITTY) * (extent > 0.2),
    )


def _colours(draws: RandomDraws, width: Tensor, pigment: Tensor) -> Tensor:
    pens, spare = random_pens(4 * draws.count, draws.device)[..., None, None].chunk(2)
    # Purple pen is rare, and folds and cartilage of its colour are common.
    red, green, blue = pens.split(1, 1)
    purple = (red > 1.1 * green) & (blue > 1.4 * green) & (torch.rand_like(red) < 0.7)
    first, second = spare.where(purple, pens).chunk(2)
    rare = draws.sometimes(0.14) * (width < _WIDEST_RARE)
    first = torch.lerp(first, draws.one_of(_RARE_PENS, 0.1).clamp_max(0.98), rare)
    first = torch.lerp(first, draws.one_of(_PIGMENT_PENS, 0.06), pigment)
    return torch.stack([first, second], 1).flatten(2)


def _along_the_edge(draws: RandomDraws, depth: Tensor, width: Tensor) -> Tensor:
    """A line that traces the section, as margin dye does, but smoothly and with an even width."""
    depth = blurred(depth, draws.between(4, 4.1), 8) + draws.noise(50, 110) * draws.between(1, 5)
    width = width.clamp_max(30)
    slope = torch.hypot(*torch.gradient(depth, dim=(2, 3))).clamp_min(0.5)
    distance = (depth - width * draws.between(-0.9, 0.5)).abs() / slope
    cover = ((width / 2 - distance) / (0.25 + width * draws.scale(0.01, 0.08))).sigmoid()
    return cover * (draws.noise(20, 50) * draws.between(0, 0.25)).exp()


def _blots(draws: RandomDraws) -> Tensor:
    """Where the tip rested, and left several times as much ink."""
    rests = ((draws.noise(20, 35, 60) - 1) * draws.scale(2, 12)).clamp(0, 1)
    return rests * draws.between(1, 4) * draws.sometimes(0.25)


def _rubbed(draws: RandomDraws, stroke: Tensor) -> tuple[Tensor, Tensor]:
    """Wiped to streaks in one direction, or run dry to speckles; and the extent of what is left."""
    angle = draws.between(0, math.pi)
    streaks = drawn_out(draws, draws.noise(1.5, 2.2, 3.5), angle, draws.scale(1, 14))
    drag = streaks * draws.scale(0.3, 4)
    stroke = displaced(draws, stroke, drag * angle.cos(), drag * angle.sin())
    wear = 0.6 * draws.noise(30, 70, 160) + draws.between(-1.2, 0.6)
    kept = ((streaks + 0.4 * draws.noise(1.5, 4, 8) - wear) * draws.scale(1.5, 7)).sigmoid()
    worn = stroke * torch.lerp(kept, torch.ones_like(kept), draws.between(-0.2, 0.35).clamp_min(0))
    return worn, worn.maximum(stroke.minimum(1.5 * blurred(worn, draws.between(2.4, 2.5), 5)))


def _clotted(
    draws: RandomDraws, stroke: Tensor, width: Tensor, coarseness: Tensor
) -> tuple[Tensor, Tensor]:
    """Pigment in grains, with a scalloped edge and pinholes; and the same without the grain."""
    scallops = draws.noise(25, 50, 90) * width.clamp_max(200) * draws.scale(0.01, 0.08)
    grain = draws.noise(2, 3, 4.5, 7)
    edge = scallops + grain * draws.scale(0.3, 2.5)
    stroke = displaced(draws, stroke, edge, edge.mT)
    # Pigment stops short where dye would fade out.
    stroke = stroke * ((stroke - 0.25) * draws.scale(3, 30)).sigmoid()
    pinholes = (draws.noise(5, 9, 16) - draws.between(1.2, 2.8)).clamp(0, 0.6)
    # Where it lies thick, the grains merge.
    contrast = coarseness * (1 - draws.between(0, 0.9) * stroke.clamp_max(1))
    return stroke * (grain * contrast).exp() * (1 - pinholes), stroke
