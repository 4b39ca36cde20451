"""A `[deliver.NAME]` table."""

import re
from datetime import date
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, SecretStr

from .table import Table

_URL = re.compile(r"https?://", re.IGNORECASE)


def _word(value: object) -> object:
    return value.strip().lower().replace("_", "-") if isinstance(value, str) else value


def _folder_or_url(value: object) -> object:
    if not isinstance(value, str | Path):
        return value
    if _URL.match(to := str(value).strip()):
        # A bare sign in a password would move part of it to where errors quote it.
        if not re.fullmatch(r"\w+://([^/?#@]*@)?([\w.-]+|\[[\w:]+\])(:\d+)?(/[^?#@\s]*)?", to):
            raise ValueError("it is no plain URL. In a password, write @ as %40 and / as %2F")
        return to.rstrip("/").removesuffix("/studies")
    if not to or "\0" in to or re.match(r"\w+:/|[\w.-]+:\d+(/|$)", to):
        raise ValueError("it must be a folder, or a URL that starts with http:// or https://")
    return str(Path(to).expanduser().absolute())


class DeliverSettings(Table):
    to: Annotated[SecretStr, BeforeValidator(_folder_or_url)]
    """A folder that exists, or a DICOMweb URL, which may hold a user and password."""
    when: Annotated[Literal["released", "held"], BeforeValidator(_word)] = "released"
    """Which slides go there: `released` or `held`."""
    what: Annotated[Literal["original", "corrected"], BeforeValidator(_word)] = "original"
    """`original`, or `corrected`, which is the original where nothing changed."""
    format: Annotated[Literal["as-is", "dicom", "ome-tiff"], BeforeValidator(_word)] = "as-is"
    """`as-is`, `dicom` or `ome-tiff`. A URL always gets DICOM."""
    since: date | None = None
    """Also deliver the earlier slides that were released or held on or after this day."""
    token: SecretStr | None = Field(default=None, min_length=1)
    """A bearer token for the URL."""
    with_names: bool | None = None
    """Whether DICOM names the slide and its case. Unset: true for originals only."""

    def model_post_init(self, _: object) -> None:
        if self.url and self.format == "ome-tiff":
            raise ValueError("a DICOMweb URL takes only DICOM, not ome-tiff")
        if self.token and not self.url:
            raise ValueError("a token is for a URL, and `to` is a folder")
        if self.token and not re.fullmatch(r"[!-~]+", self.token.get_secret_value()):
            raise ValueError("the token may hold no space, line break or accent")

    @property
    def folder(self) -> Path | None:
        return None if self.url else Path(self.to.get_secret_value())

    @property
    def url(self) -> str | None:
        """It may hold a password."""
        to = self.to.get_secret_value()
        return to if _URL.match(to) else None

    @property
    def place(self) -> str:
        """For people to read."""
        return re.sub(r"//.*@", "//", self.url) if self.url else str(self.folder)

    @property
    def names_slides(self) -> bool:
        return self.what == "original" if self.with_names is None else self.with_names
