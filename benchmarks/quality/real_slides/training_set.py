"""Cuts labelled overviews and close fields from the real slides, for `stainqc train`.

python -m benchmarks training_set SLIDES OUT SPLIT...
"""

import sys
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from stainqc import Box, Pixels, Scan, Slide, open_slide, resize
from stainqc.bitmaps import Bitmap, closed, dilated, eroded, labelled, large_pieces, opened
from stainqc.colour import glass_colour
from stainqc.learn import NO, UNSURE, YES, Labels, labels_from, plain_tissue
from stainqc_plugins.inspection.marks import Marks
from stainqc_plugins.inspection.networks.maps import FAULTS, OVERVIEW_MODEL
from stainqc_plugins.inspection.networks.overview import overview_maps
from stainqc_plugins.inspection.training.sections import CELL_HALO

from .labels import LabelledSlide, drawn, labelled_slides

_OVERVIEW_MPP, _OVERVIEW_SIDE = 8.0, 800
# The close-up network sees tiles at high power, and others with more of their surroundings.
_FIELD_MPPS = {"close": (1.0, 1.4, 2.0, 2.0, 2.0, 2.8, 4.0), "wider": (4.0, 5.0, 5.0, 6.0)}
_CELL_MPPS, _FIELD_SIDE = (0.7, 1.0, 1.4), 160
# An outline is placed to within about this distance.
_DOUBT_UM = 32.0
_BUBBLE_REACH_UM = 200.0
_MISTAKES = {"fold": 60, "ink": 30, "bubble": 16, "edge": 4, "dust": 8, "tissue": 8}


