"""Ink laid on tissue one wavelength at a time.

A sensor's band is wide, and coloured ink passes only one end of it. Each dye therefore has another
contrast under the ink than beside it, which no product of red, green and blue can show.
"""

import functools

import torch
from torch import Tensor

from stainqc.learn import RandomDraws, inverted

_NANOMETRES = tuple(range(420, 700, 24))
_PEN_FITS = 4


def lay_spectral_ink(
    draws: RandomDraws, clean: Tensor, glass: Tensor, thickness: Tensor, pens: Tensor
) -> Tensor:
    """As `stainqc.learn.lay_ink`, for pictures whose bare glass has the colour `glass`."""
    gamma = 1 + draws.between(-0.2, 1.5).clamp(0, 1.2)
    sensor, to_sensor = _sensor(draws), _colour_matrix(draws)

    def sensed(colours: Tensor) -> Tensor:
        return (to_sensor @ (colours**gamma).flatten(2)).clamp_min(1e-5)

    light = sensed(clean)
    spectra = (-_absorbance(_tissue_dyes(draws), sensor, light / sensed(glass), 2)).exp()
    pen = _absorbance(_pen_dyes(draws), sensor, sensed(pens.mT[..., None]), _PEN_FITS)
    passed = (-pen @ thickness.flatten(2)).exp()
    # As a ratio, so that what the dyes fail to explain is kept, and no ink means no change.
    inked = light * (sensor @ (spectra * passed)) / (sensor @ spectra).clamp_min(1e-12)

    # Pigment scatters some light, which arrives with the mean colour of the tissue around.
    ink = sensor @ passed
    scattered = draws.between(-0.15, 0.15).clamp_min(0)[..., 0] * (1 - ink.mean(1, keepdim=True))
    inked = torch.lerp(inked, ink * light.mean(2, keepdim=True), scattered)
    flare = (draws.between(0, 0.14) ** gamma * draws.between(0, 1))[..., 0]
    inked = inverted(to_sensor) @ (inked + flare * (1 - ink))
    return inked.view_as(clean).clamp(0, 1) ** (1 / gamma)


def _absorbance(dyes: Tensor, sensor: Tensor, passed: Tensor, rounds: int) -> Tensor:
    """At each wavelength, of the mix of three `dyes` that lets the sensor see `passed`."""
    unmixing, wanted = dyes @ inverted(sensor @ dyes), -passed.log()
    density = wanted
    for _ in range(rounds - 1):
        seen = sensor @ (-(unmixing @ density).clamp_min(0)).exp()
        density = density + wanted + seen.clamp_min(1e-12).log()
    return (unmixing @ density).clamp_min(0)


def _sensor(draws: RandomDraws) -> Tensor:
    """count × RGB × wavelengths, with the lamp's spectrum. Each row adds up to 1."""
    bands = [
        _band(draws, peak, width) + draws.between(-0.03, 0.04).clamp_min(0)[..., 0]
        for peak, width in ((607, 29), (537, 32), (458, 26))
    ]
    sensor = torch.cat(bands, 2).mT
    return sensor / sensor.sum(2, keepdim=True)


def _colour_matrix(draws: RandomDraws) -> Tensor:
    """From the stored colours back to the sensor's. Some scanners store them as they are sensed."""
    identity = torch.eye(3, device=draws.device)
    mixing = draws.between(0, 1, 9).view(-1, 3, 3) * (1 - identity)
    mixing = mixing * draws.between(-0.08, 0.25).clamp_min(0)[..., 0]
    return identity * (1 - mixing.sum(2, keepdim=True)) + mixing


def _tissue_dyes(draws: RandomDraws) -> Tensor:
    """Haematoxylin, eosin, and a brown such as DAB's."""
    haematoxylin = 0.2 + _band(draws, 580, 55)
    eosin = _band(draws, 530, 19, 3) + 0.45 * _band(draws, 497, 22, 3)
    return torch.cat([haematoxylin, eosin, _band(draws, 420, 110)], 2)


def _pen_dyes(draws: RandomDraws) -> Tensor:
    """A cyan, a magenta and a yellow, which together are nearly black."""
    cyan = _band(draws, 625, 46, 15)
    return torch.cat([cyan, _band(draws, 540, 36, 12), _band(draws, 435, 42, 12)], 2)


def _band(draws: RandomDraws, peak: float, sigma: float, shift: float = 8) -> Tensor:
    """count × wavelengths × 1: a bell, which differs a little from picture to picture."""
    off = _wavelengths(draws.device) - draws.between(peak - shift, peak + shift)[..., 0]
    return (-0.5 * (off / (sigma * draws.scale(0.82, 1.22)[..., 0])) ** 2).exp()


@functools.cache
def _wavelengths(device: torch.device) -> Tensor:
    return torch.tensor(_NANOMETRES, dtype=torch.float32, device=device)[:, None]
