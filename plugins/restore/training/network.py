"""A U-Net that looks at an inked picture and answers with a field of colour transforms."""

import itertools

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..layout import PIXELS_A_NODE

_WIDTHS = (32, 48, 64, 96, 128)
_HINT_WIDTH = 128
# Added before a logarithm, so that noise in a dead channel does not pass for contrast.
_DARK = 0.02
# Directions in which the stain's density varies less than this are outside its plane.
_STAIN_VARIANCE = 0.002


class Restorer(nn.Module):
    """`picture` is RGB and the ink mask, `stain` is samples × RGB, all from 0 to 1.

    `hints` are the glass's RGB, whether it was seen, whether the stain was, log2 of how much finer
    the scan is than the picture, and the sigma in nodes by which the field will be smoothed.
    The result holds a 3 × 4 matrix, row by row, for every node.
    """

    def __init__(self) -> None:
        super().__init__()
        first = _WIDTHS[0]
        self.samples = nn.Sequential(nn.Conv1d(3, 32, 1), nn.ReLU())
        self.hints = nn.Sequential(
            nn.Linear(7 + 3 + 9 + 32, _HINT_WIDTH),
            nn.ReLU(),
            nn.Linear(_HINT_WIDTH, _HINT_WIDTH),
            nn.ReLU(),
        )
        self.texture = nn.Sequential(
            nn.Conv2d(3, 16, 4, 2, 1), nn.ReLU(), nn.Conv2d(16, first, 2, 2)
        )
        self.colours = nn.Conv2d(10, first, 2, 2)
        self.extremes = nn.Conv2d(6, first, 1)
        pairs = list(itertools.pairwise(_WIDTHS))
        self.encoders = nn.ModuleList(_Block(width, light=width == first) for width in _WIDTHS)
        self.downs = nn.ModuleList(nn.Conv2d(fine, coarse, 2, 2) for fine, coarse in pairs)
        self.whole = nn.Sequential(nn.Linear(_WIDTHS[-1], _HINT_WIDTH), nn.ReLU())
        self.middle = _Block(_WIDTHS[-1])
        self.ups = nn.ModuleList(nn.Conv2d(coarse, 2 * fine, 1) for fine, coarse in pairs)
        self.decoders = nn.ModuleList(_Block(width, light=width == first) for width, _ in pairs)
        self.sharp_head = nn.Conv2d(first, 5 * 4, 1)
        self.smooth_head = nn.Conv2d(first, 21, 1)
        with torch.no_grad():
            for weights in (*self.sharp_head.parameters(), *self.smooth_head.parameters()):
                weights.mul_(0.05)

    def forward(self, picture: Tensor, stain: Tensor, hints: Tensor) -> Tensor:
        glass = hints[:, :3, None, None]
        told, off_plane = self._told(stain, hints)
        density = _density(picture[:, :3], glass)
        nodes = functional.avg_pool2d(picture, PIXELS_A_NODE)
        node_density = _density(nodes[:, :3], glass)
        foreign = (off_plane @ node_density.flatten(2)).reshape_as(node_density)
        cell_density = functional.avg_pool2d(node_density, 2)
        extremes = functional.max_pool2d(torch.cat([density, -density], 1), 2 * PIXELS_A_NODE)
        spread = extremes - torch.cat([cell_density, -cell_density], 1)
        features = (
            self.texture(density - 1)
            + self.colours(torch.cat([node_density - 1, 2 * foreign, 3 * nodes - 1.5], 1))
            + self.extremes(4 * spread)
        )
        if features.is_cuda:
            # In the usual order, a GPU enlarges small maps one channel after another.
            features = features.contiguous(memory_format=torch.channels_last)
        features = self._through_levels(features, told)
        edges = node_density - _doubled(cell_density)
        return self._field(features, edges, glass)

    def _told(self, stain: Tensor, hints: Tensor) -> tuple[Tensor, Tensor]:
        """The hints as one vector, and the matrix that keeps what the stain cannot explain."""
        known = hints[:, 4:5]
        density = _density(stain, hints[:, None, :3]).clamp_max(2.5)
        mean = density.mean(1)
        moments = (density[..., None] * density[..., None, :]).mean(1)
        identity = torch.eye(3, device=stain.device)
        off_plane = _inverse(identity + moments / _STAIN_VARIANCE) * known[..., None]
        learnt = self.samples(3 * (density.transpose(1, 2) - 0.5)).mean(2)
        summary = torch.cat([3 * (mean - 0.5), 2 * off_plane.flatten(1), learnt], 1) * known
        scaled = torch.cat([15 * (hints[:, :3] - 0.95), hints[:, 3:6], hints[:, 6:] / 3], 1)
        return self.hints(torch.cat([scaled, summary], 1)), off_plane

    def _through_levels(self, features: Tensor, told: Tensor) -> Tensor:
        skips = [self.encoders[0](features, told)]
        for down, encoder in zip(self.downs, list(self.encoders)[1:], strict=True):
            skips.append(encoder(down(skips[-1]), told))
        features = skips.pop()
        told = told + self.whole(features.mean((2, 3)))
        features = self.middle(features, told)
        for up, decoder in zip(list(self.ups)[::-1], list(self.decoders)[::-1], strict=True):
            # The pen's colour, known at a coarse level, decides how fine detail is to be read.
            gain, shift = _doubled(up(features)).chunk(2, 1)
            features = decoder(skips.pop() * (1 + gain.tanh()) + shift, told)
        return features

    def _field(self, features: Tensor, edges: Tensor, glass: Tensor) -> Tensor:
        """Divide by the ink, mix the channels, then fade to bare glass or to no change."""
        sharp = functional.pixel_shuffle(self.sharp_head(features).contiguous(), 2)
        ink, bare, changed = sharp.split([3, 1, 1], 1)
        smooth = _doubled(self.smooth_head(features).contiguous())
        follow, mixing, offset = smooth.split([9, 9, 3], 1)
        gain = (ink + (_rows(follow) * edges[:, None]).sum(2)).clamp(-1, 4).exp()
        identity = torch.eye(3, device=glass.device)[..., None, None]
        mixing = identity + _rows(mixing)
        offset = 0.3 * offset + 0.7 * (1 - mixing.sum(2))
        changed = torch.sigmoid(3 * changed + 2)
        tissue = changed * torch.sigmoid(3 - 3 * bare)
        matrix = mixing * (gain * tissue)[:, None] + identity * (1 - changed)[:, None]
        offset = offset * tissue + glass * (changed - tissue)
        return torch.cat([matrix, offset[:, :, None]], 2).flatten(1, 2)


