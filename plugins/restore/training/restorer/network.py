"""A U-Net that looks at an inked picture and answers with a field of colour transforms."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from ...layout import PIXELS_A_NODE
from .refiner import Refiner, node_pixels
from .unet import HINT_WIDTH, UNet, enlarged

# Of each level, in halves of the first one's.
_WIDTHS = (2, 3, 4, 6, 8)
# Added before a logarithm, so that noise in a dead channel does not pass for contrast.
_DARK = 0.02
# Directions in which the stain's density varies less than this are outside its plane.
_STAIN_VARIANCE = 0.002


class Restorer(UNet):
    """`picture` is RGB and the ink mask, `stain` is samples × RGB, all from 0 to 1.

    `hints` are the glass's RGB, whether it was seen, whether the stain was, log2 of how much finer
    the scan is than the picture, and the sigma in nodes by which the field will be smoothed.
    The result holds a 3 × 4 matrix, row by row, for every node.
    """

    def __init__(self, first: int = 32) -> None:
        super().__init__([halves * first // 2 for halves in _WIDTHS], light=1)
        self.samples = nn.Sequential(nn.Conv1d(3, 32, 1), nn.ReLU())
        self.hints = nn.Sequential(
            nn.Linear(7 + 3 + 9 + 32, HINT_WIDTH),
            nn.ReLU(),
            nn.Linear(HINT_WIDTH, HINT_WIDTH),
            nn.ReLU(),
        )
        self.texture = nn.Sequential(
            nn.Conv2d(3, 16, 4, 2, 1), nn.ReLU(), nn.Conv2d(16, first, 2, 2)
        )
        self.colours = nn.Conv2d(10, first, 2, 2)
        self.extremes = nn.Conv2d(6, first, 1)
        self.sharp_head = nn.Conv2d(first, 5 * 4, 1)
        self.smooth_head = nn.Conv2d(first, 21, 1)
        with torch.no_grad():
            for weights in (*self.sharp_head.parameters(), *self.smooth_head.parameters()):
                weights.mul_(0.05)
        # Stored models know its weights by this name.
        self.second_look = Refiner(first)

    def forward(self, picture: Tensor, stain: Tensor, hints: Tensor) -> Tensor:
        glass = hints[:, :3, None, None]
        condition, off_plane = self._condition(stain, hints)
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
        features = self.through_unet(features, condition)
        field, trust = self._field(features, node_density - enlarged(cell_density), glass)

        restored = _applied([column[:, :, None] for column in field], node_pixels(picture[:, :3]))
        samples = (stain - hints[:, None, :3]).transpose(1, 2) * hints[:, 4:5, None]
        change = self.second_look(restored, trust, features, samples, condition)
        second = change.reshape(-1, 3, 4, change.shape[2], change.shape[3]).unbind(2)
        *linear, offset = field
        columns = [column + _mixed(second, column) for column in linear]
        columns.append(offset + _applied(second, offset) + glass)
        return torch.stack(columns, 2).flatten(1, 2)

    def _condition(self, stain: Tensor, hints: Tensor) -> tuple[Tensor, Tensor]:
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

    def _field(self, features: Tensor, edges: Tensor, glass: Tensor) -> tuple[list[Tensor], Tensor]:
        """Divide by the ink, mix the channels, then fade to bare glass or to no change.

        It gives the columns of matrices whose results are less the glass's colour, and the share of
        each node that is restored tissue.
        """
        sharp = functional.pixel_shuffle(self.sharp_head(features).contiguous(), 2)
        ink, bare, changed = sharp.split([3, 1, 1], 1)
        smooth = enlarged(self.smooth_head(features).contiguous())
        follow, mixing, offset = smooth.split([9, 9, 3], 1)
        gain = (ink + (_rows(follow) * edges[:, None]).sum(2)).clamp(-1, 4).exp()
        identity = torch.eye(3, device=glass.device)[..., None, None]
        mixing = identity + _rows(mixing)
        offset = 0.3 * offset + 0.7 * (1 - mixing.sum(2))
        changed = torch.sigmoid(3 * changed + 2)
        tissue = changed * torch.sigmoid(3 - 3 * bare)
        matrix = mixing * (gain * tissue)[:, None] + identity * (1 - changed)[:, None]
        offset = offset * tissue + glass * (changed - tissue - 1)
        return [*matrix.unbind(2), offset], tissue


def _mixed(columns: Sequence[Tensor], colours: Tensor) -> Tensor:
    r, g, b = colours.split(1, 1)
    return columns[0] * r + columns[1] * g + columns[2] * b


def _applied(columns: Sequence[Tensor], colours: Tensor) -> Tensor:
    return _mixed(columns, colours) + columns[3]


def _density(light: Tensor, glass: Tensor) -> Tensor:
    return (glass + _DARK).log() - (light + _DARK).log()


def _rows(nine: Tensor) -> Tensor:
    return nine.reshape(-1, 3, 3, nine.shape[2], nine.shape[3])


def _inverse(symmetric: Tensor) -> Tensor:
    """By cofactors, since ONNX has no matrix inverse. No eigenvalue is under 1."""
    once, twice = symmetric.roll(-1, 1), symmetric.roll(-2, 1)
    cofactors = once.roll(-1, 2) * twice.roll(-2, 2) - once.roll(-2, 2) * twice.roll(-1, 2)
    determinant = (symmetric[:, :1] * cofactors[:, :1]).sum(2, keepdim=True)
    return cofactors / determinant.clamp_min(1)
