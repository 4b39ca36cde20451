"""The usable tiles of a results folder, as a torch dataset."""

import bisect
import itertools
import operator
import warnings
from collections.abc import Callable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.utils.data import Dataset

from stainqc.errors import UsageError
from stainqc.export.tile_grid import TileGrid, Tiling
from stainqc.geometry import Box
from stainqc.pipeline.opening import load_readers
from stainqc.pipeline.report import Report
from stainqc.settings import load_settings
from stainqc.store.database import Database
from stainqc.store.judged import judged_slides

from .augmentation.ranges import AugmentationRanges
from .augmentation.transform import Augmentation
from .open_slides import OpenSlides, TileSource


class TileDataset(Dataset[dict[str, Any]]):
    """Each item has an `image` of 3 × size × size in 8 bits, its `slide`, and its `x` and `y`.

    `slide` is an index into `reports`. The corner is in full-resolution pixels from the scanned
    bounds. `transform` is an augmentation's name, or any function of the image. The other choices
    are those of `stainqc tiles`. No slide is analysed again.
    """

    def __init__(
        self,
        results: str | PathLike[str],
        size: int = 256,
        mpp: float | None = None,
        *,
        slides: str | PathLike[str] | Sequence[str | PathLike[str]] | None = None,
        verdict: str | Sequence[str] = (),
        overlap: int = 0,
        mask: str = "usable",
        min_share: float = 0.9,
        corrected: bool = False,
        transform: str | AugmentationRanges | Callable[[torch.Tensor], Any] | None = None,
        config: str | PathLike[str] | None = None,
    ) -> None:
        self.tiling = Tiling(size, mpp, mask, min_share, corrected, overlap=overlap)
        is_named = isinstance(transform, str | AugmentationRanges)
        self.transform: Any = Augmentation(transform) if is_named else transform  # type: ignore[arg-type]
        self.reports: list[Report] = []
        """Of the slides that have tiles, in the order of their tiles."""
        self.left_out: list[str] = []
        """Why each of the other slides has none."""
        self._grids: list[TileGrid] = []
        names = [] if slides is None else _as_list(slides)
        if slides is not None and not names:
            raise UsageError("The list of slides is empty. Leave it out to take all of them.")
        out, settings = Path(results).absolute(), load_settings(Path(config) if config else None)
        load_readers(settings.plugins)
        sources = []
        with Database(out, settings) as database, database.reading() as session:
            for slide in judged_slides(session, out, names, _as_list(verdict)):
                try:
                    if not (grid := TileGrid.of(slide.report, slide.folder, self.tiling)):
                        raise UsageError(f"{slide.report.slide.name} has no such tile.")
                    sources.append(TileSource.of(slide, corrected=corrected))
                except UsageError as error:
                    self.left_out.append(str(error))
                else:
                    self.reports.append(slide.report)
                    self._grids.append(grid)
        self._say_what_is_left_out(results)
        self._starts = [0, *itertools.accumulate(map(len, self._grids))]
        self._open = OpenSlides(sources, settings.plugins)

    def __len__(self) -> int:
        return self._starts[-1]

    def __getitem__(self, index: int) -> dict[str, Any]:
        index = range(len(self))[operator.index(index)]
        slide = bisect.bisect(self._starts, index) - 1
        grid = self._grids[slide]
        x, y = grid.corners[index - self._starts[slide]].tolist()
        pixels = self._open.read(slide, Box(x, y, grid.side, grid.side), self.tiling.size)
        image = torch.from_numpy(np.ascontiguousarray(pixels.transpose(2, 0, 1)))
        return {
            "image": self.transform(image) if self.transform else image,
            "slide": slide,
            "x": x,
            "y": y,
        }

    @property
    def slide_of_tile(self) -> np.ndarray:
        """Each tile's index into `reports`, for splitting by case or weighting a sampler."""
        return np.repeat(np.arange(len(self._grids)), np.diff(self._starts))

    def _say_what_is_left_out(self, results: object) -> None:
        first = next(iter(self.left_out), "No judged slide matches.")
        if not self.reports:
            raise UsageError(f"There are no tiles in {results}. {first}")
        if self.left_out:
            message = f"Slides left out: {len(self.left_out):,}, as `left_out` lists. {first}"
            warnings.warn(message, stacklevel=3)


def _as_list(given: str | PathLike[str] | Sequence[str | PathLike[str]]) -> list[str]:
    return [str(given)] if isinstance(given, str | PathLike) else list(map(str, given))
