"""A lab's history, recorded as the daemon would record it, without any files."""

import itertools
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

from stainqc import Identity, Report
from stainqc.pipeline.report import Verification
from stainqc.pipeline.verdict import with_flags
from stainqc.store.arrivals import new_slide, slide_at
from stainqc.store.identities import record_and_link
from stainqc.store.naming import source_for

_scans = itertools.count()


def add_scan(
    session, name, at="2025-03-03T09:00", flags=(), *, scanner="A", seconds=10, source="lab", **more
):
    """`flags` are pairs of a stage and its flag. Under a known name, it is that slide's rescan."""
    folder = source_for(session, Path("/scans", source), prefixed=False)
    slide = slide_at(session, folder, name) or new_slide(session, folder, name)
    at = (datetime.fromisoformat(at) if isinstance(at, str) else at).astimezone()
    slide.folder, slide.arrived_at, slide.signature = name, at, f"scan {next(_scans)}"
    identity = Identity(**{part: more.pop(part) for part in Identity.model_fields if part in more})
    report = Report(
        slide={"name": name, "path": name, "scanner": scanner, "scanned_at": at},
        identity=identity,
        finished_at=at + timedelta(seconds=seconds),
        **{"state": "done", "verification": Verification(state="pending")} | more,
    )
    if report.state == "done":
        report = with_flags(report, [replace(flag, stage=stage) for stage, flag in flags])
    record_and_link(session, slide, report, slide.signature, lambda *_: True)
    return slide
