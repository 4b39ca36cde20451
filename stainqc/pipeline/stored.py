"""The masks and arrays in a slide's folder."""

from dataclasses import replace
from pathlib import Path

import imagecodecs
import numpy as np

from stainqc.slide.mask import Mask

from .report import Report
from .scan import Scan
from .stage import Findings, Stage


def save_findings(scan: Scan, folder: Path) -> None:
    (folder / "masks").mkdir(exist_ok=True)
    for name, mask in scan.masks.items():
        mask_path(folder, name).write_bytes(imagecodecs.png_encode(mask.levels, level=3))
    for stage, findings in scan.findings.items():
        if findings.arrays:
            (folder / "fitted").mkdir(exist_ok=True)
            np.savez_compressed(_arrays_path(folder, stage), allow_pickle=False, **findings.arrays)
        for name, content in findings.files.items():
            (folder / name).write_bytes(content)


def load_findings(folder: Path, report: Report, stage: Stage) -> Findings:
    arrays = {}
    if (path := _arrays_path(folder, stage.name)).exists():
        with np.load(path, allow_pickle=False) as stored:
            arrays = dict(stored)
    masks = {name: load_mask(folder, report, name) for name in stage.gives}
    return replace(report.findings(stage.name), masks=masks, arrays=arrays)


def load_mask(folder: Path, report: Report, name: str) -> Mask:
    levels = imagecodecs.png_decode(mask_path(folder, name).read_bytes())
    return Mask.of(levels, report.slide.box, report.slide.mpp)


def mask_path(folder: Path, name: str) -> Path:
    return folder / "masks" / f"{name}.png"


def _arrays_path(folder: Path, stage: str) -> Path:
    return folder / "fitted" / f"{stage}.npz"
