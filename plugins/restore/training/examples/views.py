"""The ways in which the network meets a scan, and the pixels on which each is scored."""

from dataclasses import dataclass

import torch
from torch import Tensor

from .draws import resized

# Full-resolution pixels are sampled in blocks as large as JPEG's.
_BLOCK = 16


@dataclass(frozen=True)
class View:
    """Lengths are in the network's pixels."""

    side: int
    shrink: int
    """Scanned pixels along one of the network's."""
    edges: tuple[float, float]
    """The range of the sigma of the ink's edges."""
    covered: float = 0.04
    """The share of pictures that are wholly under ink."""
    close: bool = False
    """A field that shows cells, and whose transforms are smoothed."""
    whole_slide: bool = False
    """The scan is finer still than `shrink`, and has detail that the network cannot see."""
    thumbnail: bool = False
    """Strokes are a few pixels wide, and their edges are as sharp as the tissue."""


VIEWS = (
    View(320, 2, (0.8, 10), whole_slide=True),
    View(192, 1, (5, 80), 0.45, close=True),
    View(256, 4, (3, 24), 0.1, close=True),
    View(128, 1, (0.35, 2.5), thumbnail=True),
    View(192, 2, (3, 40), 0.35, close=True),
    View(256, 4, (1.0, 10), whole_slide=True),
    View(256, 1, (5, 80), 0.4, close=True),
    View(128, 4, (1.5, 14), 0.15, close=True),
    View(192, 1, (0.35, 2.5), thumbnail=True),
    View(256, 2, (0.8, 14)),
    View(320, 1, (0.5, 8), thumbnail=True),
)


class Scored:
    """Where a batch's pixels lie, as one or two squares side by side.

    The first is the scan, or the network's picture of it if the scan is finer. The second is then a
    mosaic of the scan's own pixels, in blocks spread evenly over it, which costs far less than all.
    """

    def __init__(self, view: View, device: torch.device) -> None:
        self.scan_side = view.side * view.shrink
        self.side = view.side
        self._places = None
        if view.shrink > 1:
            period, steps = _BLOCK * view.shrink, torch.arange(view.side, device=device)
            starts = torch.randint(period - _BLOCK + 1, (2, 1), device=device)
            self._places = starts + steps // _BLOCK * period + steps % _BLOCK

    def of_scan(self, pixels: Tensor) -> Tensor:
        if self._places is None:
            return pixels.float()
        rows, columns = self._places
        mosaic = pixels[:, :, rows[:, None], columns]
        return torch.cat([resized(pixels.float(), self.side), mosaic], -1).contiguous()

    def of_smooth(self, maps: Tensor) -> Tensor:
        """From square maps of any size, by linear interpolation."""
        if self._places is None:
            return resized(maps, self.side)
        size = maps.shape[-1]
        between = ((self._places + 0.5) * size / self.scan_side - 0.5).clamp(0, size - 1)
        apart = between[..., None] - torch.arange(size, device=maps.device)
        down, across = (1 - apart.abs()).clamp_min(0)
        return torch.cat([resized(maps, self.side), down @ (maps @ across.T)], -1)
