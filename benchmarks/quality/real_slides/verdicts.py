"""Verdicts on real whole slides, against their labels, with contact sheets.

python -m benchmarks verdicts SLIDES OUT [--split test]

It uses only what every release has, so it can score an earlier one too.
"""

import argparse
import json
import time
from dataclasses import asdict, dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from stainqc import Pixels, Settings, Verdict, resize
from stainqc.bitmaps import Bitmap, dilated, labelled
from stainqc.pipeline.judge import judge_slide

from .labels import SPLITS, LabelledSlide, Mark, drawn, labelled_slides

# A marked fault is found if its own mask lies along this share of it, within this distance.
_FOUND_SHARE, _NEAR_UM = 0.25, 50.0
_LARGE_UM = 500.0
# What is found is not false if it touches a mark of these kinds.
_AKIN = {"fold": ("fold", "unsure"), "bubble": ("bubble", "edge", "unsure")}
_CELL, _ACROSS, _DOWN = (330, 440), 3, 3
_COLOURS = {
    "tissue": (150, 150, 150),
    "blur": (255, 200, 0),
    "fold": (0, 200, 0),
    "bubble": (0, 120, 255),
    "edge": (255, 130, 0),
    "dust": (0, 210, 210),
    "suspect": (255, 0, 255),
    "ink": (255, 0, 0),
}


@dataclass(frozen=True)
class Outcome:
    name: str
    labelled: str
    verdict: str
    reasons: list[str]
    has_pen: bool
    ink_mm2: float
    usable_share: float
    faults: list[tuple[str, bool, bool, bool]]
    """Each marked fault's kind, and whether it is large, on tissue and found."""
    pieces: dict[str, tuple[int, int]]
    """For folds and bubbles: how many were found, and how many of those lie on no mark."""
    cpu_seconds: float


def judged(slide: LabelledSlide, folder: Path) -> tuple[Outcome, Pixels]:
    folder.mkdir(parents=True, exist_ok=True)
    started = time.process_time()
    report = judge_slide(slide.path, folder, Settings(stages=("focus", "artefacts", "stain")))
    seconds = time.process_time() - started
    masks = {name: np.array(Image.open(folder / f"masks/{name}.png")) for name in report.masks}
    length_um = max(report.slide.width, report.slide.height) * report.slide.mpp
    outcome = Outcome(
        slide.name,
        slide.verdict,
        report.verdict.value,
        [flag.reason for flag in report.flags if flag.verdict != Verdict.PASS],
        bool(slide.marked("pen")),
        report.measurements["ink.area_mm2"],
        report.measurements["artefacts.usable_share"],
        [_scored(mark, masks, length_um) for mark in slide.marked("fold", "bubble")],
        {kind: _pieces(slide, kind, masks[kind] > 127) for kind in _AKIN},
        seconds,
    )
    return outcome, _drawn(np.array(Image.open(folder / "thumbnail.jpg")), masks, outcome)


def _scored(
    mark: Mark, masks: dict[str, np.ndarray], length_um: float
) -> tuple[str, bool, bool, bool]:
    found = masks[mark.kind] > 127
    truth, pixel_um = mark.drawn(found.shape), length_um / max(found.shape)
    extent = np.hypot(*np.ptp(mark.points, axis=0)) + (mark.width or 0)
    near = dilated(found, round(_NEAR_UM / pixel_um))
    on_tissue = resize(masks["tissue"], found.shape)[truth] > 127
    hit = truth.any() and near[truth].mean() >= _FOUND_SHARE
    return mark.kind, bool(extent * length_um / 1000 >= _LARGE_UM), bool(on_tissue.any()), bool(hit)


def _pieces(slide: LabelledSlide, kind: str, found: Bitmap) -> tuple[int, int]:
    marked = drawn(slide.marked(*_AKIN[kind]), found.shape, max(found.shape) / 1000)
    pieces, stats = labelled(found)
    return len(stats) - 1, len(stats) - 1 - len(np.unique(pieces[found & marked]))


