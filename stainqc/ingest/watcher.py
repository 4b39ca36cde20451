"""File system events. They only make a search prompt: network shares drop them."""

import errno
from collections.abc import Callable
from os import fsdecode
from pathlib import Path

import structlog
from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import BaseObserver

log = structlog.get_logger()

_LIMITS = {
    errno.ENOSPC: "fs.inotify.max_user_watches",
    errno.EMFILE: "fs.inotify.max_user_instances",
}
# Reads are left out, or our own workers would wake us for every tile.
_CHANGES: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileModifiedEvent,
    events.FileMovedEvent,
    events.FileDeletedEvent,
    events.DirCreatedEvent,
    events.DirMovedEvent,
    events.DirDeletedEvent,
]


class FolderWatcher(events.FileSystemEventHandler):
    """Calls `touched` with each changed path under `root`, and whether it is a folder."""

    def __init__(self, root: Path, touched: Callable[[str, bool], None]) -> None:
        self._root, self._touched = root, touched
        self._observer: BaseObserver | None = None

    def start(self) -> None:
        self.stop()
        try:
            observer = Observer()
            observer.schedule(self, str(self._root), recursive=True, event_filter=_CHANGES)
            observer.start()
        except OSError as error:
            limit = _LIMITS.get(error.errno or 0)
            cause = f"the limit {limit} is used up" if limit else str(error)
            log.warning("no file events, so slides are found by searching alone", cause=cause)
        else:
            self._observer = observer

    def stop(self) -> None:
        if self._observer:
            self._observer.stop()
            self._observer = None

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        for path in filter(None, (event.src_path, event.dest_path)):
            self._touched(
                fsdecode(path).removeprefix(str(self._root)).lstrip("/"), event.is_directory
            )
