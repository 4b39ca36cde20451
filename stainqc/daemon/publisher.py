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
from stainqc.store.models import Slide, now
from stainqc.store.outbox import queue_call, replace_messages
from stainqc.store.results import amend_result, current_result, record_result, report_of

from .hooks import PATIENCE_SECONDS, HookCaller, hooks_by_plugin
from .notifications import Notifier
from .outbox_sender import OutboxSender

log = structlog.get_logger()


@dataclass(frozen=True)
class Publisher:
    results: ResultsFolder
    notify: NotifySettings = NotifySettings()  # noqa: RUF009 (it is frozen)
    hooks: Sequence[HookCaller] = ()
    notifiers: Sequence[Notifier] = ()

    @property
    def senders(self) -> list[OutboxSender]:
        return [*self.hooks, *self.notifiers]

    def announce(self, session: Session, slide: Slide) -> None:
        """Messages and calls are queued with the transaction, so they stand or fall with it."""
        replace_messages(session, slide, self.notify)
        self.call_hooks(session, slide, "finished")

    def call_hooks(self, session: Session, slide: Slide, topic: str, **arguments: object) -> None:
        for caller in self.hooks:
            if topic in caller.hooks:
                queue_call(session, slide, caller.target, topic, arguments)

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
        # It is for the gate to say whether the new result is released.
        report, slide.changed_at = report.model_copy(update={"released": False}), now()
        self.results.rewrite(
            slide.folder, report, overview_of(self.results.of(slide.folder), report)
        )
        record_result(session, slide, report, result.content)
        if (report.verdict, slide.decision) != (earlier.verdict, decision):
            self.announce(session, slide)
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
    notifiers = [
        Notifier(url, number, database, settings.notify, page_url)
        for number, url in enumerate(settings.notify.urls, 1)
    ]
    patience = min(settings.deadline_seconds, PATIENCE_SECONDS)
    hooks = [
        HookCaller(plugin, own, database, results, patience)
        for plugin, own in hooks_by_plugin(load_plugins(settings.plugins).manager).items()
    ]
    publisher = Publisher(results, settings.notify, hooks, notifiers)
    with ExitStack() as stack:
        for sender in publisher.senders:
            sender.start()
            stack.callback(sender.stop, hurry=serves_page)
        yield publisher
