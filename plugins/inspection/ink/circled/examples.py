"""Training examples: inked slides, each with a picture of the region that its ink encloses."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from stainqc import Mask, Scan, UsageError, examine

from .framing import Frame, view

ENDING = "-circled.png"


def labelled_slides(folder: Path) -> list[Path]:
    """The files `NAME.*` that have a `NAME-circled.png` beside them."""
    slides = [
        path for path in sorted(folder.rglob("*")) if path.is_file() and _label(path).is_file()
    ]
    if not slides:
        raise UsageError(f"No slide in {folder} has a NAME{ENDING} beside it.")
    return slides


def drawn_region(scan: Scan) -> Mask:
    """The label is white outside the line. Inside it is black, or red as Schüffler et al. drew."""
    path = _label(scan.slide.path)
    try:
        with Image.open(path) as label:
            return scan.mask(np.asarray(label.convert("RGB")).min(2) < 128)
    except OSError as error:
        raise UsageError(f"{path} cannot be read: {error}") from error


def framed_examples(slides: Sequence[Path], mpp: float | None) -> NDArray[np.uint8]:
    """One for each slide whose ink encloses something: the frame's layers, then the label."""
    examples = []
    for path in slides:
        with examine(path, stages=["ink"], mpp=mpp) as scan:
            if frame := Frame.around(scan, scan.masks["ink"], scan.masks["tissue"]):
                label = view(drawn_region(scan).levels, frame.slide, frame.box)
                examples.append(np.concatenate([frame.layers, label[None]]))
    if not examples:
        raise UsageError("On none of these slides does the ink enclose anything.")
    return np.stack(examples)


def _label(slide: Path) -> Path:
    return slide.with_name(slide.stem + ENDING)
