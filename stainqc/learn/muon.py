"""Muon (Jordan et al., 2024): momentum whose matrix is made nearly orthogonal before each step.

torch's own takes no convolution kernels, and works in bfloat16, which most CPUs crawl through.
"""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from .loop import has_bfloat16

_NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)
_MOMENTUM, _WEIGHT_DECAY = 0.95, 0.05
# The size of Adam's usual step, so that the two can share a learning rate.
_STEP_RMS = 0.2


class Muon(torch.optim.Optimizer):
    """Kernels with as many outputs are stepped together: on a GPU, calls cost more than sums.

    The rate may be a tensor, so that a CUDA graph can follow a schedule.
    """

    def __init__(self, kernels: Sequence[Tensor]) -> None:
        widths = sorted({len(kernel) for kernel in kernels})
        groups = [[kernel for kernel in kernels if len(kernel) == width] for width in widths]
        super().__init__([{"params": group} for group in groups], {"lr": 0.0})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            kernels, rate = group["params"], group["lr"]
            gradients = pad_sequence([kernel.grad.flatten(1).T for kernel in kernels], True).mT
            if not (state := self.state[kernels[0]]):
                state["momentum"] = torch.zeros_like(gradients)
            momentum = state["momentum"].lerp_(gradients, 1 - _MOMENTUM)
            updates = _orthogonal(gradients.lerp(momentum, _MOMENTUM))
            for kernel, padded in zip(kernels, updates, strict=True):
                update = padded[:, : kernel[0].numel()]
                size = rate * (_STEP_RMS * max(update.shape) ** 0.5)
                kernel.mul_(1 - rate * _WEIGHT_DECAY).sub_(update.reshape(kernel.shape) * size)


def _orthogonal(matrices: Tensor) -> Tensor:
    a, b, c = _NEWTON_SCHULZ
    matrices = matrices / torch.linalg.matrix_norm(matrices, keepdim=True).clamp_min(1e-7)
    matrices = matrices.bfloat16() if has_bfloat16(matrices.device) else matrices
    for _ in range(5):
        gram = matrices @ matrices.mT
        polynomial = torch.baddbmm(gram, gram, gram, beta=b, alpha=c)
        matrices = torch.baddbmm(matrices, polynomial, matrices, beta=a)
    return matrices
