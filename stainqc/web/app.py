"""Puts the page, the API, the metrics and the health check on one application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

from fastapi import APIRouter, FastAPI, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from sqlalchemy.exc import DBAPIError
from starlette.exceptions import HTTPException
from xstatic.pkg import leaflet

from stainqc.errors import StainQCError
from stainqc.settings import Settings
from stainqc.store.database import Database
from stainqc.store.folder import ResultsFolder

from . import api, deciding, pages, pictures, reference, sessions, slide_page
from .errors import explain
from .guard import Guard
from .site import Site, TheSite
from .subpath import SubPath
from .tiles import TileServer

if TYPE_CHECKING:
    from stainqc.daemon.service import Service

_operations = APIRouter(tags=["Operations"])


def create_app(
    out: Path, database: Database, settings: Settings, service: "Service | None" = None
) -> FastAPI:
    site = Site(ResultsFolder(out), database, settings, service, TileServer(settings))

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        site.tiles.close()

    app = FastAPI(
        title="stainqc",
        version=version("stainqc"),
        openapi_url="/api/openapi.json",
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,  # its addresses would leave out a proxy's sub-path
        lifespan=lifespan,
    )
    app.state.site, app.state.sessions = site, sessions.Sessions(out, settings)
    for module in (pages, slide_page, reference, sessions, api, deciding, pictures):
        app.include_router(module.router)
    app.include_router(_operations)
    app.mount("/plotly", StaticFiles(packages=[("plotly", "package_data")]))
    app.mount("/leaflet", StaticFiles(directory=leaflet.BASE_DIR))
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    for kind in (HTTPException, RequestValidationError, StainQCError, DBAPIError):
        app.add_exception_handler(kind, explain)
    app.add_middleware(Guard, settings, app.state.sessions)
    app.add_middleware(SubPath, settings)
    return app


@_operations.get("/healthz")
def health(site: TheSite) -> JSONResponse:
    """200 while slides can flow, else 503 with the faults. It needs no password."""
    faults = [
        *filter(None, [site.database.fault()]),
        *(site.service.faults() if site.service else ()),
    ]
    warnings = site.service.warnings() if site.service else []
    body = {"status": "failing" if faults else "ok", "faults": faults, "warnings": warnings}
    return JSONResponse(body, 503 if faults else 200)


@_operations.get("/metrics", response_class=Response)
def metrics(site: TheSite) -> Response:
    """For Prometheus. Only a running daemon has them."""
    if site.service is None:
        raise HTTPException(404, "Only `stainqc watch` has metrics.")
    return Response(generate_latest(site.service.metrics.registry), media_type=CONTENT_TYPE_LATEST)
