"""Ties a database that is kept elsewhere to its one results folder."""

import os
import uuid
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from stainqc.errors import UsageError
from stainqc.pipeline.report import printable

from .folder import ResultsFolder
from .models import OwningFolder, Slide

TOKEN_FILE = ".results-id"
_SAMPLED_SLIDES = 20
_ADVICE = "Give each results folder a database of its own."


def refuse_another_folder(session: Session, results: ResultsFolder) -> None:
    """The folder is known by a token in it, so it may move, or be mounted at another path."""
    owner = session.get(OwningFolder, 1)
    if owner is None:
        _refuse_strangers_slides(session, results)
        return
    root, token = Path(os.fsdecode(owner.root)), _token_in(results.root)
    if token != owner.token:
        raise UsageError(
            f"The database belongs to the results that were in {printable(str(root))}, and "
            f"{results.root} does not hold them. {_ADVICE} If these are those results, write "
            f"{owner.token} into {results.root / TOKEN_FILE}."
        )
    if _token_in(root) == token and not root.samefile(results.root):
        raise UsageError(
            f"The database belongs to {printable(str(root))}, of which {results.root} is a copy. "
            f"{_ADVICE} To go on with the copy, delete {TOKEN_FILE} from the other."
        )


def claim(session: Session, results: ResultsFolder) -> None:
    refuse_another_folder(session, results)
    if (token := _token_in(results.root)) is None:
        results.root.mkdir(parents=True, exist_ok=True)
        with (results.root / TOKEN_FILE).open("w") as file:
            file.write(f"{(token := uuid.uuid4().hex)}\n")
            file.flush()
            os.fsync(file.fileno())
    session.merge(OwningFolder(id=1, token=token, root=os.fsencode(results.root)))


def _token_in(root: Path) -> str | None:
    try:
        return (root / TOKEN_FILE).read_text("ascii", "replace").strip() or None
    except (FileNotFoundError, NotADirectoryError):
        return None


def _refuse_strangers_slides(session: Session, results: ResultsFolder) -> None:
    """A database from before tokens belongs to the folder that holds its slides."""
    finished = select(Slide.folder).where(Slide.finished_at.is_not(None), Slide.folder.is_not(None))
    folders = session.scalars(finished.order_by(Slide.id.desc()).limit(_SAMPLED_SLIDES)).all()
    if folders and not any(os.path.isdir(results.of(folder)) for folder in folders):
        raise UsageError(f"The database holds slides that are not in {results.root}. {_ADVICE}")
