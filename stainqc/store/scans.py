"""One row for each scan that a slide has had, which is what reports count."""

from datetime import datetime

from sqlalchemy import Connection, Select, event, inspect, select, update
from sqlalchemy.orm import Session

from stainqc.pipeline.causes import causes_of, standing_of
from stainqc.pipeline.report import Identity, Report

from .models import RELEASED, ScanRecord, Slide, now
from .stain_keys import EOSIN, HAEMATOXYLIN

# Enough to tell a source that has one scanner from one that has several.
_RECENT_SLIDES = 50


def note_result(session: Session, slide: Slide, report: Report, *, new_scan: bool) -> None:
    """A scan keeps its first times, and takes the rest from the latest result on it."""
    identity = report.identity or Identity()
    slide.identifier, slide.case, slide.stain = identity.identifier, identity.case, identity.stain
    scan = latest_scan(session, slide)
    if scan is None or new_scan:
        scan = ScanRecord(
            slide_id=slide.id,
            number=scan.number + 1 if scan else 1,
            arrived_at=slide.arrived_at,
            verdict_ms=_milliseconds(slide.arrived_at, report.finished_at or now()),
        )
        slide.scanner = slide.scanned_at = None
    slide.scanner = report.slide.scanner or slide.scanner or _presumed(session, slide, report)
    # The earliest, for a file's own time moves on when an archive is copied.
    times = filter(None, (report.slide.scanned_at, slide.scanned_at))
    slide.scanned_at = min(times, default=slide.arrived_at)
    scan.source_id, scan.scanner = slide.source_id, slide.scanner
    scan.scanned_at, scan.day = slide.scanned_at, slide.scanned_at.astimezone().date()
    scan.standing, scan.causes = standing_of(report), ScanRecord.joined(causes_of(report))
    measured = report.measurements_with_aliases()
    scan.haematoxylin, scan.eosin = measured.get(HAEMATOXYLIN), measured.get(EOSIN)
    session.add(scan)


def latest_scan(session: Session, slide: Slide) -> ScanRecord | None:
    return session.scalar(_latest(slide))


@event.listens_for(Slide, "after_update")
def _time_release(_mapper: object, connection: Connection, slide: Slide) -> None:
    """Here, as the gate itself is set, so that none is missed. Only a scan's first one counts."""
    if RELEASED in inspect(slide).attrs.gate.history.added:
        scan = connection.execute(_latest(slide)).first()
        if scan and scan.arrived_at and scan.release_ms is None:
            timed = update(ScanRecord).values(release_ms=_milliseconds(scan.arrived_at, now()))
            connection.execute(timed.filter_by(id=scan.id))


def _latest(slide: Slide) -> Select[ScanRecord]:
    return (
        select(ScanRecord).filter_by(slide_id=slide.id).order_by(ScanRecord.number.desc()).limit(1)
    )


def _presumed(session: Session, slide: Slide, report: Report) -> str:
    """A file that cannot be read still counts against its source's scanner, if that has one."""
    if report.verdict:
        return slide.source.name
    judged = select(Slide.scanner).where(Slide.source_id == slide.source_id, Slide.verdict != "")
    recent = set(session.scalars(judged.order_by(Slide.finished_at.desc()).limit(_RECENT_SLIDES)))
    return (len(recent) == 1 and recent.pop()) or slide.source.name


def _milliseconds(start: datetime, end: datetime) -> int:
    return max(round(1000 * (end - start).total_seconds()), 0)
