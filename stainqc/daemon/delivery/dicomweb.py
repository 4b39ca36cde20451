"""A DICOMweb server as a destination. It is asked what it has, and sent the rest by STOW-RS.

dicomweb-client holds a whole instance in memory several times over, and one can be gigabytes.
"""

import uuid
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path, PurePath
from typing import Any

import requests
from pydicom import dcmread
from pydicom.config import disable_value_validation

from stainqc.errors import StainQCError
from stainqc.settings import DeliverSettings
from stainqc.store.delivery_queue import Holder
from stainqc.store.folder import sync

from .payload import BODY, Payload
from .target import Address

_CONNECT_SECONDS, _SEARCH_SECONDS = 10, 30
# A server may answer only once it has filed the whole slide.
_STORE_SECONDS = 600
_CHUNK_BYTES = 2**20
_UIDS = ["SeriesInstanceUID", "SOPInstanceUID"]
_INSTANCE_UID, _FAILED_SEQUENCE, _FAILURE_REASON = "00080018", "00081198", "00081197"
_STORED_SEQUENCE = "00081199"
# How a server that only stores answers a search.
_NO_SEARCH = (400, 403, 404, 405, 501)
_NO_SERVICE = (401, 403, 404, 405, 501)
# Answers to an upload of which nothing was stored. After a gateway's 502 or 504, nobody knows.
_NOTHING_STORED = (*range(400, 500), 503)
_UNSENT = "unsent"
"""A file beside a staged copy, for as long as none of it can have arrived."""


@dataclass(frozen=True)
class _Instance:
    path: Path
    series_uid: str
    uid: str


class DicomWeb:
    mount_point: str | None = None

    def __init__(self, settings: DeliverSettings, staging_root: Path) -> None:
        self.staging_root, self._settings = staging_root, settings
        self._only_stores = False

    def check(self) -> None:
        if self._search(f"2.25.{uuid.uuid4().int}") is None and not self._only_stores:
            # Or the address is wrong. An empty upload tells, and is refused for other reasons.
            if (answer := self._store([])).status_code in _NO_SERVICE:
                raise self._refusal(answer)
            self._only_stores = True

    def address(self, payload: Payload, holder_of: Callable[[PurePath], Holder]) -> Address:
        return Address({})

    def seal(self, staging: Path, address: Address) -> str:
        (staging / _UNSENT).touch()
        return _instances(staging)[0].series_uid

    def is_sealed(self, staging: Path) -> bool:
        return (staging / BODY).exists()

    def has_begun(self, staging: Path) -> bool:
        if (staging / _UNSENT).exists():
            return False
        instances = _instances(staging)
        return self._missing(instances) != instances

    def hand_over(self, staging: Path) -> None:
        missing = self._missing(instances := _instances(staging))
        if missing == []:
            return
        files = [instance.path for instance in missing or instances]
        if was_unsent := (staging / _UNSENT).exists():
            (staging / _UNSENT).unlink()
            sync(staging)
        answer = self._store(files)
        if was_unsent and answer.status_code in _NOTHING_STORED:
            (staging / _UNSENT).touch()
        said = _json_of(answer)
        failed, stored = _values(said, _FAILED_SEQUENCE), _values(said, _STORED_SEQUENCE)
        # 202 means that there were warnings, or that only some instances were stored.
        has_only_warnings = answer.status_code == 202 and len(stored) == len(files)
        if failed or not (answer.status_code == 200 or has_only_warnings):
            codes = {code for each in failed for code in _values(each, _FAILURE_REASON)}
            raise self._refusal(answer, "".join(f" (DICOM status {code})" for code in codes))

    def _missing(self, instances: list[_Instance]) -> list[_Instance] | None:
        """None if the server cannot be searched. Sent again, an instance keeps its UID."""
        if (found := self._search(instances[0].series_uid)) is None:
            return None
        return [instance for instance in instances if instance.uid not in found]

    def _store(self, files: Sequence[Path]) -> requests.Response:
        body = _Multipart(files)
        kind = f'multipart/related; type="application/dicom"; boundary={body.boundary}'
        return self._ask("POST", "studies", _STORE_SECONDS, {"Content-Type": kind}, data=body)

    def _search(self, series_uid: str) -> set[str] | None:
        """The UIDs of the series' instances, or None if the server cannot be searched."""
        search = {"SeriesInstanceUID": series_uid}
        answer = self._ask("GET", "instances", _SEARCH_SECONDS, {}, params=search)
        if answer.status_code in _NO_SEARCH:
            return None
        if not answer.ok:
            raise self._refusal(answer)
        # Another service that says yes to anything would also seem to take the slides.
        if not isinstance(found := _json_of(answer) if answer.content else [], list):
            raise StainQCError(f"{self._settings.place} answers, but it is not DICOMweb.")
        return {uid for each in found for uid in _values(each, _INSTANCE_UID)}

    def _ask(
        self, method: str, path: str, seconds: float, headers: dict[str, str], **options: Any
    ) -> requests.Response:
        headers = headers | {"Accept": "application/dicom+json"}
        if token := self._settings.token:
            headers["Authorization"] = f"Bearer {token.get_secret_value()}"
        try:
            answer = requests.request(
                method,
                f"{self._settings.url}/{path}",
                headers=headers,
                timeout=(_CONNECT_SECONDS, seconds),
                allow_redirects=False,  # slides go nowhere but where the settings say
                **options,
            )
        except requests.RequestException as error:
            cause = _root_cause(error)
            raise StainQCError(f"{self._settings.place} cannot be reached: {cause}.") from None
        if answer.is_redirect:
            raise self._refusal(answer)
        # A proxy's sign-in page says 200 to anything.
        if answer.ok and answer.content and "html" in answer.headers.get("Content-Type", ""):
            raise StainQCError(f"{self._settings.place} answers with a web page, not DICOMweb.")
        return answer

    def _refusal(self, answer: requests.Response, detail: str = "") -> StainQCError:
        """The answer's own words could quote a patient's name."""
        code = answer.status_code
        phrase = next((known.phrase for known in HTTPStatus if known == code), "")
        if code in (401, 403):
            detail += ". Check the user and password in `to`, or the `token`"
        elif code in (404, 405) or answer.is_redirect:
            detail += ". `to` must be the root of DICOMweb, under which `studies` lies"
        elif code == 202:
            phrase = "and stored only a part"
        return StainQCError(f"{self._settings.place} answered {code} {phrase}{detail}.")