def _drawn(picture: Pixels, masks: dict[str, np.ndarray], outcome: Outcome) -> Pixels:
    zoom = min((_CELL[0] - 18) / picture.shape[0], (_CELL[1] - 4) / picture.shape[1])
    shape = round(picture.shape[0] * zoom), round(picture.shape[1] * zoom)
    picture = resize(picture, shape).copy()
    for name, colour in _COLOURS.items():
        if name in masks:
            shown = resize(masks[name], shape) > (127 if name == "tissue" else 30)
            outlines, _ = cv2.findContours(
                shown.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE
            )
            cv2.drawContours(picture, outlines, -1, colour)
    cell = np.full((*_CELL, 3), 60, np.uint8)
    cell[16 : 16 + shape[0], : shape[1]] = picture
    title = f"{outcome.name[:34]}: {outcome.verdict} ({outcome.labelled})"
    return cv2.putText(cell, title, (2, 12), cv2.FONT_HERSHEY_SIMPLEX, 0.45, (255, 255, 255))


def save_sheets(cells: list[Pixels], out: Path) -> None:
    count = _ACROSS * _DOWN
    cells = cells + [np.zeros_like(cells[0])] * (-len(cells) % count)
    for number, sheet in enumerate(np.reshape(cells, (-1, _DOWN, _ACROSS, *_CELL, 3)), 1):
        Image.fromarray(np.vstack([np.hstack(row) for row in sheet])).save(
            out / f"sheet-{number}.png"
        )


def print_table(outcomes: list[Outcome]) -> None:
    def row(name: str, hits: list[bool]) -> None:
        print(f"{name:<44}{sum(hits)} of {len(hits)} ({sum(hits) / max(len(hits), 1):.0%})")

    sound = [outcome for outcome in outcomes if outcome.labelled == "pass"]
    row("sound slides held", [outcome.verdict != "pass" for outcome in sound])
    row("faulty slides held", [o.verdict != "pass" for o in outcomes if o.labelled != "pass"])
    row("pen-free slides with any ink", [o.ink_mm2 > 0 for o in outcomes if not o.has_pen])
    row("slides whose pen is found", [o.ink_mm2 > 0 for o in outcomes if o.has_pen])
    usable = [outcome.usable_share for outcome in sound]
    print(f"{'usable share of a sound slide':<44}{min(usable):.1%} to {max(usable):.1%}")
    faults = [fault for outcome in outcomes for fault in outcome.faults]
    for kind in ("fold", "bubble"):
        own = [fault[1:] for fault in faults if fault[0] == kind]
        row(f"{kind}s found", [found for _, _, found in own])
        row(f"  of {_LARGE_UM / 1000} mm or more", [found for large, _, found in own if large])
        if kind == "bubble":
            row("  on tissue", [found for _, on_tissue, found in own if on_tissue])
        found, false = np.sum([outcome.pieces[kind] for outcome in outcomes], 0)
        print(f"{'  reported where none is marked':<44}{false} of {found}")
    seconds = [outcome.cpu_seconds for outcome in outcomes]
    print(f"{'CPU seconds to judge':<44}{sum(seconds):.1f} in all, median {np.median(seconds):.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("slides", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--split", choices=SPLITS, default="test")
    given = parser.parse_args()
    cv2.setNumThreads(1)
    slides = labelled_slides(given.slides, given.split)
    judged(slides[0], given.out / "warm-up")
    outcomes, cells = zip(*(judged(slide, given.out / slide.name) for slide in slides), strict=True)
    for outcome in outcomes:
        if outcome.reasons or outcome.labelled != "pass":
            print(
                f"{outcome.name}: {outcome.verdict}, labelled {outcome.labelled}",
                *outcome.reasons,
                sep="\n    ",
            )
    print_table(list(outcomes))
    save_sheets(list(cells), given.out)
    (given.out / "outcomes.json").write_text(json.dumps([asdict(outcome) for outcome in outcomes]))


if __name__ == "__main__":
    main()
