"""The templates, and how they write numbers and times."""

import re
from collections.abc import Mapping
from datetime import date, datetime
from pathlib import Path
from typing import Any, get_args

from fastapi import Request, Response
from fastapi.responses import HTMLResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from stainqc.errors import sentence
from stainqc.pipeline.declarations import SHARE
from stainqc.pipeline.report import printable
from stainqc.reporting.wording import OUTCOMES, duration, percent, span
from stainqc.store.history import DECISION_WORDS

from .filters import Standing
from .subpath import root_of

_VIEWS = {"open": "Needs a person", "pull": "Glass to pull", "busy": "Being checked", "all": "All"}


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"


def quantity(value: float, unit: str) -> str:
    return f"{round(100 * value, 1):g}%" if unit == SHARE else f"{number(value)} {unit}".strip()


def day(when: date) -> str:
    return f"{when.day} {when:%b}" + ("" if when.year == date.today().year else f" {when.year}")


def moment(when: datetime) -> str:
    return f"{day(when.astimezone())}, {when.astimezone():%H:%M}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


_environment = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_environment.globals |= {
    "views": _VIEWS,
    "standings": get_args(Standing),
    "outcomes": OUTCOMES,
    "words": DECISION_WORDS,
}
_environment.filters |= {
    write.__name__: write
    for write in (number, quantity, percent, duration, day, span, moment, counted, sentence)
}
_environment.filters |= {
    "printable": lambda path: printable(str(path)),
    "with_code": lambda text: Markup(re.sub("`(.+?)`", r"<code>\1</code>", escape(text))),
}


def render(
    request: Request,
    template: str,
    context: Mapping[str, Any],
    status: int = 200,
    headers: Mapping[str, str] | None = None,
) -> Response:
    sessions = request.app.state.sessions
    page = _environment.get_template(template).render(
        {"root": root_of(request.scope), **context},
        person=sessions.person_of(request),
        needs_password=bool(sessions.password),
    )
    return HTMLResponse(page, status, headers)
