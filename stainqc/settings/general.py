"""The top level of the settings, which holds the other tables."""

import os
import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, SecretStr, ValidationInfo, field_validator

from .deliver import DeliverSettings
from .identity import IdentitySettings
from .inbox import InboxSettings
from .notify import NotifySettings
from .table import Mpp, SourceName, Table, merged, split_words


class Settings(Table):
    mpp: Mpp | None = None
    """Micrometres a pixel, for files that do not state it."""
    stages: Annotated[tuple[str, ...] | None, BeforeValidator(split_words)] = None
    """Run only these stages and what they need."""
    stage: dict[str, dict[str, Any]] = {}
    """Each stage's own settings, as `[stage.NAME]` tables."""
    plugins: Path | None = None
    """A folder in which each `.py` file is a plugin."""
    backend: Literal["auto", "onnxruntime", "tensorrt", "torch"] = "auto"
    """What runs the networks."""
    render: bool = True
    """Whether to write corrected slides."""
    identity: IdentitySettings = IdentitySettings()
    """The `[identity]` table, which reads a slide's identifier, case and stain."""
    audit_share: float = Field(default=0, ge=0, le=1)
    """The share of passes that is drawn at random and sent to review, to find false passes."""

    inbox: dict[SourceName, InboxSettings] = {}
    """Folders to watch, as `[inbox.NAME]` tables. The name is the slides' source."""
    settle_seconds: float = Field(default=5, ge=0)
    """How long a slide's files must be unchanged before it is read."""
    patience_seconds: float | None = Field(default=None, ge=0)
    """How long an incomplete slide waits before it is `damaged`. Unset: 10 × `settle_seconds`."""
    scan_seconds: float = Field(default=5, gt=0)
    """How often the inboxes are searched. A huge inbox is searched less often."""

    workers: int | None = Field(default=None, ge=1)
    """Slides judged at once; half as many are verified or rendered. Unset: one a core, up to 8."""
    cluster: str | None = None
    """The address of a Dask scheduler whose workers run the jobs."""
    deadline_seconds: float = Field(default=600, gt=0)
    """The time allowed for judging a slide, and for each gigapixel of verifying or rendering."""
    memory_gb: float = Field(default=4, gt=0)
    """A worker that uses more memory than this is stopped."""
    attempts: int = Field(default=3, ge=1)
    """How often a slide may crash or hang its worker before it is `failed`."""

    database: SecretStr | None = None
    """A PostgreSQL or SQLite URL. Unset: `stainqc.db` in the results folder."""
    min_free_gb: float = Field(default=2, ge=0)
    """Rendering pauses while the results' disk has less free space than this."""
    keep_corrected_days: float | None = Field(default=None, gt=0)
    """Corrected slides older than this are deleted. Unset: they are kept."""

    host: str = "127.0.0.1"
    """The address to serve on. An address other than loopback needs a password."""
    port: int = Field(default=8642, ge=0, le=65535)
    """The port of the page, the API, `/metrics` and `/healthz`."""
    password: SecretStr | None = None
    """At least 8 characters. People sign in with it, and programs send it as a bearer token."""
    public_url: str | None = None
    """The page's address as people reach it, for links and behind a proxy."""
    notify: NotifySettings = NotifySettings()
    """The `[notify]` table, for messages about finished slides."""
    deliver: dict[SourceName, DeliverSettings] = {}
    """Where slides go, as `[deliver.NAME]` tables."""

    @field_validator("inbox")
    @classmethod
    def _one_table_a_folder(cls, inboxes: dict[str, InboxSettings]) -> dict[str, InboxSettings]:
        seen: dict[str, str] = {}
        for name, inbox in inboxes.items():
            if (first := seen.setdefault(os.path.normpath(inbox.path), name)) != name:
                raise ValueError(f"{first} and {name} have the same path")
        return inboxes

    @field_validator("deliver", mode="before")
    @classmethod
    def _named_tables(cls, tables: object) -> object:
        if isinstance(tables, dict) and isinstance(tables.get("to"), str):
            raise ValueError("each destination needs a name, as in [deliver.archive]")
        return tables

    @field_validator("deliver")
    @classmethod
    def _can_be_served(
        cls, tables: dict[str, DeliverSettings], others: ValidationInfo
    ) -> dict[str, DeliverSettings]:
        for name, own in tables.items():
            if own.what == "corrected" and others.data.get("render") is False:
                raise ValueError(f"{name} wants corrected slides, but rendering is switched off")
        return tables

    @field_validator("password")
    @classmethod
    def _long_enough(cls, password: SecretStr | None) -> SecretStr | None:
        if password is not None and len(password) < 8:
            raise ValueError("it must have at least 8 characters")
        return password

    @field_validator("public_url")
    @classmethod
    def _whole_address(cls, url: str | None) -> str | None:
        if url and not re.match(r"https?://[^/]", url, re.IGNORECASE):
            raise ValueError("it must start with http:// or https://")
        return url

    @property
    def memory_bytes(self) -> int:
        return round(self.memory_gb * 1e9)

    def deadline_for(self, pixels: int) -> float:
        """The seconds allowed for a job that reads this many pixels."""
        return self.deadline_seconds * max(pixels / 1e9, 1)

    @property
    def page_url(self) -> str:
        """Where someone at this machine finds the page."""
        host = self.host
        if self._serves_every_address:
            host = "::1" if ":" in host else "127.0.0.1"
        host = f"[{host}]" if ":" in host else host
        return (self.public_url or f"http://{host}:{self.port}").rstrip("/")

    def link_url(self, *, serves_page: bool) -> str | None:
        """The page's address for a message, if one is known to work."""
        known = self.public_url or (serves_page and not self._serves_every_address)
        return self.page_url if known else None

    @property
    def _serves_every_address(self) -> bool:
        return not self.host.strip("0.:")

    def inbox_names(self) -> dict[Path, str]:
        """By real path."""
        return {inbox.path.resolve(): name for name, inbox in self.inbox.items()}

    def for_source(self, name: str | None) -> "Settings":
        """What a job on one of this source's slides is told. It holds no credential."""
        shared = self.model_dump(include={"mpp", "stages", "stage", "plugins", "backend", "render"})
        if inbox := self.inbox.get(name or ""):
            shared = merged(shared, inbox.model_dump(include={"mpp", "stage"}, exclude_none=True))
        identity = (inbox and inbox.identity) or self.identity
        return Settings(**shared, identity=identity, audit_share=self.audit_share)
