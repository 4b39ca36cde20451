"""HistoQC's results.tsv, and the pictures that its viewer looks for beside it."""

import itertools
import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path
from typing import TextIO

import cv2
import imagecodecs
import numpy as np

from stainqc.pipeline.report import THUMBNAIL_FILE, Report, printable
from stainqc.pipeline.stored import mask_path
from stainqc.resizing import resize

from .histoqc_columns import COLUMNS, numbers
from .png import quick_png
from .tables import Results, as_text

_FACTS = ("image_bounding_box", "base_mag", "type", "levels", "height", "width", "mpp_x", "mpp_y")
_MASKS = {
    "mask_use": "usable",
    "pen_markings": "ink",
    "blurry": "blur",
    "coverslip_edge": "edge",
    "bubble": "bubble",
    "dark": "dust",
    "fold": "fold",
}
_SMALL_SIDE = 500
_ABSENT = 100
# The viewer puts a name into its addresses and pages as it is, and it names a folder.
_UNSAFE_IN_A_NAME = re.compile(r"^[\s.+-]|[^\w .,()\[\]+-]|\s$")
# Leaves room for a picture's ending in a file name of 255 bytes.
_MAX_NAME_BYTES = 220
# The file has no quoting, and the viewer cuts it at "#dataset:".
_UNSAFE_IN_A_CELL = re.compile(r'[\s"#|<>]')


def write_histoqc(results: Results, stream: TextIO, pictures: Path | None = None) -> None:
    """With `pictures`, each slide gets a folder there. The viewer wants results.tsv there too."""
    preamble = {
        "start_time": datetime.now(),
        "pipeline": "stainqc",
        "outdir": pictures.resolve() if pictures else "",
        "config_file": "default",
        "command_line_args": "export --format histoqc",
    }
    for key, value in preamble.items():
        stream.write(f"#{key}:\t{_cell(value)}\n")
    measured = (name for name, _, _ in COLUMNS)
    header = ("comments", *_FACTS, "comment", *measured, "state", "verdict", "warnings")
    _write_row(stream, ("#dataset:filename", *header))
    taken: set[str] = set()
    for report, folder in results:
        name = _unique_name(report.slide.name, taken)
        # `comment` stays empty: HistoQC fills it with the vendor's text, which can name a patient.
        row = (name, " ", *_facts(report), "", *(f"{n:.10g}" for n in numbers(report).values()))
        warnings = as_text("|".join(map(_cell, report.reasons)))
        _write_row(stream, (*row, report.state, report.verdict or "NA", warnings))
        if pictures:
            (pictures / name).mkdir(parents=True, exist_ok=True)
            for kind, picture in _pictures(report, folder):
                (pictures / name / f"{name}_{kind}.png").write_bytes(quick_png(picture))


def _write_row(stream: TextIO, cells: Iterable[str]) -> None:
    stream.write("\t".join(cells) + "\n")


def _cell(value: object) -> str:
    return "NA" if value is None else _UNSAFE_IN_A_CELL.sub(" ", printable(str(value)))


def _unique_name(name: str, taken: set[str]) -> str:
    """Slides in different folders may share a name, but the viewer knows them by it alone."""
    safe = _UNSAFE_IN_A_NAME.sub("_", name) or "_"
    while len(safe.encode()) > _MAX_NAME_BYTES:
        safe = safe[:-1]
    # Numbering from the count keeps many slides of one name from taking quadratic time.
    numbered = (f"{number}_{safe}" for number in itertools.count(len(taken) + 1))
    free = next(n for n in itertools.chain([safe], numbered) if n.casefold() not in taken)
    taken.add(free.casefold())
    return free


def _facts(report: Report) -> Iterator[str]:
    slide = report.slide
    bounds = (*slide.origin, slide.width, slide.height) if slide.width else None
    power = slide.magnification or (round(10 / slide.mpp, 2) if slide.mpp else None)
    facts = (bounds, power, slide.format, slide.levels, slide.height, slide.width)
    return map(_cell, (*facts, *(slide.mpp_xy or (None, None))))


def _pictures(report: Report, folder: Path) -> Iterator[tuple[str, np.ndarray]]:
    if (path := folder / THUMBNAIL_FILE).exists():
        thumb = imagecodecs.jpeg8_decode(path.read_bytes())
    else:
        # A slide that could not be read still needs a tile in the viewer's grid.
        thumb = np.full((_SMALL_SIDE, _SMALL_SIDE, 3), _ABSENT, np.uint8)
    height, width = thumb.shape[:2]
    scale = min(_SMALL_SIDE / max(height, width), 1)
    yield "thumb", thumb
    yield (
        "thumb_small",
        resize(thumb, (max(round(height * scale), 1), max(round(width * scale), 1))),
    )
    # The viewer offers the first slide's kinds for all, so a mask that was not made is grey.
    for kind, name in _MASKS.items():
        mask = np.full((height, width), _ABSENT, np.uint8)
        if name in report.masks and (path := mask_path(folder, name)).exists():
            levels = resize(imagecodecs.png_decode(path.read_bytes()), (height, width))
            mask[:] = (levels > 127) * np.uint8(255)
        yield kind, mask
        if name == "usable":
            yield "fuse", np.dstack([mask, cv2.cvtColor(thumb, cv2.COLOR_RGB2GRAY), mask])
