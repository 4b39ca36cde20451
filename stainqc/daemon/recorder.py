"""What a job's outcome means: publish it, try again, or give up."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy.orm import Session

from stainqc.ingest.inbox import Inbox
from stainqc.pipeline.report import Corrected, Job, Report, State
from stainqc.settings import Settings
from stainqc.store import arrivals, queue
from stainqc.store.folder import ResultsFolder, sync_tree
from stainqc.store.models import Slide, now
from stainqc.store.results import (
    amend,
    amend_result,
    current_result,
    path_of,
    record_result,
    report_of,
)

from .intake import SOURCE_GONE
from .workers.order import Order, Outcome

_RETRY_PAUSE = timedelta(seconds=1)
_DISK_FULL_PAUSE = timedelta(seconds=30)
_PATIENCE_IN_SETTLES = 10


@dataclass(frozen=True)
class Recorder:
    results: ResultsFolder
    settings: Settings
    inboxes: Mapping[int, Inbox]
    """By source. A slide from any other source has no one to say when its files change."""

    def record(
        self, session: Session, slide: Slide, order: Order, outcome: Outcome
    ) -> Report | None:
        """Returns the report if a new one was published."""
        watched = slide.source_id in self.inboxes
        match outcome.ending:
            case "ok" if order.job == Job.JUDGE:
                return self._judged(session, slide, outcome)
            case "ok":
                return self._rendered(session, slide, outcome)
            case "interrupted":
                queue.put_back(slide, order.job, now() + _RETRY_PAUSE)
            case "disk_full" if watched:
                queue.put_back(slide, order.job, now() + _DISK_FULL_PAUSE)
            case "stale" if queue.last_outcome(session, slide, Job.RENDER) == "stale":
                return self.give_up_render(session, slide, f"{outcome.cause} Restart stainqc.")
            case "stale":
                arrivals.enqueue(slide)
            case "gone" if path_of(slide) != order.path:
                queue.put_back(slide, order.job, now())
            case "gone" | "changed" if order.job == Job.RENDER:
                self._look_again(slide)
                return self.give_up_render(session, slide, SOURCE_GONE)
            case "gone" | "changed" if watched:
                arrivals.await_files(slide)
                self._look_again(slide)
            case "gone":
                arrivals.mark_gone(session, slide)
            case _:
                return self._failed(session, slide, order, outcome)
        return None

    def give_up_render(self, session: Session, slide: Slide, cause: str) -> Report:
        result = current_result(session, slide)
        assert result
        report = report_of(result)
        report.corrected = Corrected(state="failed", cause=cause)
        amend(self.results, slide, result, report)
        return report

    def _judged(self, session: Session, slide: Slide, outcome: Outcome) -> Report | None:
        report = outcome.report
        assert report and outcome.made
        if report.state == State.DAMAGED and slide.source_id in self.inboxes and slide.quiet_at:
            patience = self.settings.patience_seconds
            if patience is None:
                patience = _PATIENCE_IN_SETTLES * self.settings.settle_seconds
            if (last_look := slide.quiet_at + timedelta(seconds=patience)) > now():
                # It may be a copy that has stalled.
                slide.state, slide.reason, slide.due_at = (
                    State.WAITING,
                    report.reasons[0],
                    last_look,
                )
                return None
        self.results.publish(outcome.made, slide.folder)
        slide.signature = outcome.signature
        record_result(session, slide, report)
        return report

    def _rendered(self, session: Session, slide: Slide, outcome: Outcome) -> Report:
        report, result = outcome.report, current_result(session, slide)
        assert report and outcome.made and result
        self.results.amend(outcome.made, slide.folder)
        if report.verdict == slide.verdict:
            amend_result(slide, result, report)
        else:
            record_result(session, slide, report)
        return report

    def _failed(
        self, session: Session, slide: Slide, order: Order, outcome: Outcome
    ) -> Report | None:
        slide.failures += 1
        if outcome.ending == "changed":
            slide.signature = None
        if slide.failures < self.settings.attempts:
            queue.put_back(slide, order.job, now() + slide.failures * _RETRY_PAUSE)
            return None
        tries = "once" if slide.failures == 1 else f"{slide.failures} times"
        cause = f"{outcome.cause}. It was tried {tries}; `stainqc retry` tries again."
        if order.job == Job.RENDER:
            return self.give_up_render(session, slide, f"The slide could not be corrected: {cause}")
        report = Report.unjudged(
            order.path, State.FAILED, f"The slide could not be judged: {cause}"
        )
        report.slide.id, report.slide.source = slide.id, order.source
        report.slide.folder = order.folder
        record_result(session, slide, report)
        try:
            (made := order.work / "failed").mkdir(exist_ok=True)
            report.save(made)
            sync_tree(made)
            self.results.publish(made, slide.folder)
        except OSError:
            pass  # the results folder is the fault, and the database still says so
        return report

    def _look_again(self, slide: Slide) -> None:
        slide.stamp = None
        if inbox := self.inboxes.get(slide.source_id):
            inbox.doubt(os.fsdecode(slide.path))
