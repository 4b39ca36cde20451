"""A slide as the API gives it and the page shows it."""

from datetime import datetime
from pathlib import Path

from pydantic import BaseModel, Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from stainqc.pipeline.report import HOST_FILES, Report, State
from stainqc.pipeline.stage import Verdict
from stainqc.store.history import Entry, history_of
from stainqc.store.models import Slide
from stainqc.store.queries import Filter, present_report
from stainqc.store.results import current_result
from stainqc.store.worklist import count_views, worklist

from .site import Site


class Summary(BaseModel):
    id: int
    name: str = Field(description="The path under its source.")
    source: str
    state: State
    verdict: Verdict | None = Field(description="The machine's. A decision never changes it.")
    reason: str | None = Field(description="The weightiest reason.")
    verification: str | None = Field(description="Whether every tile has been checked.")
    corrected: str | None
    decision: str | None = Field(description="A person's standing decision: accept or rescan.")
    rescanned_as: int | None = Field(description="The slide that a person linked as its rescan.")
    arrived_at: datetime
    finished_at: datetime | None

    @classmethod
    def of(cls, slide: Slide) -> "Summary":
        fields = {name: getattr(slide, name) for name in cls.model_fields}
        return cls.model_validate(fields | {"source": slide.source.name})


class Worklist(BaseModel):
    total: int
    slides: list[Summary]

    @classmethod
    def of(cls, session: Session, chosen: Filter, limit: int, offset: int) -> "Worklist":
        slides = [Summary.of(slide) for slide in worklist(session, "all", chosen, limit, offset)]
        return cls(total=count_views(session, chosen)["all"], slides=slides)


class Detail(Summary):
    result_id: int | None = Field(description="Send it with a decision, to pin it to this result.")
    report: Report
    history: list[Entry]
    files: list[str] = Field(description="What can be fetched from `files/`.")
    rescan_of: list[int]


def detail_of(site: Site, session: Session, slide: Slide) -> Detail:
    result = current_result(session, slide)
    report = present_report(slide, result)
    return Detail(
        **dict(Summary.of(slide)),
        result_id=result.id if result and slide.finished_at else None,
        report=report,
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