class _Block(nn.Module):
    """A residual pair of convolutions, steered by the hints."""

    def __init__(self, width: int, *, light: bool = False) -> None:
        super().__init__()
        self.steer = nn.Linear(_HINT_WIDTH, 2 * width)
        self.first = nn.Conv2d(width, width, 3, padding=1)
        self.second = nn.Conv2d(width, width, 1 if light else 3, padding=0 if light else 1)

    def forward(self, features: Tensor, told: Tensor) -> Tensor:
        gain, shift = self.steer(told)[..., None, None].chunk(2, 1)
        inner = self.first(features) * (1 + gain.tanh()) + shift
        return features + self.second(inner.relu())


def _density(light: Tensor, glass: Tensor) -> Tensor:
    return (glass + _DARK).log() - (light + _DARK).log()


def _doubled(features: Tensor) -> Tensor:
    return functional.interpolate(features, scale_factor=2.0, mode="bilinear")


def _rows(nine: Tensor) -> Tensor:
    return nine.reshape(-1, 3, 3, nine.shape[2], nine.shape[3])


def _inverse(symmetric: Tensor) -> Tensor:
    """By cofactors, since ONNX has no matrix inverse. No eigenvalue is under 1."""
    once, twice = symmetric.roll(-1, 1), symmetric.roll(-2, 1)
    cofactors = once.roll(-1, 2) * twice.roll(-2, 2) - once.roll(-2, 2) * twice.roll(-1, 2)
    determinant = (symmetric[:, :1] * cofactors[:, :1]).sum(2, keepdim=True)
    return cofactors / determinant.clamp_min(1)
