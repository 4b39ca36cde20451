"""The judged slides whose tiles someone asks for."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from sqlalchemy import select
from sqlalchemy.orm import Session

from stainqc.errors import UsageError, unknown_name
from stainqc.ingest.signature import signature_if_there
from stainqc.pipeline.findings import Verdict
from stainqc.pipeline.report import Report, State

from .folder import ResultsFolder
from .models import Slide
from .queries import Filter, all_slides, find_slide, present_report
from .results import current_result, path_of


@dataclass(frozen=True)
class JudgedSlide:
    report: Report
    folder: Path
    path: Path
    signature: str | None
    stem: str
    """A name for its files that no other slide in the results has."""

    def check_file(self) -> None:
        """Raises UsageError unless the file that was judged is still in its place."""
        if (signature := signature_if_there(self.path)) is None:
            raise UsageError(f"The slide is no longer at {self.path}.")
        if signature != self.signature:
            raise UsageError(f"{self.path} is not the file that was judged. Run it again first.")


def judged_slides(
    session: Session, out: Path, names: Sequence[str] = (), verdicts: Sequence[str] = ()
) -> Iterator[JudgedSlide]:
    """The named slides, or else all but those with a newer scan or a fault in their file."""
    wanted = {word.strip().lower() for words in verdicts for word in words.split(",")}
    if unknown := wanted - set(Verdict):
        raise UsageError(unknown_name("verdict", min(unknown), Verdict))
    named = list(dict.fromkeys(find_slide(session, name, out) for name in names))
    for slide in named:
        if slide.verdict is None:
            raise UsageError(f"{slide.name} has no verdict: it is {slide.state}.")
    found = [(slide, current_result(session, slide)) for slide in named] or (
        (slide, result)
        for slide, result in all_slides(session, Filter(standing=State.DONE))
        if not slide.rescanned_as and slide.verification != "faulty"
    )
    firsts, results = _first_by_stem(session), ResultsFolder(out)
    for slide, result in found:
        if slide.verdict in (wanted or set(Verdict)):
            stem = _stem(slide.name)
            own = stem if firsts.get(stem.casefold()) == slide.id else f"{stem}~{slide.id}"
            report = present_report(slide, result)
            yield JudgedSlide(
                report, results.of(slide.folder), path_of(slide), slide.signature, own
            )


def _stem(name: str) -> str:
    return PurePosixPath(name).stem.lstrip(".") or "slide"


def _first_by_stem(session: Session) -> dict[str, int]:
    """Of all slides, so that a slide's files have one name whichever others are asked for."""
    slides = session.execute(select(Slide.name, Slide.id).order_by(Slide.id.desc()))
    return {_stem(name).casefold(): number for name, number in slides}
