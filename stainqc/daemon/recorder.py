"""What a job's outcome means: publish it, wait, try again, or give up."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy.orm import Session

from stainqc.errors import sentence
from stainqc.ingest.inbox import Inbox
from stainqc.ingest.signature import without_edits
from stainqc.machine_faults import machine_fault
from stainqc.pipeline.identity import identify
from stainqc.pipeline.report import Job, Report, State
from stainqc.pipeline.same_section import show_same_section
from stainqc.pipeline.verdict import with_failed_verification, with_verification_of
from stainqc.settings import Settings
from stainqc.store import arrivals, queue
from stainqc.store.folder import ResultsFolder, sync_tree
from stainqc.store.identities import record_and_link
from stainqc.store.models import Result, Slide, now
from stainqc.store.results import amend, current_result, is_new_scan, path_of, report_of

from .carry_over import carried_over, keep_earlier_picture
from .intake import SOURCE_GONE
from .publisher import Publisher
from .workers.order import FAULTS, Order, Outcome

_RETRY_PAUSE = timedelta(seconds=1)
_MACHINE_PAUSE = timedelta(seconds=3)
_DISK_FULL_PAUSE = timedelta(seconds=30)
_PATIENCE_IN_SETTLES = 10
# Past this many in a row, it is the slide that makes the kernel kill its worker for memory.
_FREE_KILLS = 6


@dataclass(frozen=True)
class Recorder:
    publisher: Publisher
    settings: Settings
    inboxes: Mapping[int, Inbox]
    """By source. A slide from any other source has no one to say when its files change."""
    can_wait: bool
    """False in a `run`, which leaves a slide that the machine holds up to the next one."""

    @property
    def results(self) -> ResultsFolder:
        return self.publisher.results

    @property
    def patience(self) -> timedelta:
        """How long a quiet but incomplete slide waits."""
        seconds = self.settings.patience_seconds
        usual = _PATIENCE_IN_SETTLES * self.settings.settle_seconds
        return timedelta(seconds=usual if seconds is None else seconds)

    @property
    def longest_pause(self) -> timedelta:
        """No job is ever put off for longer."""
        return max(self.patience, self._settling_pause, _DISK_FULL_PAUSE)

    def record(
        self, session: Session, slide: Slide, order: Order, outcome: Outcome
    ) -> Report | None:
        """Returns the report if a new one was published."""
        inbox = self.inboxes.get(slide.source_id)
        was_held_up, slide.obstacle = bool(slide.obstacle), None
        match outcome.ending:
            case "ok" if order.job == Job.JUDGE:
                return self._judged(session, slide, order, outcome)
            case "ok":
                return self._followed_up(session, slide, order, outcome)
            case "interrupted":
                queue.put_back(slide, order.job, now() + _RETRY_PAUSE)
            case "unavailable" | "disk_full":
                self._hold_up(slide, order, outcome, again=was_held_up)
            case "killed" if (kills := _kills_in_a_row(session, slide, order)) < _FREE_KILLS:
                queue.put_back(slide, order.job, now() + _RETRY_PAUSE)
                slide.obstacle = outcome.cause if kills else None
            case ending if ending in FAULTS and inbox and not inbox.answers:
                queue.put_back(slide, order.job, now() + _MACHINE_PAUSE)
            case "replaced":
                arrivals.disown_result(session, slide)
            case "stale" if queue.last_outcomes(session, slide, Job.RENDER) == ["stale"]:
                return self.give_up_render(session, slide, f"{outcome.cause} Restart stainqc.")
            case "stale":
                arrivals.enqueue(slide)
            case "gone" if path_of(slide) != order.path:
                queue.put_back(slide, order.job, now())
            case "gone" | "changed" if order.job != Job.JUDGE:
                return self._lost_source(session, slide, order)
            case "gone" | "changed" if inbox:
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
        report.corrected = report.corrected.moved_to("failed", cause)
        amend(self.results, slide, result, report)
        return report

    @property
    def _settling_pause(self) -> timedelta:
        return timedelta(seconds=self.settings.settle_seconds) + _MACHINE_PAUSE

    def _judged(
        self, session: Session, slide: Slide, order: Order, outcome: Outcome
    ) -> Report | None:
        report = outcome.report
        assert report and outcome.made
        if report.state == State.DAMAGED and slide.source_id in self.inboxes and slide.quiet_at:
            slide.quiet_at = min(slide.quiet_at, now())  # the clock may have been set back
            if (last_look := slide.quiet_at + self.patience) > now():
                # It may be a copy that has stalled.
                slide.state, slide.due_at = State.WAITING, last_look
                slide.reason = report.reasons[0]
                return None
        earlier = current_result(session, slide)
        # A retry states no signature, and so keeps nothing.
        if earlier and order.signature and earlier.signature == order.signature and report.verdict:
            touched = without_edits(slide.checked_stamp) != without_edits(order.stamp)
            report = carried_over(
                report, outcome.made, report_of(earlier), order.judged, touched=touched
            )
        if earlier:
            is_new = is_new_scan(
                earlier, Result(signature=outcome.signature, content=outcome.content)
            )
            keep_earlier_picture(outcome.made, order.judged, is_rescan=is_new)
        self.results.publish(outcome.made, slide.folder)
        slide.signature, slide.checked_stamp = outcome.signature, order.stamp
        record_and_link(session, slide, report, outcome.content, self._look_alike)
        self.publisher.announce(session, slide)
        return report

    def _followed_up(
        self, session: Session, slide: Slide, order: Order, outcome: Outcome
    ) -> Report:
        """Takes from the worker's report only what its job was about."""
        assert outcome.report
        report = with_verification_of(_current_report(session, slide), outcome.report)
        if outcome.made:
            self.results.amend(outcome.made, slide.folder)
            report.corrected = outcome.report.corrected
        if order.verifies:
            slide.checked_stamp = order.stamp
        self.publisher.revise(session, slide, report, by="verification")
        if outcome.made and report.corrected.state == "written":
            self.publisher.call_hooks(session, slide, "corrected")
        return report

    def _hold_up(self, slide: Slide, order: Order, outcome: Outcome, *, again: bool) -> None:
        slow = outcome.ending == "disk_full" and self.can_wait
        due_at = now() + (_DISK_FULL_PAUSE if slow else _MACHINE_PAUSE)
        queue.put_back(slide, order.job, due_at if self.can_wait or not again else None)
        arrivals.hold_up(slide, str(outcome.cause))

    def _lost_source(self, session: Session, slide: Slide, order: Order) -> Report | None:
        self._look_again(slide)
        missed = queue.last_outcomes(session, slide, order.job) in (["gone"], ["changed"])
        if slide.source_id in self.inboxes and not missed:
            # Meanwhile the inbox finds its new name, its new scan, or its own mount lost.
            queue.put_back(slide, order.job, now() + self._settling_pause)
            return None
        report = _current_report(session, slide)
        if report.corrected.state == "pending":
            report.corrected = report.corrected.moved_to("failed", SOURCE_GONE)
        if report.verification.state == "pending":
            report = with_failed_verification(report, SOURCE_GONE)
        self.publisher.revise(session, slide, report, by="verification")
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
        cause = f"{sentence(str(outcome.cause))} It was tried {tries}; `stainqc retry` tries again."
        if order.job == Job.RENDER:
            return self.give_up_render(session, slide, f"The slide could not be corrected. {cause}")
        if order.job == Job.VERIFY:
            cause = f"The slide could not be verified. {cause}"
            report = with_failed_verification(_current_report(session, slide), cause)
            slide.checked_stamp = order.stamp
            self.publisher.revise(session, slide, report, by="verification")
            return report
        reason = f"The slide could not be judged. {cause}"
        return self._unjudged(session, slide, order, reason)

    def _unjudged(self, session: Session, slide: Slide, order: Order, reason: str) -> Report:
        report = Report.unjudged(order.path, State.FAILED, reason)
        report.slide.id, report.slide.source = slide.id, order.source
        report.slide.folder = order.folder
        report.identity = identify(order.path, order.settings.identity, order.stated, opens=False)
        try:
            (made := order.work / "failed").mkdir(exist_ok=True)
            report.save(made)
            sync_tree(made)
            self.results.publish(made, slide.folder)
        except OSError as error:
            if machine_fault(error):
                raise
            # Something is in the way of the slide's folder, and the database still says so.
        record_and_link(session, slide, report, None, self._look_alike)
        self.publisher.announce(session, slide)
        return report

    def _look_alike(self, one: Slide, other: Slide) -> bool | None:
        return show_same_section(self.results.of(one.folder), self.results.of(other.folder))

    def _look_again(self, slide: Slide) -> None:
        slide.stamp = None
        if inbox := self.inboxes.get(slide.source_id):
            inbox.doubt(os.fsdecode(slide.path))


def _current_report(session: Session, slide: Slide) -> Report:
    result = current_result(session, slide)
    assert result
    return report_of(result)


def _kills_in_a_row(session: Session, slide: Slide, order: Order) -> int:
    outcomes = queue.last_outcomes(session, slide, order.job, _FREE_KILLS)
    return next((at for at, outcome in enumerate(outcomes) if outcome != "killed"), len(outcomes))
