"""Reads a lab's folders of slides and pictures, with a label for each pixel."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import structlog
from numpy.typing import NDArray

from stainqc import Pixels, StainQCError, UsageError, open_slide, resize, slide_files
from stainqc.colour import glass_colour
from stainqc.learn import (
    NO,
    UNSURE,
    YES,
    Labels,
    lift_strokes,
    plain_ink,
    plain_tissue,
)

from ..networks.maps import FAULTS

log = structlog.get_logger()

_LONG_SIDE = 1600
LABELLED = ("tissue", "ink", *FAULTS)
_MASK_ENDINGS = tuple(f".{name}.png" for name in LABELLED)
# Between NO and UNSURE: most tissue has no fault, but nobody has looked.
_PROBABLY_NOT = 96


@dataclass(frozen=True)
class Example:
    picture: Pixels
    glass: NDArray[np.float32]
    labels: Mapping[str, Labels]
    """For each of LABELLED."""
    strokes: NDArray[np.float32]
    """The thickness of its real strokes on bare glass."""


def read_examples(inked: Sequence[Path], clean: Sequence[Path]) -> list[list[Example]]:
    """The examples of each folder."""
    folders = [(folder, True) for folder in inked] + [(folder, False) for folder in clean]
    if not folders:
        raise UsageError("Give at least one folder with --inked or --clean.")
    return [_read_folder(folder, has_ink) for folder, has_ink in folders]


def _read_folder(folder: Path, has_ink: bool) -> list[Example]:
    if not folder.is_dir():
        raise UsageError(f"{folder} is not a folder.")
    paths = sorted(path for path in slide_files([folder]) if not path.name.endswith(_MASK_ENDINGS))
    with ThreadPoolExecutor(4) as threads:
        examples = list(filter(None, threads.map(lambda path: _read(path, has_ink), paths)))
    if not examples:
        raise UsageError(f"{folder} holds no slide or picture that can be read.")
    return examples


def _read(path: Path, has_ink: bool) -> Example | None:
    try:
        picture = _picture(path)
    except StainQCError as error:
        log.warning("left out of training", file=str(path), cause=str(error))
        return None
    ink = _given(path, ".ink.png", picture)
    if ink is None:
        ink = plain_ink(picture) if has_ink else np.full(picture.shape[:2], NO, np.uint8)
    tissue = _given(path, ".tissue.png", picture)
    if tissue is None:
        tissue = plain_tissue(picture, ink)
    labels = {"tissue": tissue, "ink": ink}
    rare = np.full_like(tissue, _PROBABLY_NOT)
    # Glass often shows dust or the coverslip's edge.
    rare_on_tissue = np.where(tissue == YES, rare, np.uint8(UNSURE))
    for name in FAULTS:
        given = _given(path, f".{name}.png", picture)
        unmarked = rare if name in ("fold", "bubble") else rare_on_tissue
        labels[name] = unmarked if given is None else given
    strokes = lift_strokes(picture, ink) if has_ink else np.zeros(ink.shape, np.float32)
    return Example(picture, glass_colour(picture), labels, strokes)


def _picture(path: Path) -> Pixels:
    with open_slide(path) as slide:
        return slide.read(slide.box, max(max(slide.box.shape) / _LONG_SIDE, 1))


def _given(path: Path, ending: str, picture: Pixels) -> Labels | None:
    """The lab's own mask beside a slide: white for yes, black for no, mid grey for unlabelled."""
    for mask in (path.with_name(path.name + ending), path.with_name(path.stem + ending)):
        if not mask.is_file():
            continue
        try:
            levels = np.maximum.reduce(cv2.split(_picture(mask)))
        except StainQCError as error:
            raise UsageError(f"The mask {mask} cannot be read: {error}") from error
        (height, width), shape = levels.shape, (picture.shape[0], picture.shape[1])
        if abs(np.log(width / height * shape[0] / shape[1])) > 0.03:
            raise UsageError(f"The mask {mask} does not have the proportions of {path.name}.")
        if 0 < levels.max() < 64:
            raise UsageError(f"The mask {mask} is nearly black. Use 255 for yes and 0 for no.")
        levels = resize(levels, shape)
        return np.select([levels > 191, levels < 64], [YES, NO], UNSURE).astype(np.uint8)
    return None
