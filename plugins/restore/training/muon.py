"""Muon (Jordan et al., 2024): momentum whose matrix is made nearly orthogonal before each step.

torch's own takes no convolution kernels, and works in bfloat16, which most CPUs crawl through.
"""

from collections.abc import Iterable

import torch
from torch import Tensor

_NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)
_MOMENTUM, _WEIGHT_DECAY = 0.95, 0.05
# The size of Adam's usual step, so that the two can share a learning rate.
_STEP_RMS = 0.2


class Muon(torch.optim.Optimizer):
    def __init__(self, kernels: Iterable[Tensor]) -> None:
        super().__init__(kernels, {"lr": 0.0})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for kernel in group["params"]:
            if not (state := self.state[kernel]):
                state["momentum"] = torch.zeros_like(kernel)
            momentum = state["momentum"].lerp_(kernel.grad, 1 - _MOMENTUM)
            update = _orthogonal(kernel.grad.lerp(momentum, _MOMENTUM).flatten(1))
            size = group["lr"] * _STEP_RMS * max(update.shape) ** 0.5
            kernel.mul_(1 - group["lr"] * _WEIGHT_DECAY).sub_(update.view_as(kernel), alpha=size)


def _orthogonal(matrix: Tensor) -> Tensor:
    a, b, c = _NEWTON_SCHULZ
    matrix = matrix.bfloat16() if matrix.is_cuda else matrix
    matrix = matrix / matrix.norm().clamp_min(1e-7)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=b, alpha=c), matrix, beta=a)
    return matrix
