"""What is sent of a slide, under which name, and how its copy is made."""

import filecmp
import shutil
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePath

from stainqc.errors import StainQCError
from stainqc.ingest.names import split_extension
from stainqc.ingest.signature import stamp_of_files, without_edits
from stainqc.pipeline.report import CORRECTED_FILE, Report, State
from stainqc.settings import DeliverSettings
from stainqc.slide.formats.dicom.series import is_dicom, may_be_dicom
from stainqc.slide.formats.parts import MIRAX, parts_of

BODY, INDEX = "slide", "index"
"""A staged copy's entries. They have no extension, so that no importer takes one for a slide."""
_EXTENSIONS = {"dicom": "", "ome-tiff": ".ome.tiff"}


@dataclass(frozen=True)
class Payload:
    settings: DeliverSettings
    report: Report
    original: Path
    stamp: str | None
    """What the original's files were when they were checked."""
    results: Path
    """The slide's folder."""
    path: PurePath
    """The original's, under its inbox."""

    @property
    def is_corrected(self) -> bool:
        has_changes = bool(self.report.verdict) and self.report.corrected.state != "unchanged"
        return self.settings.what == "corrected" and has_changes

    @property
    def source(self) -> Path:
        return self.results / CORRECTED_FILE if self.is_corrected else self.original

    @property
    def format(self) -> str:
        """A DICOM original keeps its patient and study, and so its bytes, where names may go."""
        wanted = "dicom" if self.settings.url else self.settings.format
        is_kept = wanted == "dicom" and self.settings.names_slides and self._is_dicom
        return "as-is" if is_kept else wanted

    @cached_property
    def copies(self) -> dict[PurePath, Path]:
        """Each file of the source, by its place in a staged copy."""
        source = self.source
        parts = [part for part in parts_of(source) if not part.is_dir()]
        if self._is_mirax:
            return {PurePath(BODY, part.name): part for part in parts[1:]} | {
                PurePath(INDEX): source
            }
        if len(parts) == 1:
            return {PurePath(BODY): source}
        return {PurePath(BODY, _under(source.parent, part)): part for part in parts}

    @property
    def size_bytes(self) -> int:
        return sum(part.stat().st_size for part in self.copies.values())

    def names(self, number: int) -> dict[str, PurePath]:
        """Where each entry goes, in the order of their appearing. The last is the slide's name."""
        stem = split_extension(self.path.name)[0].removesuffix(".ome")
        extension = self.path.name.removeprefix(stem)
        stem += f"~{number}" * (number > 1) + ".corrected" * self.is_corrected
        if self.format != "as-is":
            extension = _EXTENSIONS[self.format]
        elif self._is_mirax:  # its folder must lie beside it, and is no slide until it is there
            return {BODY: self.path.with_name(stem), INDEX: self.path.with_name(stem + extension)}
        elif self.is_corrected:
            extension = self.source.suffix
        elif len(self.copies) > 1:
            extension = ""
        return {BODY: self.path.with_name(stem + extension)}

    def is_at(self, folder: Path, names: dict[str, PurePath]) -> bool:
        """Whether these very bytes are there already."""
        return self.format == "as-is" and all(
            (copy := Path(folder, names[place.parts[0]], *place.parts[1:])).is_file()
            and filecmp.cmp(part, copy, shallow=False)
            for place, part in self.copies.items()
        )

    def check_source(self) -> None:
        """Only what was judged may be delivered."""
        if self.is_corrected:
            if (corrected := self.report.corrected).state != "written":
                raise StainQCError(f"There is no corrected slide. {corrected.cause or ''}".strip())
            if not self.source.exists():
                raise StainQCError("The corrected slide has been deleted. Retry the slide.")
        elif not self.source.exists():
            raise StainQCError("The original is gone. It is delivered if it comes back.")
        elif without_edits(str(stamp_of_files(parts_of(self.source)))) != without_edits(self.stamp):
            raise StainQCError("The original has changed since it was checked.")

    def copy_to(self, folder: Path) -> None:
        if self._is_mirax:
            (folder / BODY).mkdir()
        for place, part in self.copies.items():
            (folder / place).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(part, folder / place)

    @property
    def _is_dicom(self) -> bool:
        if self.report.state == State.UNSUPPORTED:  # such as a fluorescence scan that was accepted
            return may_be_dicom(self.source.name) and is_dicom(self.source)
        return self.report.slide.format == "dicom" and not self.is_corrected

    @property
    def _is_mirax(self) -> bool:
        return self.source.suffix.lower() == MIRAX


def _under(folder: Path, part: Path) -> PurePath:
    """A plugin's reader may name a part that lies elsewhere."""
    inside = part.is_relative_to(folder) and ".." not in part.parts
    return part.relative_to(folder) if inside else PurePath(part.name)
