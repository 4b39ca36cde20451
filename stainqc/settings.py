"""Settings: one TOML file, overridden by STAINQC_* variables and then by flags."""

import difflib
import os
import re
import tomllib
from collections.abc import Iterable, Mapping
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SecretStr,
    ValidationError,
    ValidationInfo,
    field_validator,
)

from stainqc.errors import UsageError

_PREFIX = "STAINQC_"
_URL = re.compile(r"https?://", re.IGNORECASE)
_IDENTITY_PARTS = ("identifier", "case", "stain")


def _split(value: object) -> object:
    return value.lower().replace(",", " ").split() if isinstance(value, str) else value


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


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


# It becomes a folder's name and a metric's label.
SourceName = Annotated[str, Field(pattern=r"^\w[\w .-]{0,79}$")]
Mpp = Annotated[float, Field(ge=0.1, le=60)]
Ending = Literal["pass", "review", "rescan", "damaged", "unsupported", "failed"]


class Table(BaseModel):
    """A table of the settings file."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, use_attribute_docstrings=True, allow_inf_nan=False
    )

    @field_validator("*")
    @classmethod
    def _absolute(cls, value: object) -> object:
        # A job may run later, or on another machine.
        return value.expanduser().absolute() if isinstance(value, Path) else value


class IdentitySettings(Table):
    name_pattern: str | None = None
    """A regular expression on the file's name, with groups named identifier, case or stain."""
    barcode: bool = False
    """Whether to read the barcode, from the file's metadata or else from its label."""
    barcode_pattern: str | None = None
    """Like `name_pattern`, on the barcode. Unset: the whole barcode is the identifier."""
    required: bool = False
    """Sends a slide with no identifier to review. By default it gets a note."""

    @field_validator("name_pattern", "barcode_pattern")
    @classmethod
    def _has_known_groups(cls, pattern: str | None) -> str | None:
        try:
            groups = re.compile(pattern or "").groupindex
        except re.error as error:
            raise ValueError(f"it is no regular expression ({error})") from None
        if unknown := set(groups) - set(_IDENTITY_PARTS):
            raise ValueError(unknown_name("group", min(unknown), _IDENTITY_PARTS))
        if pattern is not None and not groups:
            raise ValueError("it needs a named group, such as (?P<identifier>[^_]+)")
        return pattern

    def model_post_init(self, _: object) -> None:
        if self.barcode_pattern and not self.barcode:
            raise ValueError("barcode_pattern needs barcode = true")
        if self.required and not self.reads_identifier:
            raise ValueError("required needs a barcode or a pattern that gives an identifier")

    @property
    def is_on(self) -> bool:
        return bool(self.barcode or self.name_pattern)

    @property
    def reads_identifier(self) -> bool:
        patterns = f"{self.name_pattern}{self.barcode_pattern}"
        return "(?P<identifier>" in patterns or (self.barcode and not self.barcode_pattern)


class InboxSettings(Table):
    path: Path
    """The folder to watch. It may be read-only."""
    mpp: Mpp | None = None
    """Replaces the general `mpp` for this inbox."""
    stage: dict[str, dict[str, Any]] = {}
    """Stage settings, such as thresholds, that differ for this inbox."""
    identity: IdentitySettings | None = None
    """Replaces the general `[identity]` for this inbox."""
    baseline_from: date | None = None
    """Stain drift is measured from the first slides on or after this day."""


class NotifySettings(Table):
    urls: Annotated[tuple[SecretStr, ...], BeforeValidator(_listed)] = ()
    """Apprise URLs of webhooks, mailboxes and chat rooms."""
    on: Annotated[tuple[Ending, ...], BeforeValidator(_split)] = (
        "review",
        "rescan",
        "damaged",
        "unsupported",
        "failed",
    )
    """The verdicts and states that are announced."""
    with_names: bool = False
    """Adds the file's name, which can identify a patient, and the reasons."""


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
    """Slides that were released or held from this day on go. Unset: from its first use on."""
    token: SecretStr | None = Field(default=None, min_length=1)
    """A bearer token for the URL."""
    with_names: bool | None = None
    """Whether DICOM holds the slide's name or identifier, and its case. Unset: for originals."""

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


