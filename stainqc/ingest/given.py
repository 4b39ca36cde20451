"""The slides among the files and folders that a person names."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from stainqc.errors import UsageError
from stainqc.pipeline.opening import load_readers
from stainqc.pipeline.report import CORRECTED_FILE
from stainqc.slide.formats.extensions import slide_extensions
from stainqc.slide.formats.parts import MIRAX

from .companions import is_companion
from .file_event import FileEvent
from .listing import Listing, join, list_folder, walk
from .names import NOT_PICTURES, is_hidden, split_extension
from .signature import signature_of, stamp_of


@dataclass
class Given:
    root: Path
    whole_folder: bool
    events: list[FileEvent] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)
    _series: dict[str, tuple[str, ...]] = field(default_factory=dict)
    _a_result: Path | None = None

    @property
    def only_results(self) -> str | None:
        """What to tell a person who gave a results folder, or a part of one, in place of slides."""
        if self.events or self._a_result is None:
            return None
        copy = self._a_result / CORRECTED_FILE
        return (
            f"{self.root} holds stainqc's results, which are not searched for slides. Give the "
            f"originals, or name each corrected copy, as in {copy}."
        )

    def names_of(self, event: FileEvent) -> list[Path]:
        """The files that the slide may be known by. A DICOM series keeps its first name."""
        file = self.root / event.path
        return [file.with_name(name) for name in self._series.get(event.path, [file.name])]

    def look(
        self, folder: str, endings: Sequence[str], names: Sequence[str] = ()
    ) -> Listing | None:
        """Adds the folder's slides, or only those `names` if there are any."""
        listing = None
        with self._noting_errors(self.root / folder):
            listing = list_folder(self.root / folder, endings)
            if listing.is_result and self._a_result is None:
                self._a_result = self.root / folder
            self._series |= {join(folder, name): files for name, files in listing.series.items()}
            for name in _meant(self.root, names, listing) if names else sorted(listing.slides):
                with self._noting_errors(self.root / folder / name):
                    stamp = stamp_of(str(self.root / folder), name, listing)
                    signature = signature_of(self.root / folder / name)
                    self.events.append(FileEvent(join(folder, name), stamp, signature))
        return listing

    @contextmanager
    def _noting_errors(self, path: Path) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self.unreadable.append(f"{error.filename or path} cannot be read: {error.strerror}.")


def find_given(paths: Iterable[Path], endings: Sequence[str]) -> list[Given]:
    """Each slide once, however often it is named. Companions are left out."""
    folders, files = [], []
    for path in paths:
        if not path.exists():
            raise UsageError(f"There is no file or folder {path}.")
        mirax = path.parent / f"{path.name}{MIRAX}"
        if path.is_dir() and not mirax.is_file():
            folders.append(path.resolve())
        else:
            files.append(path.parent.resolve() / (mirax.name if path.is_dir() else path.name))
    roots = [root for root in dict.fromkeys(folders) if not set(root.parents) & set(folders)]
    found = [_searched(root, endings) for root in roots]
    loose: dict[Path, list[str]] = {}
    for file in files:
        if not set(file.parents) & set(roots):
            loose.setdefault(file.parent, []).append(file.name)
    for root, names in loose.items():
        found.append(Given(root, whole_folder=False))
        found[-1].look("", endings, names)
    return found


def slide_files(paths: Iterable[str | Path]) -> list[Path]:
    """The slides and images among these files and under these folders, as `run` finds them."""
    load_readers()
    found = find_given(map(Path, paths), ())
    for cause in (cause for given in found for cause in given.unreadable):
        raise UsageError(cause)
    for mistake in filter(None, (given.only_results for given in found)):
        raise UsageError(mistake)
    return [given.root / event.path for given in found for event in given.events]


def _searched(root: Path, endings: Sequence[str]) -> Given:
    given = Given(root, whole_folder=True)
    for _ in walk(root, lambda folder: given.look(folder, endings)):
        pass
    return given


def _meant(folder: Path, names: Iterable[str], listing: Listing) -> Iterable[str]:
    """A named file counts even if a search would pass over it, unless it belongs to a slide."""
    series = {part: name for name, parts in listing.series.items() for part in parts}
    stems = {split_extension(name)[0].lower() for name in listing.slides}
    for name in dict.fromkeys(series.get(name, name) for name in names):
        stem, extension = split_extension(name)
        if name in listing.slides:
            yield name
        elif name in listing.no_slides or is_companion(folder, name, stems):
            continue
        elif extension in slide_extensions():
            if is_hidden(name) or listing.is_result:
                yield name
        elif extension not in NOT_PICTURES and stem.lower().partition(".")[0] not in stems:
            yield name
