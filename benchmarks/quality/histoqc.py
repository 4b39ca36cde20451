"""HistoQC beside stainqc on the same slides.

python -m benchmarks histoqc DATA "HISTOQC COMMAND" [masks] [columns]

The command is whatever starts HistoQC, such as "/opt/histoqc/bin/python -m histoqc".
"""

import csv
import io
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import reduce
from operator import or_
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from stainqc import Box, Mask, Pixels, Report, Settings, open_slide
from stainqc.export.histoqc import write_histoqc
from stainqc.export.histoqc_columns import COLUMNS, NOT_MEASURED
from stainqc.pipeline.judge import judge_slide
from stainqc.pipeline.stored import load_mask
from stainqc.testing import Blur, Section, Stroke, dice, make_slide, ring
from stainqc.testing.scene import DAB

from . import artefacts_faults as faults
from .focus_optics import write_scan

_SCENES = {
    "clean": {},
    "pale": {"tissue": [Section(strength=0.25)]},
    "ihc": {"tissue": [Section(counterstain=DAB, strength=0.6)]},
    "biopsies": {"tissue": [Section(x / 5, 0.5, 0.1, 0.16) for x in range(1, 5)]},
    "blurred": {"blur": [Blur(0, 0, 1, 0.42)]},
    "blue-pen": {"ink": [Stroke()]},
    "black-pen": {"ink": [Stroke(ring(), "black", 400)]},
}
_PAINTED = {"fold": faults.fold, "bubble": faults.bubble}
_REAL_SLIDES = ("cmu-1-small-region.svs", "1065626.svs")
_THUMBNAIL_MPP = 8.0
_PEN_STEP = "#    ClassificationModule.byExampleWithFeatures:pen_markings"
_BLUR_STEP = "    BlurDetectionModule.identifyBlurryRegions"
_LAST_MASKS = ("mask_use", "blurry", "spur", "areathresh")


class HistoQC:
    """Its configuration v2.1."""

    def __init__(self, command: str, scratch: Path) -> None:
        self.command, self.config = shlex.split(command), scratch / "config.ini"
        show = [*self.command[:-1], self.command[-1] + ".config", "--show", "v2.1"]
        self.text = subprocess.run(show, capture_output=True, text=True, check=True).stdout
        if _PEN_STEP not in self.text or _BLUR_STEP not in self.text:
            raise SystemExit("This HistoQC's v2.1 lacks the pen step or the blur step.")

    def run(self, slides: list[Path], out: Path, mpp: float, *, pen_and_blur: bool = True) -> None:
        command = self.command_for(slides, out, mpp, pen_and_blur=pen_and_blur)
        subprocess.run(command, cwd=out.parent, capture_output=True, check=True)

    def command_for(
        self, slides: list[Path], out: Path, mpp: float, *, pen_and_blur: bool = True
    ) -> list[str | Path]:
        """`mpp` is the scale of all these slides; it cannot work that out from a plain TIFF."""
        section = "[BaseImage.BaseImage]\n"
        text = self.text.replace(section, f"{section}base_mag = {10 / mpp:g}\n")
        switch = (_PEN_STEP, _PEN_STEP[1:]) if pen_and_blur else (_BLUR_STEP, "#" + _BLUR_STEP)
        self.config.write_text(text.replace(*switch))
        return [*self.command, "-c", self.config, "-n", "1", "-o", out, *slides]


def judged(slide: Path, scratch: Path) -> tuple[Report, Path]:
    (folder := scratch / "ours" / slide.name).mkdir(parents=True)
    return judge_slide(slide, folder, Settings()), folder


def their_mask(out: Path, slide: Path, name: str, like: Mask) -> Mask:
    picture = Image.open(out / slide.name / f"{slide.name}_{name}.png").convert("L")
    return Mask.of(np.array(picture), like.slide, like.mpp)


def generated(scratch: Path) -> Iterator[tuple[Path, Mask, Mask]]:
    """Slides of 5 × 4 mm at 10×, each with its usable tissue and its spoilt tissue."""
    for name, scene in _SCENES.items():
        slide = make_slide(scratch / f"{name}.tiff", width=5120, height=4096, **scene)
        spoilt = (slide.ink | slide.blur) & slide.tissue
        yield slide.path, slide.tissue - spoilt, spoilt
        if name == "clean":
            with open_slide(slide) as opened:
                clean: Pixels = opened.read(Box(0, 0, 5120, 4096))
            for kind, paint in _PAINTED.items():
                pixels, truth = paint(clean, 1.0)
                spoilt = Mask.of(truth[::8, ::8], slide.tissue.slide, 1.0) & slide.tissue
                yield (
                    write_scan(scratch / f"{kind}.svs", pixels, 1.0),
                    slide.tissue - spoilt,
                    spoilt,
                )


