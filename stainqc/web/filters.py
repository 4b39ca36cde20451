"""What an address may ask for. The page and the API share these, and refuse anything else."""

from datetime import date, datetime, timedelta
from typing import Annotated, Any, Literal
from urllib.parse import urlencode

from fastapi import HTTPException
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from sqlalchemy.orm import Session

from stainqc.errors import UsageError, unknown_name
from stainqc.store.queries import Filter
from stainqc.store.selection import Selection
from stainqc.store.worklist import Listing, View

from .fields import Name

Standing = Literal[
    "pass", "review", "rescan", "damaged", "unsupported", "failed", "waiting", "queued", "running"
]
Stain = Literal["H&E", "IHC", "special", "cytology"]
_ANY_CASE = BeforeValidator(lambda word: word.strip().lower())
_USUAL_DAYS = 30


def _day_or_time(text: str) -> date:
    # A "+" that was not escaped in the address arrives as a space.
    text = text.strip()
    day, clock = text[:10], text[11:].replace(" ", "+")
    try:
        return datetime.fromisoformat(f"{day}T{clock}") if clock else date.fromisoformat(text)
    except ValueError:
        raise ValueError("is a day or a time, such as 2026-03-14 or 2026-03-14T08:30") from None


Moment = Annotated[datetime | date, BeforeValidator(_day_or_time)]


class Asked(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True, frozen=True, extra="forbid")

    source: Name | None = None
    """An inbox, or a folder that was given to `run`."""
    scanner: Name | None = None

    @model_validator(mode="before")
    @classmethod
    def _known(cls, values: dict[str, Any]) -> dict[str, Any]:
        for name in values.keys() - cls.model_fields.keys():
            raise ValueError(unknown_name("filter", name, cls.model_fields))
        # A form sends its empty fields too.
        return {name: value for name, value in values.items() if str(value).strip()}

    def check(self, session: Session) -> None:
        """A slip in a name would otherwise pass for a scanner that has made no slides."""
        _refuse_unknown(session, Selection(scanner=self.scanner, source=self.source))

    def query(self, **changes: object) -> str:
        """For an address: these filters, with changes. None leaves one out."""
        values = self.model_dump(mode="json", exclude_defaults=True) | changes
        text = urlencode({name: value for name, value in values.items() if value is not None})
        return text and f"?{text}"


class Slides(Asked):
    search: Name | None = None
    """Part of a name, identifier or case."""
    verdict: Annotated[Literal[Standing, "done"], _ANY_CASE] | None = None
    """A verdict or a state."""
    decision: Annotated[Literal["accept", "rescan", "none"], _ANY_CASE] | None = None
    """A person's standing decision."""
    case: Name | None = None
    since: Moment | None = None
    """The first day or time of arrival. Without a zone it is by the server's clock."""
    until: Moment | None = None

    def filter(self) -> Filter:
        same = {"search", "source", "since", "until", "decision", "scanner", "case"}
        return Filter(standing=self.verdict, **self.model_dump(include=same))


class Listed(Slides):
    view: Annotated[View, _ANY_CASE] = "all"
    """`open` needs a person, `pull` is the glass to rescan, and `busy` is still being checked."""
    gate: Annotated[Literal["released", "held"], _ANY_CASE] | None = None
    delivery: Annotated[Literal["waiting", "failed", "delivered", "recalled"], _ANY_CASE] | None = (
        None
    )
    order: Annotated[Literal["worst", "case"], _ANY_CASE] = "worst"

    def listing(self) -> Listing:
        return Listing(self.view, self.filter(), self.gate, self.delivery, self.order == "case")


class ApiList(Listed):
    limit: int = Field(default=100, ge=1, le=1000)
    offset: int = Field(default=0, ge=0, le=10**9)


class PageList(Listed):
    view: Annotated[View, _ANY_CASE] = "open"
    page: int = Field(default=1, ge=1, le=10**6)
    at: int | None = Field(default=None, ge=0, le=100)
    """On a slide's page: the urgency by which it was listed."""


class Measured(Slides):
    measurement: Name | None = None
    """Such as `tissue.area_mm2`."""
    stain: Stain = "H&E"
    drift: Literal["haematoxylin", "eosin", "hue", "saturation", "strength"] | None = None
    """What the page's drift chart follows. Unset: what has drifted furthest."""


class Span(Asked):
    since: date | None = None
    """The first day of scanning. Unset: thirty days, to `until`."""
    until: date | None = None
    """Unset: today."""

    def selection(self, session: Session) -> Selection:
        until = self.until or date.today()
        since = self.since or max(until, date(1971, 1, 1)) - timedelta(_USUAL_DAYS - 1)
        _refuse_unknown(session, chosen := Selection(since, until, self.scanner, self.source))
        return chosen


def _refuse_unknown(session: Session, chosen: Selection) -> None:
    try:
        chosen.check(session)
    except UsageError as error:
        raise HTTPException(422, str(error)) from None
