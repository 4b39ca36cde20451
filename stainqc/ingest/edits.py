"""Which scan a file beside a slide was made for."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from stainqc.pipeline.scan import find_sidecar

from .signature import edit_stamp, last_written_ns


@dataclass(frozen=True)
class JudgedScan:
    """One of a slide's earlier results."""

    signature: str | None
    content: str | None
    """None for a result from before this was recorded."""
    edits: str


def outdated_sidecars(
    slide: Path, endings: Iterable[str], this: JudgedScan, earlier: Sequence[JudgedScan]
) -> frozenset[Path]:
    """The sidecars that were made for another scan of this name. `earlier` is oldest first."""

    def is_another(scan: JudgedScan) -> bool:
        return scan.content != this.content if scan.content else scan.signature != this.signature

    def is_outdated(sidecar: Path) -> bool:
        status = sidecar.stat()
        stamp = f",{edit_stamp(status)}"
        if first := next((scan for scan in earlier if stamp in f",{scan.edits}"), None):
            if is_another(first):
                return True
            before = earlier[: earlier.index(first)]
        else:
            before = earlier
        # It was saved and the slide was scanned again with no one looking in between.
        replaced = bool(before) and is_another(before[-1])
        return replaced and status.st_mtime_ns < last_written_ns(slide)

    found = (find_sidecar(slide, ending) for ending in endings)
    return frozenset(path for path in found if path and is_outdated(path))
