"""What every route is given."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Annotated

from fastapi import Depends, HTTPException, Request
from sqlalchemy.orm import Session

from stainqc.pipeline.legend import Legend
from stainqc.settings import Settings
from stainqc.store.database import Database
from stainqc.store.folder import ResultsFolder
from stainqc.store.models import Slide
from stainqc.store.queries import slide_by_id

from .tiles import TileServer

if TYPE_CHECKING:
    from stainqc.daemon.service import Service


@dataclass(frozen=True)
class Site:
    results: ResultsFolder
    database: Database
    settings: Settings
    service: "Service | None"
    """None when the page is served with no daemon."""
    tiles: TileServer

    @cached_property
    def legend(self) -> Legend:
        return Legend.of(self.settings.plugins)


def _site(request: Request) -> Site:
    return request.app.state.site


TheSite = Annotated[Site, Depends(_site)]


def _reading(site: TheSite) -> Iterator[Session]:
    with site.database.reading() as session:
        # As in SQLite: one moment's state, so that a slide's version is that of what is shown.
        if not site.database.file:
            session.connection(execution_options={"isolation_level": "REPEATABLE READ"})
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