def usable_masks(peer: HistoQC, scratch: Path) -> None:
    slides, out = list(generated(scratch)), scratch / "theirs"
    peer.run([path for path, _, _ in slides], out, 1.0)
    print("| slide | Dice: ours, theirs, theirs before its blur step | fault left in | verdict |")
    for path, usable, spoilt in slides:
        report, folder = judged(path, scratch)
        final, *removed = (their_mask(out, path, name, usable) for name in _LAST_MASKS)
        masks = load_mask(folder, report, "usable"), final, reduce(or_, removed, final)
        cells = [f"{dice(mask, usable):.3f}" for mask in masks]
        cells += [f"{mask.share_of(spoilt):.0%}" if spoilt else "" for mask in masks]
        print(f"| {path.stem} | {' | '.join(cells)} | {report.verdict} |")


def real_slides(peer: HistoQC, data: Path, scratch: Path) -> None:
    slides, out = [data / "slides" / name for name in _REAL_SLIDES], scratch / "theirs-real"
    peer.run(slides, out, 0.5)
    for path in slides:
        report, folder = judged(path, scratch)
        ours = load_mask(folder, report, "usable")
        theirs = their_mask(out, path, "mask_use", ours)
        print(f"{path.name}: usable mm², ours {ours.area_mm2:.3f}, theirs {theirs.area_mm2:.3f}")


def columns(peer: HistoQC, data: Path, scratch: Path) -> None:
    """Real ink-free thumbnails, given to both as if they were at HistoQC's working scale."""
    from scipy.stats import spearmanr

    thumbnails = sorted([*data.glob("clean/thumbnails/*"), *data.glob("artefacts/ihc/*")])
    slides = [
        write_scan(
            scratch / f"{path.stem}.svs",
            cv2.imread(str(path), cv2.IMREAD_COLOR_RGB),
            _THUMBNAIL_MPP,
            level=95,
        )
        for path in thumbnails
    ]
    peer.run(slides, scratch / "theirs-columns", _THUMBNAIL_MPP, pen_and_blur=False)
    write_histoqc((judged(slide, scratch) for slide in slides), stream := io.StringIO())
    ours = _rows(stream.getvalue())
    theirs = _rows((scratch / "theirs-columns" / "results.tsv").read_text())
    missing = set(next(iter(theirs.values()))) - set(next(iter(ours.values())))
    print(f"{len(theirs)} slides; HistoQC's columns that we lack: {sorted(missing)}")
    print("| column | slides | rank correlation | our median | theirs |")
    for column, _, _ in COLUMNS:
        pairs = [(ours[name][column], row.get(column)) for name, row in theirs.items()]
        values = np.array([pair for pair in pairs if pair[1]], float).reshape(-1, 2)
        values = values[(values != NOT_MEASURED).all(1)]
        if len(values) > 2 and np.ptp(values, axis=0).all():
            medians = " | ".join(f"{median:.3g}" for median in np.median(values, axis=0))
            print(f"| {column} | {len(values)} | {spearmanr(values).statistic:.2f} | {medians} |")


def _rows(text: str) -> dict[str, dict[str, str]]:
    table = csv.DictReader(text.split("#dataset:")[1].splitlines(), delimiter="\t")
    # HistoQC leaves cells out of a row when it keeps no tissue, which shifts the rest.
    return {row["filename"]: row for row in table if row["warnings"] is not None}


if __name__ == "__main__":
    shared, parts = Path(sys.argv[1]).resolve(), sys.argv[3:] or ["masks", "columns"]
    with tempfile.TemporaryDirectory() as temporary:
        work = Path(temporary)
        histoqc = HistoQC(sys.argv[2], work)
        if "masks" in parts:
            usable_masks(histoqc, work)
            real_slides(histoqc, shared, work)
        if "columns" in parts:
            columns(histoqc, shared, work)
