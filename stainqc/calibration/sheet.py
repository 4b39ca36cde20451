"""People's rulings from a spreadsheet."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from stainqc.errors import UsageError
from stainqc.sheets import is_missing, read_rows
from stainqc.store.models import Slide, Source, folded

from .examples import Ruling

_HEADINGS = {
    "slide": ("slide", "file", "file name", "slide name", "name", "identifier", "barcode", "path"),
    "path": ("path",),
    "decision": ("decision", "ruling", "qc", "qc result"),
    "cause": ("cause", "fault", "defect", "reason"),
    "note": ("note", "notes", "comment", "comments"),
}
_GOOD = ("accept", "accepted", "pass", "passed", "ok", "good")
_BAD = ("rescan", "re-scan", "reject", "rejected", "fail", "failed", "bad")
_ENDING = "*/"


def read_rulings(session: Session, table: Path) -> dict[int, Ruling]:
    """By slide ID. A row with no decision is passed over."""
    rows = [
        (line, [cells[role] for role in ("path", "slide") if cells.get(role)], ruling)
        for line, cells in read_rows(table, _HEADINGS, required=("slide", "decision"))
        if (ruling := _ruling(cells, f"{table}, line {line}"))
    ]
    if not rows:
        raise UsageError(f"{table} has no row with a decision.")
    known = _slides_called(session, {key for _, names, _ in rows for key in _keys(names)})
    rulings: dict[int, tuple[int, Ruling]] = {}
    for line, names, ruling in rows:
        found = next(filter(None, map(known.get, _keys(names))), set[int]())
        name = names[-1] if names else "(empty)"
        if not found:
            raise UsageError(f"{table}, line {line}: there is no slide {name} in these results.")
        if len(found) > 1:
            raise UsageError(
                f"{table}, line {line}: {len(found)} slides are called {name}. Give its path."
            )
        first, earlier = rulings.setdefault(min(found), (line, ruling))
        if earlier.is_good != ruling.is_good:
            raise UsageError(f"{table}: lines {first} and {line} disagree about {name}.")
    return {slide: ruling for slide, (_, ruling) in rulings.items()}


def _ruling(cells: dict[str, str], place: str) -> Ruling | None:
    if is_missing(word := cells["decision"]):
        return None
    if (plain := folded(word).removesuffix(".")) not in (*_GOOD, *_BAD):
        raise UsageError(f"{place}: {word!r} is no decision. Write accept or rescan.")
    cause, note = (
        "" if is_missing(cells.get(role, "")) else cells[role] for role in ("cause", "note")
    )
    return Ruling(plain in _GOOD, cause, note)


def _keys(names: list[str]) -> Iterator[str]:
    """The surest first. The ends of a path find a slide whose inbox is mounted elsewhere."""
    for name in map(folded, names):
        yield name
        # Our own export guards a name with an apostrophe.
        parts = name.removeprefix("'").replace("\\", "/").split("/")
        yield "/".join(parts)
        yield from (_ENDING + "/".join(parts[start:]) for start in range(1, len(parts)))


def _slides_called(session: Session, keys: Collection[str]) -> dict[str, set[int]]:
    """One pass for all rows. A slide's whole name outranks another's short one or identifier."""
    ranks = [defaultdict[str, set[int]](set) for _ in range(3)]
    roots = {source.id: os.fsdecode(source.root) for source in session.scalars(select(Source))}
    slides = select(Slide.id, Slide.source_id, Slide.name, Slide.identifier)
    for slide, source, name, identifier in session.execute(slides):
        file = name.rpartition("/")[2]
        whole = (f"{roots[source]}/{name}", name, _ENDING + name)
        short = (file.rpartition(".")[0], name.rpartition(".")[0], identifier or "")
        for rank, own in zip(ranks, (whole, (file,), short), strict=True):
            for key in map(folded, own):
                if key and key in keys:
                    rank[key].add(slide)
    return {key: slides for rank in reversed(ranks) for key, slides in rank.items()}
