"""Watches one inbox in a thread of its own, so that a hung share holds up nothing else."""

import os
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import structlog

from .place import Place, is_empty
from .tracker import Tracker
from .watcher import FolderWatcher

log = structlog.get_logger()

# Each kind of search may take this share of a core, however large the inbox.
_SEARCH_DUTY = 1 / 200
# Events are gathered for this long, and a search is broken off this often to serve them.
_BEAT_SECONDS = 0.1
# Longer than it takes to list the largest folder on a slow share.
_HUNG_SECONDS = 120


@dataclass
class _Search:
    thorough: bool
    due_at: float = 0.0


class Inbox(threading.Thread):
    def __init__(
        self, source: str, root: Path, tracker: Tracker, scan_seconds: float, place: Place | None
    ) -> None:
        """`place` is where the folder lay when it was last seen."""
        super().__init__(name=f"inbox {source}", daemon=True)
        self.source, self.root = source, root
        self.available, self.place = True, place
        self._busy_since: float | None = None
        self._tracker, self._scan_seconds = tracker, scan_seconds
        self._watcher = FolderWatcher(root, self._on_event)
        self._identity: tuple[int, int] | None = None
        self._full, self._quick = _Search(thorough=True), _Search(thorough=False)
        self._searching: Iterator[None] | None = None
        self._touched: set[str] = set()
        self._doubted: set[str] = set()
        self._wake, self._stopping = threading.Event(), threading.Event()

    @property
    def answers(self) -> bool:
        """False while it is lost, or while a call to its share hangs."""
        since = self._busy_since
        return self.available and not (since and time.monotonic() - since > _HUNG_SECONDS)

    @property
    def unreadable_folders(self) -> int:
        return len(self._tracker.unreadable_folders)

    def doubt(self, path: str) -> None:
        self._doubted.add(path)
        self._wake.set()

    def stop(self) -> None:
        self._stopping.set()
        self._wake.set()

    def run(self) -> None:
        while not self._stopping.is_set():
            self._wake.clear()
            self._busy_since = time.monotonic()
            try:
                pause = self._step() if self._is_there() else min(self._scan_seconds, 1)
            except Exception:
                log.exception("the search of an inbox failed", source=self.source)
                self._searching, pause = None, self._scan_seconds
            self._busy_since = None
            if pause > 0 and self._wake.wait(pause):
                self._stopping.wait(_BEAT_SECONDS)
        self._watcher.stop()

    def _on_event(self, path: str, is_folder: bool) -> None:
        if is_folder:
            self._quick.due_at = 0
        else:
            self._touched.add(path)
        self._wake.set()

    def _is_there(self) -> bool:
        """Also arms the events again after the folder was remounted or made anew."""
        try:
            status = self.root.stat()
            os.scandir(self.root).close()
            is_new = self._identity != (status.st_dev, status.st_ino)
            cause = self._why_lost() if is_new else None
        except OSError as error:
            cause = str(error.strerror)
        if cause:
            if self.available:
                log.error("the inbox is unavailable", source=self.source, cause=cause)
            self.available, self._identity = False, None
            return False
        if is_new:
            if not self.available:
                log.info("the inbox is back", source=self.source)
            self.available, self._identity = True, (status.st_dev, status.st_ino)
            self._watcher.start()
            self._searching, self._full.due_at = None, 0
        return True

    def _why_lost(self) -> str | None:
        place, held_slides = Place.of(self.root), self._tracker.knows_slides
        moved = self.place and self.place.was_left_for(place, held_slides=held_slides)
        if moved and is_empty(self.root):
            return "an empty folder is in its place, as when a share is not mounted"
        self.place = place
        return None

    def _step(self) -> float:
        """Returns how long nothing is due."""
        while self._doubted:
            self._tracker.doubt(self._doubted.pop())
        self._tracker.touched([self._touched.pop() for _ in range(len(self._touched))])
        self._tracker.settle()
        now = time.monotonic()
        due = next((search for search in (self._full, self._quick) if search.due_at <= now), None)
        if due and not self._searching:
            self._searching = self._search(due)
        for _ in self._searching or ():
            if time.monotonic() > now + _BEAT_SECONDS:
                return 0
        self._searching = None
        moments = (self._full.due_at, self._quick.due_at, self._tracker.next_quiet_at)
        soonest = min(moment for moment in moments if moment is not None)
        return min(soonest - time.monotonic(), self._scan_seconds)

    def _search(self, search: _Search) -> Iterator[None]:
        self._quick.due_at = search.due_at = time.monotonic() + self._scan_seconds
        started = time.thread_time()
        yield from self._tracker.sweep(thorough=search.thorough)
        if search.due_at:  # else an event asked for another meanwhile
            rest = (time.thread_time() - started) / _SEARCH_DUTY
            search.due_at = time.monotonic() + max(rest, self._scan_seconds)