def cut(labels: LabelledSlide, out: Path) -> None:
    rng = np.random.default_rng(list(labels.name.encode()))
    kind = "he" if labels.stain == "H&E" else "other-stains"
    with open_slide(labels.path) as slide:
        overview = slide.read(slide.box, _OVERVIEW_MPP / slide.require_mpp())
        maps = _marked(labels, slide, slide.box, overview.shape)
        tissue = maps["tissue"] = _tissue(labels, overview, maps)
        whole = Box(0, 0, overview.shape[1], overview.shape[0])
        sides = (-(-side // -(-side // _OVERVIEW_SIDE)) for side in (whole.width, whole.height))
        for tile in whole.tiles(*sides):
            window = (tile & whole).within(whole)
            if max((plane[window] == YES).mean() for plane in maps.values()) > 0.01 or _sparse(
                labels
            ):
                path = out / "overviews" / kind / f"{labels.name}-{tile.x}-{tile.y}.jpg"
                _save(path, overview[window], {name: plane[window] for name, plane in maps.items()})
        places = [*_close_places(labels, overview, maps, rng), *_mistakes(slide, maps)]
        scale = slide.width / whole.width
        for (look, mpps), (index, (folder, y, x)) in product(
            _FIELD_MPPS.items(), enumerate(places)
        ):
            if folder == "cells" and look != "close":
                continue
            mpp = rng.choice(_CELL_MPPS if folder == "cells" else mpps)
            path = (
                out / look / (kind if folder == "tissue" else folder) / f"{labels.name}-{index}.jpg"
            )
            _save(path, *_field(labels, slide, tissue, x * scale, y * scale, mpp))


def _field(
    labels: LabelledSlide, slide: Slide, tissue: Labels, x: float, y: float, mpp: float
) -> tuple[Pixels, dict[str, Labels]]:
    side = min(round(_FIELD_SIDE * max(mpp / slide.require_mpp(), 1)), *slide.box.shape)
    left = np.clip(x - side / 2, 0, slide.width - side)
    top = np.clip(y - side / 2, 0, slide.height - side)
    box = Box(int(left), int(top), side, side)
    field = slide.read(box, side / _FIELD_SIDE)
    maps = _marked(labels, slide, box, field.shape)
    maps["tissue"] = _close_tissue(labels, field, slide.mask(tissue).crop(box, field.shape), maps)
    return field, maps


def _sparse(labels: LabelledSlide) -> bool:
    return labels.case == "CSF-metastasis"


def _marked(
    labels: LabelledSlide, slide: Slide, box: Box, shape: tuple[int, ...]
) -> dict[str, Labels]:
    unit = max(slide.box.shape) / 1000
    pixel_um = box.width / shape[1] * slide.require_mpp()
    doubt = round(_DOUBT_UM / pixel_um)

    def under(*kinds: str) -> Bitmap:
        zoom, corner = unit * shape[1] / box.width, (box.x / unit, box.y / unit)
        return drawn(labels.marked(*kinds), shape, zoom, corner)

    maps, unsure = {}, dilated(under("unsure"), doubt)
    for name in FAULTS:
        sure = under(name)
        # Only its rim tells of a bubble.
        middle = eroded(sure, round(_BUBBLE_REACH_UM / pixel_um)) & (name == "bubble")
        maps[name] = labels_from(sure & ~middle, dilated(sure, doubt) | unsure)
    pen = under("pen")
    maps["ink"] = labels_from(
        eroded(pen, 2 * doubt), dilated(pen, 3 * doubt) | unsure & bool(labels.marked("pen"))
    )
    return maps


def _tissue(labels: LabelledSlide, overview: Pixels, maps: dict[str, Labels]) -> Labels:
    """What is plainly stained, and what has the grain of a section, as fat and silver have."""
    plain = plain_tissue(overview, maps["ink"])
    if _sparse(labels):
        # Single cells are found close up. Their clumps may be called tissue or not.
        return labels_from(np.zeros(plain.shape, bool), (plain == YES) & (maps["ink"] == NO))
    grainy = large_pieces(opened(closed(cv2.blur(_grain(overview), (7, 7)) > 0.006, 3), 8), 600)
    on_glass = ~opened(plain == YES, 8)
    foreign = np.any([maps[name] != NO for name in ("ink", "bubble", "edge", "dust")], 0)
    sure = (plain == YES) & dilated(grainy, 6) | eroded(grainy, 5)
    tissue = labels_from(
        sure & ~(foreign & on_glass), (plain != NO) & dilated(grainy, 12) | eroded(grainy, 4)
    )
    tissue[(plain == YES) & ~sure] = UNSURE
    return tissue


def _close_tissue(
    labels: LabelledSlide, field: Pixels, coarse: Labels, maps: dict[str, Labels]
) -> Labels:
    density = np.log(glass_colour(field) / (cv2.blur(field, (2, 2)) + 1.0))
    stained = (np.ptp(density, axis=2) > 0.12) & (maps["ink"] == NO)
    if not _sparse(labels):
        return labels_from(coarse > 200, (coarse > 50) | dilated(stained, CELL_HALO))
    dense = opened(density.max(2) > 0.4, 1) & (maps["ink"] == NO) & (maps["dust"] == NO)
    pieces, stats = labelled(dense)
    box_area = stats[:, 2] * stats[:, 3]
    compact = (stats[:, 4] > 0.6 * box_area) & (stats[:, 2:4].max(1) < 30)
    cells = dense & compact[pieces]
    return labels_from(dilated(cells, CELL_HALO), dilated(dense & ~cells | stained, CELL_HALO + 2))


def _close_places(
    labels: LabelledSlide, overview: Pixels, maps: dict[str, Labels], rng: np.random.Generator
) -> Iterator[tuple[str, int, int]]:
    """A folder, row and column for each field: on marks, on their look-alikes, and anywhere."""

    def among(where: Bitmap, count: int, folder: str) -> Iterator[tuple[str, int, int]]:
        if (places := np.flatnonzero(where)).size:
            for place in rng.choice(places, count):
                yield folder, *divmod(int(place), where.shape[1])

    for mark in labels.marked(*FAULTS, "pen", "lookalike"):
        where = mark.drawn(overview.shape)
        count = int(np.clip(np.sqrt(where.sum()) / 6, 2, 10))
        if mark.kind == "bubble":
            yield from among(where & ~eroded(where, 3), count, "faults")
        yield from among(where, count, "lookalikes" if mark.kind == "lookalike" else "faults")
    tissue, unmarked = maps["tissue"] == YES, np.all([maps[n] == NO for n in (*FAULTS, "ink")], 0)
    grey = cv2.blur(cv2.cvtColor(overview, cv2.COLOR_RGB2GRAY), (3, 3))
    ridges = cv2.morphologyEx(grey, cv2.MORPH_BLACKHAT, np.ones((13, 13), np.uint8))
    if _sparse(labels):
        yield from among(unmarked & (ridges > 15), 80, "cells")
    else:
        darkest = ridges > np.percentile(ridges[tissue], 97)
        yield from among(large_pieces(darkest, 30) & unmarked & tissue, 40, "lookalikes")
    yield from among(tissue, 20 if labels.stain == "H&E" else 50, "tissue")
    yield from among(unmarked & (maps["tissue"] == NO) & (ridges > 6), 8, "glass")


def _mistakes(slide: Slide, maps: dict[str, Labels]) -> Iterator[tuple[str, int, int]]:
    """What the shipped overview most surely proposes in error, for a closer look to refute."""
    found = overview_maps(Scan(slide), OVERVIEW_MODEL).probabilities
    for name, most in _MISTAKES.items():
        probability = resize(found[name], maps[name].shape)
        marks = Marks(large_pieces((probability > 60) & (maps[name] == NO), 12))
        weight = marks.greatest(probability) ** 2 * marks.area**0.25
        places = [
            place
            for mark in np.argsort(-weight)[:most].tolist()
            for place in marks.best_places(mark, probability, min(marks.area[mark] // 800, 6) + 1)
        ]
        for place in places[:most]:
            yield "mistakes", *divmod(int(place), probability.shape[1])


def _grain(picture: Pixels) -> np.ndarray:
    density = np.log(picture[..., 1].astype(np.float32) + 10)
    return np.abs(cv2.GaussianBlur(density, (0, 0), 0.5) - cv2.GaussianBlur(density, (0, 0), 1.6))


def _save(path: Path, picture: Pixels, maps: dict[str, Labels]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(picture).save(path, quality=88, subsampling=0, optimize=True)
    for name, plane in maps.items():
        Image.fromarray(plane).save(path.with_suffix(f".{name}.png"))


if __name__ == "__main__":
    for split in sys.argv[3:]:
        for labels in labelled_slides(Path(sys.argv[1]), split):
            cut(labels, Path(sys.argv[2]))
