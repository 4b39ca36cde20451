"""What every route is given."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING, Annotated

from fastapi import Depends, HTTPException, Query, Request
from pydantic import BeforeValidator
from sqlalchemy.orm import Session

from stainqc.settings import Settings
from stainqc.store.database import Database
from stainqc.store.folder import ResultsFolder
from stainqc.store.models import Slide
from stainqc.store.queries import Filter, slide_by_id

from .tiles import TileReader

if TYPE_CHECKING:
    from stainqc.daemon.service import Service


@dataclass(frozen=True)
class Site:
    results: ResultsFolder
    database: Database
    settings: Settings
    service: "Service | None"
    """None when the page is served with no daemon."""
    tiles: TileReader


def _site(request: Request) -> Site:
    return request.app.state.site


TheSite = Annotated[Site, Depends(_site)]


def _reading(site: TheSite) -> Iterator[Session]:
    with site.database.reading() as session:
        yield session


Reading = Annotated[Session, Depends(_reading)]


def required_slide(session: Session, slide_id: int) -> Slide:
    if slide := slide_by_id(session, slide_id):
        return slide
    raise HTTPException(404, f"There is no slide {slide_id}.")


def _slide(slide_id: int, site: TheSite) -> Slide:
    # Its own short session: a download or a tile must not hold a connection.
    with site.database.reading() as session:
        return required_slide(session, slide_id)


TheSlide = Annotated[Slide, Depends(_slide)]
# A form sends its empty fields too.
_Day = Annotated[date | None, BeforeValidator(lambda text: text or None), Query()]
_Text = Annotated[str | None, Query(max_length=300, pattern=r"^[^\x00]*$")]


def _filter(
    search: _Text = None,
    verdict: _Text = None,
    source: _Text = None,
    since: _Day = None,
    until: _Day = None,
) -> Filter:
    return Filter(search, verdict, source, since, until)


Chosen = Annotated[Filter, Depends(_filter)]
