"""People's requests: queued in the database, and carried out by whoever holds the lock."""

import time
from collections.abc import Collection, Sequence
from contextlib import ExitStack
from pathlib import Path

import structlog
from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from stainqc.errors import StainQCError
from stainqc.settings import Settings
from stainqc.store import arrivals
from stainqc.store.database import Database
from stainqc.store.decisions import RequestKind
from stainqc.store.folder import InUse, ResultsFolder
from stainqc.store.models import Decision, Delivery, Forgotten, Request, Slide, now
from stainqc.store.naming import drop_unused_sources
from stainqc.store.outbox import replace_messages, standing_of
from stainqc.store.results import path_of

from .gate import Gate
from .publisher import Publisher, publishing
from .rejudge import apply_rejudged

log = structlog.get_logger()

# A long list is done in chunks, between which slides flow on.
CHUNK = 25
_POLL_SECONDS = 0.2
_PATIENCE_SECONDS = 60


def pending_requests(*, retries: bool) -> Select[Request]:
    """A retry is left queued by those who are not there to see it through."""
    wanted = select(Request).order_by(Request.id)
    return wanted if retries else wanted.where(Request.kind != "retry")


def serve_chunk(
    database: Database,
    publisher: Publisher,
    pending: Select[Request],
    batch: str | None = None,
    watched_sources: Collection[int] = (),
) -> Sequence[Request]:
    """Carries out the first few pending requests, and returns them."""
    with database.writing.begin() as session:
        requests = session.scalars(pending.limit(CHUNK)).all()
        for request in requests:
            _serve(session, publisher, request, batch)
        drop_unused_sources(session, watched_sources)
    if any(request.kind == "forget" for request in requests):
        database.erase_deleted()
    return requests


def wait_until_served(out: Path, database: Database, settings: Settings, kind: RequestKind) -> None:
    """Returns once no request of this kind is left, serving them here if no daemon is running."""
    results, first, deadline = ResultsFolder(out), None, 0.0
    pending = pending_requests(retries=False).filter_by(kind=kind)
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
            with results.locked(), ExitStack() as stack:
                publisher = Publisher(results)
                if kind != "forget":  # which has nothing to tell
                    publisher = stack.enter_context(
                        publishing(results, database, settings, serves_page=False)
                    )
                while serve_chunk(database, publisher, pending):
                    pass
                while kind != "forget" and Gate(database, publisher, settings).settle_chunk():
                    pass
        except InUse:
            time.sleep(_POLL_SECONDS)


def _serve(session: Session, publisher: Publisher, request: Request, batch: str | None) -> None:
    slide = session.get(Slide, request.slide_id)
    if slide is None:
        return  # forgotten by an earlier request, and this one with it
    session.delete(request)
    session.flush()
    try:
        match request.kind:
            case "retry":
                _retry(slide, request, batch)
            case "rejudge":
                apply_rejudged(session, publisher, slide, request)
            case "forget":
                _forget(session, publisher.results, slide)
            case "announce":
                _announce_decision(session, publisher, slide, request)
    except OSError as error:
        log.error("a request failed", kind=request.kind, slide_id=slide.id, cause=str(error))
    session.flush()


def _retry(slide: Slide, request: Request, batch: str | None) -> None:
    if not path_of(slide).exists():
        log.warning("not retried, because its file is gone", slide_id=slide.id)
    elif slide.finished_at:
        arrivals.enqueue(slide)
        slide.asked = slide.asked | request.details
        slide.signature, slide.quiet_at, slide.retried_at, slide.batch = None, None, now(), batch


def _announce_decision(
    session: Session, publisher: Publisher, slide: Slide, request: Request
) -> None:
    """A decision that repeats the verdict is no news, but a return to the verdict is."""
    undone = bool(request.details.get("undone"))
    if slide.finished_at and (undone or standing_of(slide) != (slide.verdict or slide.state)):
        replace_messages(session, slide, publisher.notify)
    if made := session.get(Decision, request.details.get("decision", 0)):
        told = {"decision": made.kind, "person": made.person, "note": made.note}
        told |= {"person": made.undone_by or "", "note": ""} if undone else {}
        publisher.call_hooks(session, slide, "decided", **told, undone=undone)


def _forget(session: Session, results: ResultsFolder, slide: Slide) -> None:
    if slide.folder:
        results.remove(slide.folder)
    for token in session.scalars(select(Delivery.token).filter_by(slide_id=slide.id)):
        for staged in results.outgoing.glob(f"*{token}"):
            results.discard(staged)
    for digest in arrivals.tombstones(
        slide.source_id, slide.path, slide.stamp or "", slide.signature
    ):
        session.merge(Forgotten(digest=digest))
    arrivals.remove(session, slide)
