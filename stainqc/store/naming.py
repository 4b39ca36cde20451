"""Names for sources and for slides' folders. Each is given once, and only a newcomer yields."""

import itertools
import os
import unicodedata
from collections.abc import Collection, Mapping
from pathlib import Path

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from stainqc.pipeline.report import printable

from .folder import ResultsFolder, is_replaceable
from .models import Slide, Source
from .results import path_of

# File systems allow 255 bytes, and a suffix may follow.
_MAX_NAME_BYTES = 240


def source_for(session: Session, root: Path, name: str | None = None, *, prefixed: bool) -> Source:
    """A source that the settings name keeps its slides when its folder is mounted elsewhere."""
    namesake = session.scalar(select(Source).filter_by(name=name)) if name else None
    source = session.scalar(
        select(Source).filter_by(root=os.fsencode(root)).order_by(Source.named.desc())
    )
    if namesake and namesake.named:
        source = namesake
    elif namesake and namesake is not source:  # an unrelated folder that happens to be called so
        namesake.name = _free_name(session, namesake.name)
        session.flush()
    if source is None:
        source = Source(
            name=name or _free_name(session, printable(root.name).lstrip(".") or "root")
        )
        session.add(source)
    if name:
        source.name, source.named = name, True
    if source.root != os.fsencode(root):
        source.place = None
    source.root, source.prefixed = os.fsencode(root), prefixed
    session.flush()
    return source


def source_names(session: Session) -> dict[int, str]:
    return {source.id: source.name for source in session.scalars(select(Source).order_by("name"))}


def inbox_of(slide: Slide, names: Mapping[Path, str]) -> str | None:
    """The inbox whose settings apply, also when `run` was given a folder above or below it."""
    above = (names[folder] for folder in path_of(slide).parents if folder in names)
    return slide.source.inbox or next(above, None)


def drop_unused_sources(session: Session, keep: Collection[int] = ()) -> None:
    """A folder that was given to `run` may be named after the patient who was just forgotten."""
    unused = ~select(Slide.id).where(Slide.source_id == Source.id).exists()
    session.execute(delete(Source).where(unused, ~Source.named, Source.id.not_in(keep)))


def _free_name(session: Session, wanted: str) -> str:
    taken = set(
        session.scalars(
            select(Source.name).where(Source.name.startswith(wanted[:40], autoescape=True))
        )
    )
    names = (_numbered(wanted, number) for number in itertools.count(1))
    return next(name for name in names if name not in taken)


def assign_folder(session: Session, slide: Slide, results: ResultsFolder) -> str:
    if slide.folder:
        return slide.folder
    *parents, name = [slide.source.name] * slide.source.prefixed + slide.name.split("/")
    folder = ""
    for depth, part in enumerate([*parents, name]):
        for number in itertools.count(1):
            candidate = f"{folder}/{_numbered(part, number)}".lstrip("/")
            path = results.of(candidate)
            if depth < len(parents):
                free = os.path.isdir(path) or not os.path.lexists(path)
            else:
                free = is_replaceable(path) and not _holds_another(session, candidate)
            if free and not session.scalar(select(Slide.id).filter_by(folder_key=_key(candidate))):
                break
        folder = candidate
    slide.folder, slide.folder_key = folder, _key(folder)
    return folder


def _holds_another(session: Session, folder: str) -> bool:
    key = _key(folder)
    inside = Slide.folder_key.between(key + _key("/"), key + _key("/") + "g")
    return session.scalar(select(Slide.id).where(inside).limit(1)) is not None


def _key(folder: str) -> str:
    # Hexadecimal sorts alike under every collation, so a range finds what is inside a folder.
    return unicodedata.normalize("NFC", folder).casefold().encode().hex()


def _numbered(name: str, number: int) -> str:
    if number == 1 and len(name.encode()) <= 255:
        return name
    return f"{name.encode()[:_MAX_NAME_BYTES].decode(errors='ignore')}~{number}"
