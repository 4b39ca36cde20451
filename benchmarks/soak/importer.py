"""The far side of the soak's deliveries: it takes slides away at once, and counts what it got."""

import contextlib
import filecmp
import json
import shutil
import threading
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import httpx
import openslide

from .orthanc import Orthanc


class Importer(threading.Thread):
    """Originals come to one folder, and corrected series to another and to the server, if any."""

    def __init__(self, folder: Path, sample: Path, server: Orthanc | None) -> None:
        super().__init__(daemon=True)
        self.share, self._taken = folder / "share", folder / "taken"
        self._sample, self._server = sample, server
        self.faults: list[str] = []
        self._ask_at = 0.0
        self._arrivals, self._uploads = Counter[str](), set[tuple[str, str]]()
        self._stopping, self._mounted = threading.Event(), threading.Lock()
        for kind in ("originals", "series"):
            (self.share / kind).mkdir(parents=True)

    @property
    def destinations(self) -> dict[str, dict[str, str]]:
        corrected = {"what": "corrected", "format": "dicom"}
        tables = {"originals": {"to": str(self.share / "originals")}}
        tables["series"] = {"to": str(self.share / "series"), **corrected}
        return tables | ({"server": {"to": self._server.url, **corrected}} if self._server else {})

    @property
    def variables(self) -> dict[str, str]:
        return {"STAINQC_DELIVER": json.dumps(self.destinations)}

    @property
    def staged(self) -> list[Path]:
        return list(self.share.glob("*/.stainqc-*"))

    @contextlib.contextmanager
    def outage(self) -> Iterator[None]:
        """The share goes, and the server is killed."""
        with self._mounted:
            away = self.share.rename(self.share.with_name("away"))
            if self._server:
                self._server.stop()
            yield
            away.rename(self.share)
            if self._server:
                self._server.start()

    def run(self) -> None:
        while not self._stopping.is_set():
            time.sleep(0.02)
            self._look()

    def finish(self, slides: int) -> list[str]:
        """The faults, once each slide should have come to each destination."""
        self._stopping.set()
        self.join()
        self._ask_at = 0
        self._look()
        due = Counter(f"{n}{ending}" for n in range(slides) for ending in (".tiff", ".corrected"))
        wrong = [name for name in due | self._arrivals if self._arrivals[name] != due[name]]
        self.faults += [f"{name} arrived {self._arrivals[name]} times" for name in wrong]
        stored = len({uid for uid, _ in self._uploads})
        if self._server and not stored == len(self._uploads) == slides:
            self.faults.append(f"the server stored {stored} instances {len(self._uploads)} times")
        return self.faults

    def _look(self) -> None:
        with self._mounted:
            for arrived in list(self.share.glob("*/[!.]*")):
                self._arrivals[arrived.name] += 1
                self._taken.mkdir()
                if not self._is_whole(arrived.rename(self._taken / arrived.name)):
                    self.faults.append(f"{arrived.name} was not whole when it appeared")
                shutil.rmtree(self._taken)
            if self._server and time.monotonic() > self._ask_at:
                self._ask_at = time.monotonic() + 0.5
                with contextlib.suppress(httpx.TransportError):
                    self._uploads.update(self._server.instances().items())

    def _is_whole(self, arrived: Path) -> bool:
        if arrived.is_file():
            return filecmp.cmp(arrived, self._sample, shallow=False)
        try:
            with openslide.OpenSlide(arrived / "level-0.dcm") as slide:
                slide.read_region((0, 0), 0, slide.dimensions)
        except openslide.OpenSlideError:
            return False
        return True
