"""Fields before and after the restorer: under the slides' own ink, and under generated ink."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from pydantic import ValidationError

from stainqc import Box, Pixels, Scan, Settings, UsageError, examine, geojson, open_slide
from stainqc.colour import DIM_GLASS

from ..layout import PATCH
from ..stage import Restore
from ..training.patches.generated_ink import inked, scanned
from ..training.patches.places import (
    OTHER_INK,
    TISSUE,
    Place,
    random_boxes,
    share_under,
    sorted_places,
)

CATEGORIES = ("black", "blue", "green", OTHER_INK, "opaque")

_REAL_SIDE, _GENERATED_SIDE = 512, 1024
_BOXES_LOOKED_AT = 4000
_LEAST_TISSUE = 0.5
# A stroke is this wide and fades over four times this. Its near edge leaves part of a field clear.
_STROKE_UM, _FADE_UM = 700.0, 15.0
_CLEAR_SHARE = 0.35


@dataclass(frozen=True)
class Field:
    slide: Path
    box: Box
    mpp: float | None
    pixels: Pixels


@dataclass(frozen=True)
class Trial:
    field: Field
    """As scanned, so with generated ink it is the clean twin."""
    generated: bool
    category: str
    inked: Pixels
    restored: Pixels
    ink: NDArray[np.bool_]
    tissue: NDArray[np.bool_]


@dataclass(frozen=True)
class Trials:
    settings: Settings
    fields: int = 4
    """The most of each kind from one slide."""
    given_masks: bool = False
    """Whether the restorer is told where generated ink is, as by a person's corrected mask."""

    def restorer(self) -> str:
        """The method and its model. It fails at once, not after training, on a wrong setting."""
        try:
            stage = Restore(Restore.Settings(**self.settings.stage.get("restore", {})))
        except ValidationError as error:
            problem = error.errors()[0]
            raise UsageError(
                f"Setting stage.restore.{problem['loc'][0]}: {problem['msg']}."
            ) from None
        return f"{stage.settings.method} ({stage.models()[0].name})"

    def on(self, path: Path, known_clean: bool) -> Iterator[Field | Trial]:
        """The slide's clean fields, and every trial that it allows."""
        rng = np.random.default_rng(path.stat().st_size)
        if known_clean:
            with open_slide(path, self.settings.mpp) as slide:
                clean = self._clean_fields(Scan(slide), rng)
        else:
            with self._restored(path, self.settings.mpp) as scan:
                yield from self._under_own_ink(scan, rng)
                clean = self._clean_fields(scan, rng)
        for field in clean:
            yield field
            for category in CATEGORIES:
                yield self._under_generated_ink(field, category, rng)

    def _restored(self, path: Path, mpp: float | None) -> AbstractContextManager[Scan]:
        chosen = self.settings.model_dump(include={"stage", "plugins", "backend"})
        return examine(path, stages=["restore"], mpp=mpp, **chosen)

    def _clean_fields(self, scan: Scan, rng: np.random.Generator) -> list[Field]:
        slide = scan.slide
        places = [
            place for place in _places(scan, _GENERATED_SIDE, rng) if place.category == TISSUE
        ]
        stained = scan.mask(_is_stained(scan.overview()))
        boxes = [place.box for place in places if share_under(stained, place.box) > _LEAST_TISSUE]
        return [Field(slide.path, box, slide.mpp, slide.read(box)) for box in self._apart(boxes)]

    def _under_own_ink(self, scan: Scan, rng: np.random.Generator) -> Iterator[Trial]:
        tissue, ink = scan.masks["tissue"], scan.masks["ink"] | scan.masks["opaque"]
        places = _places(scan, _REAL_SIDE, rng)
        places = [place for place in places if share_under(tissue, place.box) > _LEAST_TISSUE]
        for category in CATEGORIES:
            for box in self._apart([place.box for place in places if place.category == category]):
                field = Field(scan.slide.path, box, scan.slide.mpp, scan.read(box))
                masks = (mask.crop(box, box.shape) > 127 for mask in (ink, tissue))
                yield Trial(
                    field, False, category, field.pixels, scan.read(box, corrected=True), *masks
                )

    def _under_generated_ink(self, field: Field, category: str, rng: np.random.Generator) -> Trial:
        """The inked field is a slide of its own, so finding the ink is on trial too."""
        cover = _stroke(field, rng)
        torch.manual_seed(int(rng.integers(2**31)))
        clean = torch.tensor(field.pixels).permute(2, 0, 1)[None] / 255
        marked = scanned(inked(clean, torch.from_numpy(cover)[None, None], [category]))
        pixels = (marked[0].permute(1, 2, 0) * 255).round().byte().contiguous().numpy()
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "field.png"
            Image.fromarray(pixels).save(path, compress_level=0)
            if self.given_masks:
                with open_slide(path) as slide:
                    drawn = geojson({"ink": slide.mask(cover > 0.1)})
                path.with_suffix(".ink.geojson").write_text(drawn)
            with self._restored(path, field.mpp) as scan:
                restored = scan.read(scan.slide.box, corrected=True)
        return Trial(
            field, True, category, pixels, restored, cover > 0.5, _is_stained(field.pixels)
        )

    def _apart(self, boxes: Sequence[Box]) -> list[Box]:
        chosen: list[Box] = []
        for box in boxes:
            if len(chosen) < self.fields and not any(box & other for other in chosen):
                chosen.append(box)
        return chosen


def _places(scan: Scan, side: int, rng: np.random.Generator) -> list[Place]:
    side = max(min(side, *scan.slide.box.shape), PATCH)
    return list(sorted_places(scan, random_boxes(scan.slide, side, _BOXES_LOOKED_AT, rng)))


def _is_stained(pixels: Pixels) -> NDArray[np.bool_]:
    return pixels.min(2) <= DIM_GLASS


def _stroke(field: Field, rng: np.random.Generator) -> NDArray[np.float32]:
    """The cover of a straight stroke, from 0 to 1."""
    side, mpp, angle = field.box.width, field.mpp or 0.5, rng.uniform(0, 2 * np.pi)
    axis = np.arange(side, dtype=np.float32) - side / 2
    depth = np.cos(angle) * axis + np.sin(angle) * axis[:, None] + (0.5 - _CLEAR_SHARE) * side
    inside = np.minimum(depth, _STROKE_UM / mpp - depth) / min(_FADE_UM / mpp, side / 24)
    return ((1 + np.tanh(inside)) / 2).astype(np.float32)