class Settings(Table):
    mpp: Mpp | None = None
    """Micrometres a pixel, for files that state no plausible scale."""
    stages: Annotated[tuple[str, ...] | None, BeforeValidator(_split)] = None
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
    """Where a slide's identifier, case and stain are read. Unset: nowhere."""
    audit_share: float = Field(default=0, ge=0, le=1)
    """The share of passes that is drawn at random and sent to review, to find false passes."""

    inbox: dict[SourceName, InboxSettings] = {}
    """Folders to watch, as `[inbox.NAME]` tables. The name is the slides' source."""
    settle_seconds: float = Field(default=5, ge=0)
    """How long a slide's files must be quiet before it is read."""
    patience_seconds: float | None = Field(default=None, ge=0)
    """How long a quiet but incomplete slide waits before it is `damaged`. Unset: 10 × settle."""
    scan_seconds: float = Field(default=5, gt=0)
    """How often inboxes are searched for slides that raised no event. Huge ones, less often."""

    workers: int | None = Field(default=None, ge=1)
    """Slides judged at once; half as many are verified or rendered. Unset: one a core, up to 8."""
    cluster: str | None = None
    """The address of a Dask scheduler whose workers run the jobs."""
    deadline_seconds: float = Field(default=600, gt=0)
    """The time allowed for judging a slide, and for each gigapixel of verifying or rendering."""
    memory_gb: float = Field(default=4, gt=0)
    """A worker that holds more is stopped."""
    attempts: int = Field(default=3, ge=1)
    """How often a slide may crash or hang its worker before it is `failed`."""

    database: SecretStr | None = None
    """A PostgreSQL or SQLite URL. Unset: `stainqc.db` in the results folder."""
    min_free_gb: float = Field(default=2, ge=0)
    """Rendering pauses while the results' disk has less free."""
    keep_corrected_days: float | None = Field(default=None, gt=0)
    """Corrected slides older than this are deleted. Unset: they are kept."""

    host: str = "127.0.0.1"
    """The address to serve on. Any but loopback needs a password."""
    port: int = Field(default=8642, ge=0, le=65535)
    """The port of the page, the API, `/metrics` and `/healthz`."""
    password: SecretStr | None = None
    """At least 8 characters. People sign in with it, and programs send it as a bearer token."""
    public_url: str | None = None
    """The page's address as people reach it, for links and behind a proxy."""
    notify: NotifySettings = NotifySettings()
    """Messages about finished slides."""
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


def load_settings(file: Path | None = None, **flags: Any) -> Settings:
    """Flags that are None are not set."""
    try:
        from_file = tomllib.loads(Path(file).read_text("utf-8-sig")) if file else {}
    except (OSError, ValueError) as error:
        raise UsageError(f"The settings file {file} cannot be read: {error}") from error
    given = {name: value for name, value in flags.items() if value is not None}
    overrides = merged(_from_environment(), given)
    values = merged(from_file, overrides)
    # What is in the file yields to variables and flags, an inbox's own table included.
    if isinstance(inboxes := values.get("inbox"), dict):
        general = {key: overrides[key] for key in ("mpp", "stage") if key in overrides}
        values = merged(merged(values, {"inbox": dict.fromkeys(inboxes, general)}), overrides)
    return validated(Settings, values)


_TableType = TypeVar("_TableType", bound=Table)


def validated(table: type[_TableType], values: Mapping[str, Any], prefix: str = "") -> _TableType:
    try:
        return table.model_validate(values)
    except ValidationError as error:
        problems = []
        for problem in error.errors():
            *parents, name = [*filter(None, [prefix]), *map(str, problem["loc"])] or ["settings"]
            place = "".join(f"{parent}." for parent in parents)
            if name == "stages" and isinstance(problem["input"], dict):
                meant = next(iter(problem["input"]), "NAME")
                problems.append(f"`stages` is a list. A stage's own table is [stage.{meant}].")
            elif problem["type"] != "extra_forbidden":
                cause = problem["msg"].removeprefix("Value error, ").rstrip(".")
                problems.append(f"Setting {place}{name}: {cause}.")
            elif not parents and isinstance(problem["input"], dict) and _no_near_table(name):
                problems.append(f"There is no table [{name}]. A stage's is [stage.{name}].")
            else:
                owner = _NESTED.get(parents[0] if parents else "", table)
                owner = IdentitySettings if parents[-1:] == ["identity"] else owner
                problems.append(unknown_name("setting", name, owner.model_fields, place))
        raise UsageError(" ".join(problems)) from None


_NESTED: dict[str, type[Table]] = {
    "deliver": DeliverSettings,
    "identity": IdentitySettings,
    "inbox": InboxSettings,
    "notify": NotifySettings,
}


def unknown_name(kind: str, name: str, known: Iterable[str], place: str = "") -> str:
    known = sorted(known)
    if close := difflib.get_close_matches(name.lower(), known, 1):
        return f"There is no {kind} called {place}{name}. Did you mean {place}{close[0]}?"
    return f"There is no {kind} called {place}{name}. There are: {', '.join(known) or 'none'}."


def _no_near_table(name: str) -> bool:
    return not difflib.get_close_matches(name.lower(), ["stage", *_NESTED], cutoff=0.8)


def _from_environment() -> dict[str, Any]:
    names = {
        variable.upper().removeprefix(_PREFIX).partition("__")[0].lower()
        for variable in os.environ
        if variable.upper().startswith(_PREFIX)
    }
    if not names:
        return {}
    for name in names - set(Settings.model_fields):
        # Other programs' variables may share the prefix, so only a near miss is an error.
        if close := difflib.get_close_matches(name, Settings.model_fields, 1, cutoff=0.75):
            raise UsageError(
                f"There is no setting {_PREFIX}{name.upper()}. "
                f"Did you mean {_PREFIX}{close[0].upper()}?"
            )
    from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsError  # slow to import

    fields = type("Environment", (BaseSettings, Settings), {})
    try:
        return EnvSettingsSource(
            fields, env_prefix=_PREFIX, env_nested_delimiter="__", env_ignore_empty=True
        )()
    except SettingsError as error:
        raise UsageError(f"A {_PREFIX}* variable is not valid JSON: {error}.") from error


def merged(base: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    both = dict(base)
    for key, value in over.items():
        nested = isinstance(value, dict) and isinstance(base.get(key), dict)
        both[key] = merged(base[key], value) if nested else value
    return both
