"""Slides and decisions as the API gives them and the page shows them."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from pydantic import BaseModel, Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from stainqc.pipeline.findings import Verdict
from stainqc.pipeline.report import HOST_FILES, DeliveryRecord, Report, State
from stainqc.store import decisions
from stainqc.store.deliveries import deliveries_of
from stainqc.store.history import Entry, history_of
from stainqc.store.models import Decision, Slide
from stainqc.store.queries import present_report
from stainqc.store.results import current_result
from stainqc.store.worklist import Listing, View

from .site import Site


class Summary(BaseModel):
    id: int
    name: str = Field(description="The path under its source.")
    source: str
    identifier: str | None
    case: str | None
    stain: str | None = Field(description="The lab's own word for it.")
    scanner: str | None
    state: State
    verdict: Verdict | None = Field(description="The machine's. A decision never changes it.")
    reason: str | None = Field(description="The weightiest reason.")
    verification: str | None = Field(description="Whether every tile has been checked.")
    corrected: str | None
    decision: str | None = Field(description="A person's standing decision: accept or rescan.")
    rescanned_as: int | None = Field(description="The slide that is linked as its rescan.")
    gate: str | None = Field(description="released or held; null while it is being checked.")
    deliveries: list[DeliveryRecord]
    urgency: int = Field(description="The list puts the highest first.")
    version: str = Field(description="Send it with a decision, which is refused if it has changed.")
    scanned_at: datetime | None
    arrived_at: datetime
    finished_at: datetime | None


def summaries(session: Session, slides: Sequence[Slide]) -> list[Summary]:
    ids = [slide.id for slide in slides]
    versions, deliveries = decisions.versions(session, ids), deliveries_of(session, ids)
    columns = Summary.model_fields.keys() - {"source", "version", "deliveries"}
    return [
        Summary(
            source=slide.source.name,
            version=versions[slide.id],
            deliveries=deliveries[slide.id],
            **{name: getattr(slide, name) for name in columns},
        )
        for slide in slides
    ]


class Worklist(BaseModel):
    total: int
    counts: dict[View, int] = Field(description="What each view holds under the same filters.")
    slides: list[Summary]

    @classmethod
    def of(cls, session: Session, listing: Listing, limit: int, offset: int) -> "Worklist":
        total = (counts := listing.counts(session))[listing.view]
        slides = listing.slides(session, limit, offset) if offset < total else []
        return cls(total=total, counts=counts, slides=summaries(session, slides))


class Made(BaseModel):
    """Something that a person did."""

    id: int
    slide_id: int
    kind: str = Field(description="accept, rescan, retry, link, note, or wrong for a finding.")
    person: str
    note: str
    reason: str | None = Field(description="The finding that was marked as wrong.")
    made_at: datetime
    undone_at: datetime | None
    undone_by: str | None

    @classmethod
    def of(cls, decision: Decision) -> "Made":
        return cls.model_validate(decision, from_attributes=True)


class Decided(Made):
    slide: Summary = Field(description="As it stands now.")


def decided(session: Session, made: Sequence[tuple[Decision, Slide]]) -> list[Decided]:
    slides = summaries(session, [slide for _, slide in made])
    return [
        Decided(**dict(Made.of(decision)), slide=slide)
        for (decision, _), slide in zip(made, slides, strict=True)
    ]


class Detail(Summary):
    result_id: int | None
    report: Report
    standing: Made | None = Field(description="The decision or link that is in force.")
    marks: list[Made] = Field(description="The findings that people have called wrong.")
    awaits_retry: bool
    history: list[Entry]
    files: list[str] = Field(description="What can be fetched from `files/`.")
    rescan_of: list[int]


def detail_of(site: Site, session: Session, slide: Slide) -> Detail:
    session.flush()
    result = current_result(session, slide)
    report = present_report(slide, result)
    made = decisions.standing_link(session, slide) or decisions.standing_decision(session, slide)
    return Detail(
        **dict(summaries(session, [slide])[0]),
        result_id=result.id if result and slide.finished_at else None,
        report=report,
        standing=Made.of(made) if made else None,
        marks=[Made.of(mark) for mark in decisions.marks_of(session, slide).values()],
        awaits_retry=decisions.awaits_retry(session, slide),
        history=history_of(session, slide),
        files=list(files_of(site, slide, report)),
        rescan_of=list(session.scalars(select(Slide.id).filter_by(rescanned_as=slide.id))),
    )


def files_of(site: Site, slide: Slide, report: Report) -> dict[str, Path]:
    """Only these are served: a name from a request is never joined to a path."""
    if not slide.finished_at:
        return {}
    names = [*HOST_FILES, *report.files, *(f"masks/{mask}.png" for mask in report.masks)]
    folder = site.results.of(slide.folder)
    return {name: folder / name for name in names if (folder / name).is_file()}