class _Multipart:
    """A body that is streamed, yet has a length: some servers take no chunks."""

    def __init__(self, files: Sequence[Path]) -> None:
        self.boundary, self._files = uuid.uuid4().hex, files

    def __len__(self) -> int:
        sizes = (len(self._head(file)) + file.stat().st_size + 2 for file in self._files)
        return sum(sizes) + len(self._end)

    def __iter__(self) -> Iterator[bytes]:
        for file in self._files:
            yield self._head(file)
            with file.open("rb") as opened:
                while chunk := opened.read(_CHUNK_BYTES):
                    yield chunk
            yield b"\r\n"
        yield self._end

    def _head(self, file: Path) -> bytes:
        fields = f"Content-Type: application/dicom\r\nContent-Length: {file.stat().st_size}"
        return f"--{self.boundary}\r\n{fields}\r\n\r\n".encode()

    @property
    def _end(self) -> bytes:
        return f"--{self.boundary}--\r\n".encode()


def _instances(staging: Path) -> list[_Instance]:
    """The largest first, so that a series that is cut short never looks like a whole one."""
    body, found = staging / BODY, []
    files = list(body.iterdir()) if body.is_dir() else [body]
    with disable_value_validation():  # its warnings would print the header's values
        for file in sorted(files, key=lambda file: -file.stat().st_size):
            header = dcmread(file, stop_before_pixels=True, specific_tags=_UIDS)
            found.append(_Instance(file, *(str(header.get(keyword)) for keyword in _UIDS)))
    return found


def _json_of(answer: requests.Response) -> Any:
    try:
        return answer.json()
    except ValueError:
        return None


def _values(dataset: Any, tag: str) -> list[Any]:
    return dataset.get(tag, {}).get("Value", []) if isinstance(dataset, dict) else []


def _root_cause(error: BaseException) -> str:
    """The libraries' messages around it quote the URL."""
    while inner := error.__cause__ or error.__context__:
        error = inner
    if isinstance(error, TimeoutError):
        return "it did not answer in time"
    return getattr(error, "strerror", None) or type(error).__name__
