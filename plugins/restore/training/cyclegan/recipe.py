"""The training of Venkatesh et al.: CycleGAN's losses, with SGD for the discriminators."""

from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from stainqc.learn import Training, export_onnx, recorded

from ...cyclegan.correction import KIND
from ...layout import PATCH
from ..patches.batches import Batches
from ..restorer.unet import enlarged
from ..stored import stored_weights
from .networks import Generator, discriminator
from .pairs import Pairs

GENERATOR_RATE = 2e-4
DISCRIMINATOR_RATE = 1e-4
# The paper leaves the rest unsaid. The weights, the history and Adam's betas are Zhu et al.'s.
_CYCLE_WEIGHT, _IDENTITY_WEIGHT = 10.0, 5.0
_HISTORY = 50
_BETAS = (0.5, 0.999)
_MOMENTUM = 0.9
_PAIRED_WEIGHT, _MOST_GRADIENT, _WARM_UP_STEPS = 30.0, 50.0, 100
# The side of the squares over which a pen's colour is averaged.
_TINT_PIXELS = 16
# What one pair of patches needs on the way back, in bytes, with room to spare.
_MEMORY_A_PAIR = 200_000_000


class History:
    """Earlier fakes. A discriminator sees one of them half of the time, which steadies it."""

    def __init__(self) -> None:
        self._kept: Tensor | None = None

    def mixed(self, fakes: Tensor) -> Tensor:
        if self._kept is None:
            self._kept = fakes[torch.arange(_HISTORY, device=fakes.device) % len(fakes)]
        slots = torch.randint(_HISTORY, (len(fakes),), device=fakes.device)
        swapped = torch.rand_like(fakes[:, :1, :1, :1]) < 0.5
        earlier = self._kept[slots]
        self._kept.index_copy_(0, slots, torch.where(swapped, fakes, earlier))
        return torch.where(swapped, earlier, fakes)


class CycleGan:
    """With `pairs`, their error is part of the loss, which holds the tissue to its true colours."""

    def __init__(
        self, remover: Generator, device: torch.device, pairs: Pairs | None = None
    ) -> None:
        width = remover.width
        self.remover, self.adder, self._pairs = remover, Generator(width), pairs
        self.is_clean, self.is_inked = discriminator(width), discriminator(width)
        self.generators = nn.ModuleList([self.remover, self.adder]).to(device)
        self.discriminators = nn.ModuleList([self.is_clean, self.is_inked]).to(device)
        self.device, on_gpu = device, device.type == "cuda"
        self.adam = torch.optim.Adam(
            self.generators.parameters(), GENERATOR_RATE, _BETAS, fused=True
        )
        self.sgd = torch.optim.SGD(self.discriminators.parameters(), DISCRIMINATOR_RATE, _MOMENTUM)
        self._cleaned, self._marked = History(), History()
        self._at_once = max(torch.cuda.mem_get_info()[0] // _MEMORY_A_PAIR, 1) if on_gpu else 8

    def step(self, inked: Tensor, clean: Tensor) -> dict[str, Tensor]:
        """One batch, from −1 to 1. It is split to fit in memory, which changes no gradient."""
        self.adam.zero_grad()
        self.sgd.zero_grad()
        for some_inked, some_clean in zip(
            inked.split(self._at_once), clean.split(self._at_once), strict=True
        ):
            figures = self._add_gradients(some_inked, some_clean, len(some_inked) / len(inked))
        if self._pairs:
            paired = self._pairs.error(self.remover)
            (_PAIRED_WEIGHT * paired).backward()
            figures["paired"] = paired.detach()
        for network in (self.remover, self.adder):
            nn.utils.clip_grad_norm_(network.parameters(), _MOST_GRADIENT)
        self.adam.step()
        self.sgd.step()
        return figures

    def _add_gradients(self, inked: Tensor, clean: Tensor, share: float) -> dict[str, Tensor]:
        distance = functional.l1_loss
        self.discriminators.requires_grad_(False)
        cleaned, still_clean = self.remover(torch.cat([inked, clean])).chunk(2)
        tinted = _tinted(clean, inked, cleaned), inked, _tinted(cleaned, inked, cleaned)
        marked, still_inked, reinked = self.adder(torch.cat(tinted)).chunk(3)
        adversarial = _least_squares(self.is_clean(cleaned), 1) + _least_squares(
            self.is_inked(marked), 1
        )
        cycle = distance(reinked, inked) + distance(self.remover(marked), clean)
        identity = distance(still_clean, clean) + distance(still_inked, inked)
        (share * (adversarial + _CYCLE_WEIGHT * cycle + _IDENTITY_WEIGHT * identity)).backward()
        self.discriminators.requires_grad_(True)
        judging = _discriminator_loss(self.is_clean, clean, self._cleaned.mixed(cleaned.detach()))
        judging += _discriminator_loss(self.is_inked, inked, self._marked.mixed(marked.detach()))
        (share * judging).backward()
        losses = {"adversarial": adversarial, "cycle": cycle, "identity": identity}
        losses["discriminators"] = judging
        return {name: loss.detach() for name, loss in losses.items()}


def _tinted(patches: Tensor, inked: Tensor, cleaned: Tensor) -> Tensor:
    """`patches` in the colour that was taken out of `inked`, which tells the adder the pen.

    Otherwise the cycle could close only if the remover left a trace of the pen in its result.
    """
    before, after = (functional.avg_pool2d(one + 1, _TINT_PIXELS) for one in (inked, cleaned))
    passed = (before / after.clamp_min(0.1)).clamp_max(1).detach()
    return (patches + 1) * enlarged(passed, float(_TINT_PIXELS)) - 1


def _least_squares(scores: Tensor, target: float) -> Tensor:
    return (scores.float() - target).square().mean()


def _discriminator_loss(network: nn.Module, real: Tensor, fake: Tensor) -> Tensor:
    of_real, of_fake = network(torch.cat([real, fake])).chunk(2)
    return (_least_squares(of_real, 1) + _least_squares(of_fake, 0)) / 2


class _InLevels(nn.Sequential):
    def forward(self, levels: Tensor) -> Tensor:
        return (super().forward(levels / 127.5 - 1) + 1) * 127.5


def loaded(model: Path) -> Generator:
    stored = {name.removeprefix("0."): one for name, one in stored_weights(model).items()}
    remover = Generator(len(stored["detail_stem.weight"]))
    remover.load_state_dict({name: stored[name] for name in remover.state_dict()})
    return remover


def export(remover: Generator, model: Path, steps: int) -> None:
    export_onnx(
        _InLevels(remover),
        model,
        {"inked": torch.zeros(1, 3, PATCH, PATCH)},
        half_weights=True,
        metadata={"kind": KIND, "steps": str(steps)},
    )


def train(
    gan: CycleGan, batches: Batches, checkpoint: Path, steps: int, minutes: float | None, batch: int
) -> int:
    """Gives the steps that were taken. The generators' rate falls to 0, as Zhu et al.'s does."""
    names = "generators", "discriminators", "adam", "sgd"
    training = Training(checkpoint, {name: getattr(gan, name) for name in names}, steps, minutes)
    rate = training.shared_rate(gan.adam)

    def drawn() -> Tensor:
        return 2 * torch.cat([batches.inked(batch), batches.clean(batch)]) - 1

    patches = drawn()
    learn = recorded(lambda: training.show(**gan.step(*patches.chunk(2))), gan.device)
    for step in training:
        rate.fill_(
            GENERATOR_RATE * min((step + 1) / _WARM_UP_STEPS, 2 * (1 - training.progress), 1)
        )
        patches.copy_(drawn())
        learn()
    return training.step
