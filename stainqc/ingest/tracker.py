"""Compares an inbox with what is known of it, and says when a slide's files have gone quiet."""

import itertools
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import structlog

from stainqc.machine_faults import machine_fault
from stainqc.pipeline.report import printable
from stainqc.slide.formats.parts import MIRAX

from .file_event import FileEvent
from .listing import Listing, join, list_folder, walk
from .signature import Stamp, signature_of, stamp_of

log = structlog.get_logger()

# So that a backlog of thousands does not hold up the slide that lands after it.
_SETTLED_AT_ONCE = 200
# A folder's time is coarse on some file systems: a later change in the same tick is invisible.
_CLOCK_TICK_NS = 3 * 10**9


@dataclass(frozen=True)
class _Unsettled:
    event: FileEvent
    quiet_at: float


class Tracker:
    def __init__(
        self,
        root: Path,
        known: Iterable[tuple[str, str | None]],
        endings: Sequence[str],
        settle_seconds: float,
        tell: Callable[[FileEvent], None],
    ) -> None:
        """`known` is the path and stamp of each slide in the database."""
        self._root, self._endings, self._tell = root, endings, tell
        self._settle_seconds = settle_seconds
        self._stamps: defaultdict[str, dict[str, str | None]] = defaultdict(dict)
        for path, stamp in known:
            folder, _, name = path.rpartition("/")
            self._stamps[folder][name] = stamp
        self._listings: dict[str, tuple[int | None, Listing]] = {}
        self._unsettled: dict[str, _Unsettled] = {}
        self.unreadable_folders: set[str] = set()
        self._unreadable_slides: set[str] = set()

    @property
    def knows_slides(self) -> bool:
        return any(self._stamps.values())

    @property
    def next_quiet_at(self) -> float | None:
        return next((entry.quiet_at for entry in self._unsettled.values()), None)

    def sweep(self, *, thorough: bool) -> Iterator[None]:
        """Searches a folder a step. Unless thorough, it skips folders whose time has not moved."""
        visited = set()
        for folder in walk(self._root, lambda folder: self._look(folder, thorough=thorough)):
            visited.add(folder)
            yield
        self.unreadable_folders &= visited
        hidden = tuple(join(folder, "") for folder in self.unreadable_folders)
        for folder in (self._listings.keys() | self._stamps.keys()) - visited:
            if folder.startswith(hidden):
                continue
            self._listings.pop(folder, None)
            for name in list(self._stamps[folder]):
                self._gone(folder, name)
            del self._stamps[folder]

    def touched(self, paths: Collection[str]) -> None:
        by_folder = defaultdict(set)
        for path in paths:
            folder, _, name = path.rpartition("/")
            if path not in self._unsettled:
                by_folder[folder].add(name)
            parent, _, stem = folder.rpartition("/")
            if stem + MIRAX in self._stamps.get(parent, ()):
                by_folder[parent].add(stem + MIRAX)
        for folder, names in by_folder.items():
            if folder in self._listings:
                self._look(folder, touched=names)

    def doubt(self, path: str) -> None:
        """Has a slide reported afresh, because a job did not find it as it was described."""
        folder, _, name = path.rpartition("/")
        self._stamps[folder][name] = None
        self._look(folder, touched={name})

    def settle(self) -> None:
        now = time.monotonic()
        due = (path for path, entry in reversed(self._unsettled.items()) if entry.quiet_at <= now)
        paths = list(itertools.islice(due, _SETTLED_AT_ONCE))
        listings = {folder: self._look(folder) for folder in {p.rpartition("/")[0] for p in paths}}
        for path in paths:
            folder, _, name = path.rpartition("/")
            self._check(folder, name, listings[folder] or Listing())
            entry = self._unsettled.get(path)
            if entry and entry.quiet_at <= now:
                del self._unsettled[path]
                self._sign(entry.event)

    def _sign(self, event: FileEvent) -> None:
        """If it cannot, the next search comes back to the slide."""
        folder, _, name = event.path.rpartition("/")
        try:
            signature = signature_of(self._root / event.path)
        except OSError as error:
            if machine_fault(error) and event.path not in self._unreadable_slides:
                self._unreadable_slides.add(event.path)
                where = printable(str(self._root / event.path))
                log.error("a slide cannot be read", slide=where, cause=error.strerror)
                self._tell(replace(event, obstacle=f"{error.strerror}: {where}"))
            return
        self._unreadable_slides.discard(event.path)
        self._stamps[folder][name] = str(event.stamp)
        self._tell(replace(event, signature=signature))

    def _look(
        self, folder: str, *, thorough: bool = False, touched: Collection[str] = ()
    ) -> Listing | None:
        path, stamps = self._root / folder, self._stamps[folder]
        listed_at, earlier = self._listings.get(folder, (None, Listing()))
        try:
            modified = path.stat().st_mtime_ns
            # A DICOM file joins its series only once its header has been written.
            stale = thorough or modified != listed_at or bool(touched and earlier.series)
            listing = list_folder(path, self._endings, stamps) if stale else earlier
        except OSError as error:
            self._note_unreadable(folder, error)
            return None
        names = listing.slides & set(touched)
        if stale:
            recent = abs(time.time_ns() - modified) < _CLOCK_TICK_NS
            self._listings[folder] = (None if recent else modified, listing)
            for name in stamps.keys() - listing.slides:
                self._gone(folder, name)
            names |= listing.slides if thorough else listing.slides - stamps.keys()
        if stale or touched:
            names |= listing.slides & {*listing.series, *listing.sidecars, *earlier.sidecars}
        checked = [self._check(folder, name, listing) for name in names]
        if thorough and all(checked):
            self.unreadable_folders.discard(folder)
        return listing

    def _check(self, folder: str, name: str, listing: Listing) -> bool:
        """False if the machine does not let it."""
        try:
            stamp = stamp_of(f"{self._root}/{folder}", name, listing)
        except OSError as error:
            if machine_fault(error):
                self._note_unreadable(folder, error)
                return False
            self._gone(folder, name)
        else:
            if str(stamp) != self._stamps[folder].get(name):
                self._unsettle(folder, name, stamp)
        return True

    def _unsettle(self, folder: str, name: str, stamp: Stamp) -> None:
        path = join(folder, name)
        earlier = self._unsettled.get(path)
        if earlier and earlier.event.stamp == stamp:
            return
        event = replace(earlier.event, stamp=stamp) if earlier else FileEvent(path, stamp)
        self._stamps[folder][name] = None
        self._unsettled.pop(path, None)  # keeps the dictionary in the order of `quiet_at`
        self._unsettled[path] = _Unsettled(event, time.monotonic() + self._settle_seconds)
        if not earlier and path not in self._unreadable_slides:
            self._tell(event)

    def _note_unreadable(self, folder: str, error: OSError) -> None:
        if isinstance(error, FileNotFoundError | NotADirectoryError):
            return
        if folder not in self.unreadable_folders:
            log.error("a folder of the inbox cannot be read", cause=printable(str(error)))
        self.unreadable_folders.add(folder)

    def _gone(self, folder: str, name: str) -> None:
        path = join(folder, name)
        self._unreadable_slides.discard(path)
        self._unsettled.pop(path, None)
        if name in self._stamps[folder]:
            del self._stamps[folder][name]
            self._tell(FileEvent(path, None))
