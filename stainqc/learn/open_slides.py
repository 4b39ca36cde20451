"""The slides that one process of a data loader has open."""

import os
import threading
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from stainqc.errors import UsageError
from stainqc.export.tile_reader import TileReader, corrected_copy
from stainqc.geometry import Box, Pixels
from stainqc.pipeline.opening import load_readers
from stainqc.pipeline.render import stored_scan
from stainqc.pipeline.scan import Scan
from stainqc.settings import Settings
from stainqc.slide.reading.tiled import TiledSource
from stainqc.slide.slide import reopen_slide
from stainqc.store.judged import JudgedSlide

# Opening a slide costs as much as dozens of its tiles, so many stay open. One that is being
# corrected holds its masks and tables, and one that OpenSlide reads, a cache that we cannot empty.
_ROOM, _ROOM_TO_CORRECT, _ROOM_FOR_OPENSLIDE = 256, 32, 8


@dataclass(frozen=True)
class TileSource:
    path: Path
    mpp: float | None
    corrected_by: Path | None = None
    """The slide's folder, if its stored corrections are to be applied."""

    @classmethod
    def of(cls, slide: JudgedSlide, *, corrected: bool) -> "TileSource":
        """The corrected copy, where there is one, is far quicker to read than to make."""
        report = slide.report
        if corrected and (copy := corrected_copy(report, slide.folder)):
            return cls(copy, report.slide.mpp)
        slide.check_file()
        changes = corrected and report.corrected.state != "unchanged"
        return cls(slide.path, report.slide.mpp, slide.folder if changes else None)


class OpenSlides:
    """Only what names the slides goes to another process, whether forked or spawned."""

    def __init__(self, sources: Sequence[TileSource], plugins: Path | None) -> None:
        self._sources, self._plugins = sources, plugins
        self._stamps = [_stamp(source.path) for source in sources]
        self._start()

    def __getstate__(self) -> dict[str, Any]:
        return {name: vars(self)[name] for name in ("_sources", "_plugins", "_stamps")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._start()

    def __del__(self) -> None:
        for reader in getattr(self, "_readers", {}).values():
            reader.close()

    def read(self, index: int, box: Box, size: int) -> Pixels:
        if self._process != os.getpid():
            self._start()
        with self._lock:
            return self._reader(index).read(box, size)

    def _start(self) -> None:
        self._process, self._lock = os.getpid(), threading.Lock()
        self._readers = OrderedDict[int, TileReader]()
        """The one that was read last is last."""

    def _reader(self, index: int) -> TileReader:
        if (last := next(reversed(self._readers), index)) != index:
            source = self._readers[last].scan.slide.source
            if isinstance(source, TiledSource):
                source.forget_tiles()
        if index not in self._readers:
            self._readers[index] = self._opened(index)
            while sum(map(_room_for, self._readers.values())) > _ROOM:
                self._readers.popitem(last=False)[1].close()
        self._readers.move_to_end(index)
        return self._readers[index]

    def _opened(self, index: int) -> TileReader:
        source = self._sources[index]
        if _stamp(source.path) != self._stamps[index]:
            raise UsageError(f"{source.path} has changed since the dataset was made.")
        load_readers(self._plugins)
        slide = reopen_slide(source.path, source.mpp)
        if not source.corrected_by:
            return TileReader(Scan(slide))
        # A loader's worker may start no process, as the GPU's owner is.
        settings = Settings(plugins=self._plugins, backend="onnxruntime")
        return TileReader(stored_scan(slide, source.corrected_by, settings), corrects=True)


def _room_for(reader: TileReader) -> int:
    if reader.corrects:
        return _ROOM_TO_CORRECT
    return 1 if isinstance(reader.scan.slide.source, TiledSource) else _ROOM_FOR_OPENSLIDE


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns
