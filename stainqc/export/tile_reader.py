"""The pixels of a judged slide's tiles, original or corrected."""

from dataclasses import dataclass
from pathlib import Path

from stainqc.errors import DamagedSlide, UsageError
from stainqc.geometry import Box, Pixels
from stainqc.pipeline.opening import open_slide
from stainqc.pipeline.render import stored_scan
from stainqc.pipeline.report import CORRECTED_FILE, Report
from stainqc.pipeline.scan import Scan
from stainqc.settings import Settings

from .tile_grid import MAX_SIDE


@dataclass(frozen=True)
class TileReader:
    scan: Scan
    corrects: bool = False

    @classmethod
    def open(
        cls, path: Path, report: Report, settings: Settings, corrected_by: Path | None = None
    ) -> "TileReader":
        """`corrected_by` is the slide's folder, if its stored corrections are to be applied."""
        if not path.exists():
            raise UsageError(f"The slide is no longer at {path}.")
        slide = open_slide(path, report.slide.mpp, settings.plugins)
        try:
            judged = (report.slide.width, report.slide.height, report.slide.size_bytes)
            if (slide.width, slide.height, path.stat().st_size) != judged:
                raise UsageError(f"{path} is not the file that was judged. Run it again first.")
            if corrected_by:
                return cls(stored_scan(slide, corrected_by, settings), corrects=True)
            return cls(Scan(slide))
        except BaseException:
            slide.close()
            raise

    def read(self, box: Box, size: int) -> Pixels:
        if self.corrects and box.width > MAX_SIDE:
            raise UsageError(f"A corrected tile may span {MAX_SIDE} slide pixels, not {box.width}.")
        slide = self.scan.slide
        pixels = self.scan.read(box, box.width / size, corrected=self.corrects)
        if any(tile & box for tile in slide.unreadable):
            raise DamagedSlide(f"{slide.path} has a corrupt tile near x {box.x}, y {box.y}.")
        return pixels

    def close(self) -> None:
        self.scan.slide.close()


def corrected_copy(report: Report, folder: Path) -> Path | None:
    copy = folder / CORRECTED_FILE
    return copy if report.corrected.state == "written" and copy.exists() else None
