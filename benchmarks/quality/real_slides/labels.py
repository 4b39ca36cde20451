"""What each real slide shows. A model labelled them, from overviews and fields at high power."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from stainqc.bitmaps import Bitmap

LABELS = Path(__file__).with_name("labels.jsonl")
SPLITS = ("training", "validation", "test")


@dataclass(frozen=True)
class Mark:
    """A polygon, or a line with a width, in thousandths of the slide's longer side."""

    kind: str
    """fold, bubble, edge, dust, pen or blur; a lookalike, which is no fault; or unsure."""
    points: Sequence[Sequence[float]]
    width: float | None = None
    what: str = ""

    def drawn(self, shape: Sequence[int]) -> Bitmap:
        """On a picture of the whole slide."""
        return drawn([self], shape[:2], max(shape[:2]) / 1000)


@dataclass(frozen=True)
class LabelledSlide:
    path: Path
    case: str
    split: str
    mpp: float
    """Of the file that was labelled. Some are estimated from the size of nuclei."""
    stain: str
    """H&E, IHC, special or cytology."""
    verdict: str
    cut_off: str
    why: str
    marks: Sequence[Mark]

    @property
    def name(self) -> str:
        return self.path.stem

    def marked(self, *kinds: str) -> list[Mark]:
        return [mark for mark in self.marks if mark.kind in kinds]


def labelled_slides(folder: Path, split: str | None = None) -> list[LabelledSlide]:
    """Those of a split, or of all, that are in the folder as CASE_SLIDE.svs."""
    slides = []
    for line in LABELS.read_text("utf-8").splitlines():
        row = json.loads(line)
        path, marks = folder / f"{row.pop('name')}.svs", [Mark(**own) for own in row.pop("marks")]
        if path.exists() and split in (None, row["split"]):
            slides.append(LabelledSlide(path, marks=marks, **row))
    return slides


def drawn(
    marks: Sequence[Mark], shape: Sequence[int], zoom: float, corner: Sequence[float] = (0, 0)
) -> Bitmap:
    """On a picture with `zoom` pixels to a thousandth, which starts at `corner`."""
    picture = np.zeros(shape[:2], np.uint8)
    for mark in marks:
        # OpenCV takes four bits of each coordinate for its fraction.
        points = np.rint(16 * ((np.array(mark.points) - corner) * zoom - 0.5)).astype(np.int32)
        if mark.width is None:
            cv2.fillPoly(picture, [points], 1, shift=4)
        else:
            line = np.vstack([points, points[-1:]])
            cv2.polylines(picture, [line], False, 1, max(round(mark.width * zoom), 1), shift=4)
    return picture.view(bool)
