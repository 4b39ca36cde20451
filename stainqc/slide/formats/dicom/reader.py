"""Opens a DICOM series through OpenSlide, or through wsidicom where OpenSlide falls short."""

from contextlib import suppress
from pathlib import Path

from stainqc.errors import UnsupportedSlide
from stainqc.slide.formats.parts import parts_of
from stainqc.slide.formats.tiff.structure import is_tiff
from stainqc.slide.formats.vendor.source import VendorSlide
from stainqc.slide.reading.direct import DirectTiles
from stainqc.slide.reading.reader import Reader
from stainqc.slide.reading.source import Source
from stainqc.slide.reading.unsupported import NO_SCAN

from .instance import Instance
from .series import series_and_role
from .structure import check_complete


class DicomReader(Reader):
    """It has no extensions: a series is found by its files' headers."""

    name = "dicom"

    def recognises(self, path: Path) -> bool:
        if not (found := series_and_role(path)):
            return False
        # A file can be both DICOM and TIFF. Its name then decides, unless it is a label.
        as_tiff = path.suffix.lower() in (".tif", ".tiff") and is_tiff(path)
        return not as_tiff or found[1] != "level"

    def check(self, path: Path) -> None:
        check_complete(_levels(path))

    def open(self, path: Path, plane: int) -> Source:
        levels = _levels(path)
        if all(level.layers == 1 for level in levels):
            with suppress(UnsupportedSlide):
                if source := _through_openslide(levels):
                    return source
        from .source import open_with_wsidicom  # slow to import, and few slides need it

        return open_with_wsidicom(levels, plane)


def _levels(path: Path) -> list[Instance]:
    """Finest first. The label's file is left alone, so it may be blanked or broken."""
    roles = {part: found[1] for part in parts_of(path) if (found := series_and_role(part))}
    if roles.get(path) == "no picture":
        raise UnsupportedSlide("The DICOM file holds an annotation or a report, and no scan.")
    if not (levels := [Instance.read(part) for part, role in roles.items() if role == "level"]):
        raise UnsupportedSlide(NO_SCAN)
    return sorted(levels, key=lambda level: level.size, reverse=True)


def _through_openslide(levels: list[Instance]) -> Source | None:
    vendor = VendorSlide(levels[0].path)
    sizes = [(level.width, level.height) for level in vendor.facts.levels]
    # OpenSlide passes over some kinds of level, and takes a second scan for a level of the first.
    if sizes[0] != levels[0].size or not all(one.is_level_of(levels[0]) for one in levels):
        vendor.close()
        return None
    grids = [grid for level in levels if level.size in sizes and (grid := level.grid())]
    if len(grids) == len(sizes) == len(levels):
        direct = DirectTiles(vendor.facts, grids)
        if direct.is_decodable():
            vendor.close()
            return direct
        direct.close()
    return vendor
