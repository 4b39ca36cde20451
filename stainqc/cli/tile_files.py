"""Where `stainqc tiles` puts each slide's tiles."""

import csv
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from stainqc.export.tables import as_text
from stainqc.export.tile_grid import Tiling
from stainqc.export.tiles import COLUMNS, tile_rows
from stainqc.settings import Settings
from stainqc.store.judged import JudgedSlide


@dataclass
class TileFiles:
    """Each method writes one slide, and returns the number of its tiles."""

    tiling: Tiling
    settings: Settings
    to: Path | None
    """None stands for standard output."""
    images: Path | None
    several: bool
    """Whether rows must say which slide they are of, and images need a folder a slide."""
    _has_header: bool = False

    def csv(self, slide: JudgedSlide) -> int:
        images, own = self.images, f"{slide.stem}/" if self.several else ""
        if images:
            slide.check_file()
            images /= own
        rows = tile_rows(slide.report, slide.folder, self.tiling, images, self.settings, slide.path)
        header: tuple[str, ...] = COLUMNS
        if self.several:
            header, name = (*COLUMNS, "slide"), as_text(slide.report.slide.folder or "")
            rows = [(*row, file and as_text(f"{own}{file}"), name) for *row, file in rows]
        if self.to:
            with (
                self._file(f"{slide.stem}.csv") as path,
                path.open("w", encoding="utf-8", newline="") as file,
            ):
                csv.writer(file).writerows([header, *rows])
        else:
            csv.writer(sys.stdout).writerows(rows if self._has_header else [header, *rows])
            self._has_header = True
        return len(rows)

    def h5(self, slide: JudgedSlide, *, trident: bool) -> int:
        from stainqc.export.h5 import write_h5  # slow to import

        if slide.path.exists():
            slide.check_file()
        with self._file(f"{slide.stem}{'_patches' * trident}.h5") as path:
            return write_h5(
                path, slide.report, slide.folder, slide.path, self.tiling, trident=trident
            )

    @contextmanager
    def _file(self, name: str) -> Iterator[Path]:
        """It gets its name once it is whole, since a later step would take a part for all."""
        assert self.to
        self.to.mkdir(parents=True, exist_ok=True)
        partial = self.to / f".{os.getpid()}.partial"
        try:
            yield partial
            partial.replace(self.to / name)
        finally:
            partial.unlink(missing_ok=True)
