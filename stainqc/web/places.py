"""Where to look: spots that show each reason at full resolution, and a sound one to compare."""

from collections.abc import Iterator
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter
from pydantic import BaseModel, Field

from stainqc.geometry import Box
from stainqc.pipeline.findings import TISSUE, USABLE, Flag, Verdict
from stainqc.pipeline.report import THUMBNAIL_FILE, Report
from stainqc.pipeline.stored import mask_path
from stainqc.pipeline.verdict import HOST, MISSING

CROP_SIDE = 256
_GRID_SIDE = 512
_SPOTS = 2
Bitmap = NDArray[np.bool_]


class Crop(BaseModel):
    x: int = Field(description="Its centre, in full-resolution pixels.")
    y: int


class Places(BaseModel):
    reason: str
    crops: list[Crop]
    sound: Crop | None = Field(description="Usable tissue of a like colour, far from the fault.")


def places_of(folder: Path, report: Report) -> list[Places]:
    """One for each of the report's flags."""
    try:
        return _found(folder, report.model_dump_json()) if report.flags else []
    except OSError:  # its pictures have been deleted, or are being replaced
        return [Places(reason=flag.reason, crops=[], sound=None) for flag in report.flags]


@lru_cache(64)
def _found(folder: Path, report_json: str) -> list[Places]:
    """An open page asks again every few seconds."""
    report = Report.model_validate_json(report_json)
    survey = _Survey(folder, report)
    return [survey.places(flag) for flag in report.flags]


class _Survey:
    """The thumbnail and the masks on one coarse grid."""

    def __init__(self, folder: Path, report: Report) -> None:
        self._folder, self._report, self._box = folder, report, report.slide.box
        with Image.open(folder / THUMBNAIL_FILE) as picture:
            picture.thumbnail((_GRID_SIDE, _GRID_SIDE))
            self._size = picture.size
            self._colours = np.asarray(picture.convert("RGB").filter(ImageFilter.BoxBlur(1)), float)
        self._darkness = 256 - self._colours.mean(axis=2)
        self._mask = cache(self._load)

    def places(self, flag: Flag) -> Places:
        spots, sound = [], None
        # A reason with no place is about all of the tissue, unless it is about the file.
        if flag.region or (flag.verdict != Verdict.PASS and flag.stage not in (HOST, MISSING)):
            fault, tissue = self._fault(flag), self._mask(TISSUE)
            window = self._window(flag.region.box if flag.region else self._box)
            choices = (window & fault & tissue, window & fault, window & tissue, window)
            area = next(choice for choice in choices if choice.any())
            spots = list(self._spots(area))
            if flag.region:
                sound = self._sound(area | fault, self._colours[spots[0]])
        return Places(reason=flag.reason, crops=[self._crop(spot) for spot in spots], sound=sound)

    def _fault(self, flag: Flag) -> Bitmap:
        """The mask that the flag's region is named after, or else the faults of its stage."""
        record = self._report.stages.get(flag.stage)
        regions, masks = (record.regions, record.masks) if record else ({}, {})
        named = [name for name in self._report.masks if flag.region in regions.get(name, ())]
        names = named[:1] or [name for name, info in masks.items() if info.spoils and flag.region]
        return np.any([self._mask(""), *map(self._mask, names)], axis=0)

    def _spots(self, area: Bitmap) -> Iterator[tuple[int, int]]:
        """Well inside the area and apart, where there is most to see."""
        rows, columns = np.nonzero(_core(area))
        score = self._darkness[rows, columns]
        crop = CROP_SIDE * self._size[0] / self._box.width
        apart = max(crop, np.hypot(np.ptp(rows), np.ptp(columns)) / 3)
        for _ in range(_SPOTS):
            if score.any():
                # Not the very darkest, which is apt to be a speck that shows nothing else.
                best = np.argsort(score)[-1 - np.count_nonzero(score) // 10]
                yield rows[best], columns[best]
                score = score * (np.hypot(rows - rows[best], columns - columns[best]) > apart)

    def _sound(self, fault: Bitmap, colour: NDArray[np.float64]) -> Crop | None:
        rows, columns = np.nonzero(_core(self._mask(USABLE) & ~fault))
        if not len(rows):
            return None
        distance = _depth(~fault)[rows, columns]
        unlike = np.abs(self._colours[rows, columns] - colour).sum(axis=1)
        best = np.where(distance >= np.median(distance), unlike, np.inf).argmin()
        return self._crop((rows[best], columns[best]))

    def _window(self, box: Box) -> Bitmap:
        window = self._mask("").copy()
        (width, height), whole = self._size, self._box
        top = np.clip(box.y * height // whole.height, 0, height - 1)
        left = np.clip(box.x * width // whole.width, 0, width - 1)
        bottom, right = box.bottom * height // whole.height, box.right * width // whole.width
        window[top : max(bottom, top + 1), left : max(right, left + 1)] = True
        return window

    def _crop(self, spot: tuple[int, int]) -> Crop:
        x, y = (np.array(spot[::-1]) + 0.5) / self._size * (self._box.width, self._box.height)
        return Crop(x=int(x), y=int(y))

    def _load(self, name: str) -> Bitmap:
        """Empty for a mask that the slide does not have."""
        if name not in self._report.masks:
            return np.zeros(self._size[::-1], bool)
        with Image.open(mask_path(self._folder, name)) as levels:
            return np.asarray(levels.resize(self._size, Image.Resampling.BOX)) > 127


def _depth(area: Bitmap) -> NDArray[np.float32]:
    import cv2  # slow to import

    return cv2.distanceTransform(area.astype(np.uint8), cv2.DIST_L2, 3)


def _core(area: Bitmap) -> Bitmap:
    depth = _depth(np.pad(area, 1))[1:-1, 1:-1]
    return area & (depth >= depth.max() / 3)
