"""Deletes corrected slides that are older than `keep_corrected_days`."""

import time
from collections.abc import Collection
from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import select

from stainqc.pipeline.report import CORRECTED_FILE
from stainqc.store.database import Database
from stainqc.store.deliveries import awaited_by
from stainqc.store.folder import ResultsFolder
from stainqc.store.models import Slide, now
from stainqc.store.results import amend, current_result, report_of

from .requests import CHUNK

_ROUND_SECONDS = 3600


@dataclass
class Pruner:
    database: Database
    results: ResultsFolder
    days: float
    destinations: Collection[str]
    """Those that take corrected slides. A slide that waits for one is kept."""
    _due_at: float = 0.0

    def prune_if_due(self) -> None:
        if time.monotonic() < self._due_at:
            return
        self._due_at = time.monotonic() + _ROUND_SECONDS
        old = Slide.finished_at < now() - timedelta(days=self.days)
        awaited = Slide.id.in_(awaited_by(self.destinations))
        with self.database.writing.begin() as session:
            written = select(Slide).where(Slide.corrected == "written", old, ~awaited)
            slides = session.scalars(written.limit(CHUNK)).all()
            for slide in slides:
                result = current_result(session, slide)
                assert result
                report = report_of(result)
                report.corrected = report.corrected.moved_to("pruned", self._delete(slide))
                amend(self.results, slide, result, report)
        if len(slides) == CHUNK:
            self._due_at = 0

    def _delete(self, slide: Slide) -> str:
        """Returns the cause for the report."""
        cause = f"It was older than {self.days:g} days"
        try:
            (self.results.of(slide.folder) / CORRECTED_FILE).unlink(missing_ok=True)
        except OSError as error:  # or this one slide would end every round
            cause += f", but it could not be deleted: {error.strerror}"
        return f"{cause}."
