"""Requests from commands: queued in the database, and carried out by whoever holds the lock."""

import time
from collections.abc import Iterator
from pathlib import Path

from sqlalchemy.orm import Session

from stainqc.errors import StainQCError
from stainqc.pipeline.plan import Plan
from stainqc.pipeline.report import Report, State
from stainqc.pipeline.verdict import rejudged
from stainqc.settings import Settings
from stainqc.store.database import Database
from stainqc.store.folder import InUse, ResultsFolder
from stainqc.store.models import Request, Result
from stainqc.store.queries import Filter, all_slides
from stainqc.store.results import report_of

from . import chores

_POLL_SECONDS = 0.2
_PATIENCE_SECONDS = 60


def see_served(out: Path, database: Database) -> None:
    """Returns once no request is left, serving them here if no daemon is running."""
    results, first, deadline = ResultsFolder(out), None, 0.0
    pending = chores.pending_requests(retries=False)
    while True:
        with database.reading() as session:
            oldest = session.scalar(pending.with_only_columns(Request.id).limit(1))
        if oldest is None:
            return
        if oldest != first:
            first, deadline = oldest, time.monotonic() + _PATIENCE_SECONDS
        elif time.monotonic() > deadline:
            raise StainQCError("The daemon has not taken the request yet. It stays queued.")
        try:
            with results.locked():
                chores.serve_helping(database, results, pending)
        except InUse:
            time.sleep(_POLL_SECONDS)


def changed_by(session: Session, settings: Settings) -> Iterator[tuple[Result, Report, Report]]:
    """Each result whose flags these settings change, with the report before and after."""
    plans: dict[str | None, Plan] = {}
    for slide, result in all_slides(session, Filter(standing=State.DONE)):
        if (source := slide.source.inbox) not in plans:
            plans[source] = Plan.of(settings.for_source(source))
        if result:
            before = report_of(result)
            after = rejudged(before, plans[source])
            if set(after.flags) != set(before.flags):
                yield result, before, after
