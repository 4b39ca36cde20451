"""Cuts a lab's slides into unpaired patches, kept on disk as one array a category."""

import json
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Self

import numpy as np
import structlog

from stainqc import (
    DamagedSlide,
    Scan,
    UnsupportedSlide,
    UsageError,
    examine,
    open_slide,
    slide_files,
)

from ...layout import PATCH
from .places import GLASS, TISSUE, Place, random_boxes, sorted_places

MOST_GLASS = 0.25
"""Of the clean patches. With some, the generator learns that ink on glass hides nothing."""

log = structlog.get_logger()

# Outlines that public sets keep beside their images.
_LABEL_ENDINGS = ("-nuclei.png", "-circled.png")
# Ink is a small part of a slide, so many more places are looked at than are kept.
_OVERSAMPLING = 20
_FEWEST_LOOKED_AT, _MOST_LOOKED_AT = 2_000, 200_000


@dataclass(frozen=True)
class Sources:
    slides: Sequence[Path]
    """The ink stage, or a person's corrected mask, says where their ink is."""
    clean: Sequence[Path] = ()
    """Known to have no ink."""
    mpp: float | None = None

    @classmethod
    def under(cls, slides: Sequence[Path], clean: Sequence[Path], mpp: float | None) -> Self:
        """From files and folders. A slide that is given both ways counts as clean."""
        inked, ink_free = _files(slides), _files(clean)
        if not inked and not ink_free:
            raise UsageError("Give at least one slide, or a folder that holds some.")
        return cls(sorted(set(inked) - set(ink_free)), ink_free, mpp)


def _files(paths: Sequence[Path]) -> list[Path]:
    files = slide_files(paths) if paths else []
    return [file for file in files if not file.name.endswith(_LABEL_ENDINGS)]


def cut_patches(sources: Sources, folder: Path, count: int) -> dict[str, np.ndarray]:
    """Up to `count` patches, at most half of them inked. The same request is cut only once."""
    request = {
        "slides": [str(path.resolve()) for path in sources.slides],
        "clean": [str(path.resolve()) for path in sources.clean],
        "mpp": sources.mpp,
        "count": count,
    }
    record = folder / "request.json"
    if not record.exists() or json.loads(record.read_bytes())["request"] != request:
        record.unlink(missing_ok=True)
        folder.mkdir(parents=True, exist_ok=True)
        chosen = _chosen(_places(sources, count), count)
        _write(chosen, folder)
        record.write_text(json.dumps({"request": request, "categories": list(chosen)}))
    categories = json.loads(record.read_bytes())["categories"]
    return {name: np.load(folder / f"{name}.npy", mmap_mode="r") for name in categories}


def _places(sources: Sources, count: int) -> dict[str, list[list[Place]]]:
    """By category, then by slide."""
    rng = np.random.default_rng(0)
    paths = [*sources.slides, *sources.clean]
    each = min(max(_OVERSAMPLING * count // max(len(paths), 1), _FEWEST_LOOKED_AT), _MOST_LOOKED_AT)
    found = defaultdict(list)
    clean = set(sources.clean)
    for path in paths:
        try:
            if path in clean:
                with open_slide(path, sources.mpp) as slide:
                    places = list(sorted_places(Scan(slide), random_boxes(slide, PATCH, each, rng)))
            else:
                log.info("finding ink", slide=path.name)
                with examine(path, stages=["ink"], mpp=sources.mpp) as scan:
                    places = list(sorted_places(scan, random_boxes(scan.slide, PATCH, each, rng)))
        except (DamagedSlide, UnsupportedSlide) as error:
            log.warning("left out", slide=path.name, cause=str(error))
            continue
        for category in sorted({place.category for place in places}):
            found[category].append([place for place in places if place.category == category])
    if TISSUE not in found:
        raise UsageError(f"These slides have no patch of clean tissue {PATCH} pixels wide.")
    return found


def _chosen(found: dict[str, list[list[Place]]], count: int) -> dict[str, list[Place]]:
    inks = [name for name in found if name not in (TISSUE, GLASS)]
    chosen = {name: spread(found[name], math.ceil(count / 2 / len(inks))) for name in inks}
    tissue = spread(found[TISSUE], count // 2)
    room = min(count // 2 * MOST_GLASS, len(tissue) * MOST_GLASS / (1 - MOST_GLASS))
    glass = spread(found.get(GLASS, []), int(room))
    chosen |= {TISSUE: tissue[: count // 2 - len(glass)], GLASS: glass}
    return {name: places for name, places in chosen.items() if places}


def spread(slides: Sequence[Sequence[Place]], count: int) -> list[Place]:
    """One place from each slide in turn, so that a large slide does not crowd out the rest."""
    ranked = [(rank, place) for places in slides for rank, place in enumerate(places[:count])]
    return [place for _, place in sorted(ranked, key=lambda pair: pair[0])[:count]]


def _write(chosen: dict[str, list[Place]], folder: Path) -> None:
    rows = []
    for name, places in chosen.items():
        shape = len(places), PATCH, PATCH, 3
        array = np.lib.format.open_memmap(folder / f"{name}.npy", "w+", np.uint8, shape)
        rows += [(place, array, index) for index, place in enumerate(places)]
    rows.sort(key=lambda row: (str(row[0].path), row[0].box.y))
    for path, wanted in groupby(rows, key=lambda row: row[0].path):
        with open_slide(path) as slide:
            for place, array, index in wanted:
                array[index] = slide.read(place.box)
