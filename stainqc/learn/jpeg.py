"""What JPEG does to a batch of pictures, worked out on the batch's own device."""

import functools
import io

import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional

from .pen_optics import mix_channels
from .random_draws import RandomDraws

_TO_YCBCR = ((0.299, 0.587, 0.114), (-0.168736, -0.331264, 0.5), (0.5, -0.418688, -0.081312))
_BLOCK = 8


def jpeg_compressed(draws: RandomDraws, pictures: Tensor, share: float) -> Tensor:
    """Square pictures from 0 to 1 in 8 bits, `share` of them after JPEG at quality 70 to 97.

    Their side is a multiple of 16.
    """
    to_ycbcr, to_rgb, cosines, tables = _constants(pictures.device)
    steps = (tables * draws.between(0.06, 0.6)).round().clamp_min(1) / 255
    luma, chroma = mix_channels(to_ycbcr, pictures).split([1, 2], 1)
    halved = _quantized(functional.avg_pool2d(chroma, 2), steps[:, 1:], cosines)
    halved = functional.interpolate(halved, scale_factor=2.0, mode="bilinear")
    chroma = torch.lerp(_quantized(chroma, steps[:, 1:], cosines), halved, draws.sometimes(0.55))
    decoded = mix_channels(to_rgb, torch.cat([_quantized(luma, steps[:, :1], cosines), chroma], 1))
    return (torch.lerp(pictures, decoded, draws.sometimes(share)).clamp(0, 1) * 255).round() / 255


def _quantized(planes: Tensor, steps: Tensor, cosines: Tensor) -> Tensor:
    count, channels, side, _ = planes.shape
    blocks = functional.pixel_unshuffle(planes, _BLOCK).reshape(count, channels, _BLOCK**2, -1)
    blocks = cosines.T @ ((cosines @ blocks / steps).round() * steps)
    return functional.pixel_shuffle(blocks.view(count, -1, side // _BLOCK, side // _BLOCK), _BLOCK)


@functools.cache
def _constants(device: torch.device) -> tuple[Tensor, ...]:
    """The two colour matrices, the cosine transform of a block, and the standard tables."""
    to_ycbcr = torch.tensor([_TO_YCBCR])
    orders = torch.arange(_BLOCK)
    cosines = functional.normalize(torch.cos(orders[:, None] * (orders + 0.5) * torch.pi / _BLOCK))
    sample = io.BytesIO()
    Image.new("RGB", (1, 1)).save(sample, "JPEG", quality=50)
    stated = Image.open(sample).quantization  # type: ignore[attr-defined]
    tables = torch.tensor([stated[0], stated[1]])[..., None]
    constants = to_ycbcr, to_ycbcr.inverse(), torch.kron(cosines, cosines), tables
    return tuple(constant.to(device) for constant in constants)
