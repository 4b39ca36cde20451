"""Unpaired batches of inked and clean patches, with the categories of ink in equal shares."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from stainqc import UsageError
from stainqc.learn import AugmentationRanges, augment

from ...layout import PATCH
from .generated_ink import half_planes, inked, scanned, sent
from .places import GLASS, INK_CATEGORIES, TISSUE

_TURNS = AugmentationRanges(turns=True)


class Batches:
    """`generated` is the share of inked patches that are clean ones under generated ink.

    `strengths` is the range over which the staining is made weaker or stronger.
    """

    def __init__(
        self,
        patches: Mapping[str, np.ndarray],
        device: torch.device,
        generated: float = 0.0,
        *,
        categories: tuple[str, ...] = INK_CATEGORIES,
        augmentation: AugmentationRanges = _TURNS,
        strengths: tuple[float, float] = (1.0, 1.0),
    ) -> None:
        self._device, self._categories = device, categories
        self._augmentation, self._strengths = augmentation, strengths
        self._clean = [patches[name] for name in (TISSUE, GLASS) if name in patches]
        self._real = [array for name, array in patches.items() if name not in (TISSUE, GLASS)]
        if not self._real and not generated:
            raise UsageError(
                "No ink was found on these slides. Add inked slides, or lay generated ink on "
                "clean tissue with --generated-ink 1."
            )
        self._generated = generated if self._real else 1.0

    def clean(self, count: int) -> Tensor:
        """Patches from 0 to 1."""
        patches = self._drawn(self._clean, [len(array) for array in self._clean], count)
        # Otherwise noise alone would tell a generated patch from a clean one.
        return scanned(patches) if self._generated else patches

    def inked(self, count: int) -> Tensor:
        made = int((torch.rand(count) < self._generated).sum())
        parts = []
        if made < count:
            parts.append(self._drawn(self._real, [1] * len(self._real), count - made))
        if made:
            beneath = self._drawn(self._clean, [len(array) for array in self._clean], made)
            picks = torch.randint(len(self._categories), (made,)).tolist()
            names = [self._categories[pick] for pick in picks]
            cover = half_planes(made, PATCH, self._device)
            parts.append(inked(beneath, cover, names))
        return scanned(torch.cat(parts)) if self._generated else parts[0]

    def _drawn(self, arrays: list[np.ndarray], weights: list[int], count: int) -> Tensor:
        picks = torch.multinomial(torch.tensor(weights).double(), count, replacement=True).tolist()
        rows = zip(picks, torch.rand(count, dtype=torch.float64).tolist(), strict=True)
        patches = np.stack([arrays[pick][int(at * len(arrays[pick]))] for pick, at in rows])
        pictures = sent(torch.from_numpy(patches), self._device)
        # A power scales optical density, which darkens the dyes and leaves the glass white.
        low, high = self._strengths
        strength = low + (high - low) * torch.rand(count, 1, 1, 1, device=self._device) ** 2
        stained = (pictures.permute(0, 3, 1, 2).contiguous() / 255) ** strength
        return augment(stained, self._augmentation)
