"""Changes a slide's result, and tells of each change in the same way whatever made it."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import structlog
from sqlalchemy import event
from sqlalchemy.orm import Session

from stainqc.pipeline.overview import redraw_findings
from stainqc.pipeline.plugins import load_plugins
from stainqc.pipeline.report import Report
from stainqc.settings import NotifySettings, Settings
from stainqc.store.database import Database
from stainqc.store.folder import ResultsFolder
from stainqc.store.models import Slide
from stainqc.store.outbox import replace_messages
from stainqc.store.results import amend_result, current_result, record_result, report_of

from .hooks import PATIENCE_SECONDS, FinishedHook
from .notifications import Courier

log = structlog.get_logger()


@dataclass(frozen=True)
class Publisher:
    results: ResultsFolder
    notify: NotifySettings = NotifySettings()  # noqa: RUF009 (it is frozen)
    hooks: Sequence[FinishedHook] = ()
    couriers: Sequence[Courier] = ()

    def announce(self, session: Session, slide: Slide, report: Report) -> None:
        """Messages are queued with the transaction, and hooks are called once it has held."""
        replace_messages(session, slide, self.notify)
        folder = self.results.of(slide.folder)
        for hook in self.hooks:
            event.listen(session, "after_commit", lambda _, own=hook: own.tell(report, folder))

    def revise(self, session: Session, slide: Slide, report: Report, by: str) -> None:
        """Replaces the report on the same measurements. Other flags make it a new result."""
        result = current_result(session, slide)
        assert result
        earlier, decision = report_of(result), slide.decision
        if report.flags == earlier.flags:
            if report != earlier:
                self.results.rewrite(slide.folder, report)
            amend_result(slide, result, report)
            return
        self.results.rewrite(
            slide.folder, report, overview_of(self.results.of(slide.folder), report)
        )
        record_result(session, slide, report, result.content)
        if (report.verdict, slide.decision) != (earlier.verdict, decision):
            self.announce(session, slide, report)
            about = log.bind(slide=slide.name, slide_id=slide.id, source=slide.source.name, by=by)
            news = {"was": earlier.verdict, "verdict": report.verdict, "reasons": report.reasons}
            event.listen(session, "after_commit", lambda _: about.info("judged again", **news))


def overview_of(folder: Path, report: Report) -> bytes | None:
    """None if a picture that it is drawn from is deleted or broken. The verdict needs none."""
    try:
        return redraw_findings(folder, report)
    except (OSError, RuntimeError, ValueError):
        return None


@contextmanager
def publishing(
    results: ResultsFolder, database: Database, settings: Settings, *, serves_page: bool
) -> Iterator[Publisher]:
    """For whoever holds the lock. A daemon leaves unsent messages to its next start."""
    page_url = settings.link_url(serves_page=serves_page)
    couriers = [
        Courier(url, number, database, settings.notify, page_url)
        for number, url in enumerate(settings.notify.urls, 1)
    ]
    finished = load_plugins(settings.plugins).manager.hook.stainqc_slide_finished
    patience = min(settings.deadline_seconds, PATIENCE_SECONDS)
    hooks = [FinishedHook(hook, patience) for hook in finished.get_hookimpls()]
    publisher = Publisher(results, settings.notify, hooks, couriers)
    with ExitStack() as stack:
        for hook in hooks:
            hook.start()
            stack.callback(hook.stop)
        for courier in couriers:
            courier.start()
            stack.callback(courier.stop, hurry=serves_page)
        yield publisher
