"""The scans that a report, an export or a calibration is about."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from stainqc.errors import UsageError, unknown_name
from stainqc.pipeline.report import printable

from .identities import is_spelt, slides_of_case
from .models import ScanRecord, Slide, Source
from .naming import source_names


@dataclass(frozen=True)
class Selection:
    since: date | None = None
    """The first day of scanning, as `until` is the last."""
    until: date | None = None
    scanner: str | None = None
    source: str | None = None
    case: str | None = None

    def of_scans(self) -> Iterator[ColumnElement[bool]]:
        if self.since:
            yield ScanRecord.day >= self.since
        if self.until:
            yield ScanRecord.day <= self.until
        if self.scanner:
            yield ScanRecord.scanner == printable(self.scanner)
        if self.source:
            named = select(Source.id).filter_by(name=printable(self.source))
            yield ScanRecord.source_id == named.scalar_subquery()
        if self.case:
            yield ScanRecord.slide_id.in_(select(Slide.id).where(is_spelt(Slide.case, self.case)))

    def conditions(self) -> Iterator[ColumnElement[bool]]:
        """For slides: those with any such scan. With no filter, also those that have none yet."""
        if chosen := list(self.of_scans()):
            yield Slide.id.in_(select(ScanRecord.slide_id).where(*chosen))

    def check(self, session: Session) -> None:
        """A slip in a name would otherwise pass for a scanner that made no slides."""
        if self.since and self.until and self.since > self.until:
            raise UsageError(f"The span ends on {self.until}, before it starts on {self.since}.")
        if self.scanner and self.scanner not in (known := scanner_names(session)):
            raise UsageError(unknown_name("scanner", self.scanner, known))
        if self.source and self.source not in (known := list(source_names(session).values())):
            raise UsageError(unknown_name("source", self.source, known))
        if self.case and not slides_of_case(session, self.case):
            raise UsageError(f"There is no case {printable(self.case)} in these results.")


def scanner_names(session: Session) -> list[str]:
    return sorted(session.scalars(select(ScanRecord.scanner).distinct()))
