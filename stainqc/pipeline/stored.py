"""The masks and arrays in a slide's folder."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import imagecodecs
import numpy as np

from stainqc.mask import Mask

from .findings import Findings
from .report import Report
from .scan import Scan
from .stage import Stage


class _StoredMasks(Mapping[str, Mask]):
    """Each is read when first asked for: a correction needs few, and they can be large."""

    def __init__(self, folder: Path, report: Report, names: Iterable[str]) -> None:
        self._folder, self._report = folder, report
        self._masks: dict[str, Mask | None] = dict.fromkeys(names)
        for name in self._masks:
            mask_path(folder, name).stat()

    def __getitem__(self, name: str) -> Mask:
        if (mask := self._masks[name]) is None:
            mask = self._masks[name] = load_mask(self._folder, self._report, name)
        return mask

    def __contains__(self, name: object) -> bool:
        return name in self._masks

    def __iter__(self) -> Iterator[str]:
        return iter(self._masks)

    def __len__(self) -> int:
        return len(self._masks)


def save_findings(scan: Scan, folder: Path) -> None:
    (folder / "masks").mkdir(exist_ok=True)
    for name, mask in scan.found_masks().items():
        mask_path(folder, name).write_bytes(
            imagecodecs.png_encode(mask.levels, level=3, filter=imagecodecs.PNG.FILTER.NONE)
        )
    for stage, findings in scan.findings.items():
        if findings.arrays:
            (folder / "fitted").mkdir(exist_ok=True)
            np.savez_compressed(_arrays_path(folder, stage), allow_pickle=False, **findings.arrays)
        for name, content in findings.files.items():
            (folder / name).write_bytes(content)


def load_findings(folder: Path, report: Report, stage: type[Stage]) -> Findings:
    arrays = {}
    if (path := _arrays_path(folder, stage.name)).exists():
        with np.load(path, allow_pickle=False) as stored:
            arrays = dict(stored)
    masks = _StoredMasks(folder, report, report.stages[stage.name].masks or stage.gives)
    return replace(report.findings(stage.name), masks=masks, arrays=arrays)


def load_mask(folder: Path, report: Report, name: str) -> Mask:
    levels = imagecodecs.png_decode(mask_path(folder, name).read_bytes())
    return Mask.of(levels, report.slide.box, report.slide.mpp)


def mask_path(folder: Path, name: str) -> Path:
    return folder / "masks" / f"{name}.png"


def _arrays_path(folder: Path, stage: str) -> Path:
    return folder / "fitted" / f"{stage}.npz"
