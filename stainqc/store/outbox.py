"""The messages that wait to be sent, and the hooks that wait to be called."""

import hashlib
import os
from collections.abc import Collection
from typing import Any

from pydantic import SecretStr
from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from stainqc.pipeline.findings import Verdict
from stainqc.pipeline.report import printable
from stainqc.settings import NotifySettings

from .models import Delivery, Notification, Result, Slide
from .results import current_result

RECALL = "recall"
HOOK_TOPICS = ("finished", "corrected", "decided", "released")
"""Each is the end of a hook's name."""


def standing_of(slide: Slide) -> str | None:
    """What a message about the slide would say now. None once a person has settled it."""
    if slide.rescanned_as or (slide.decision == "accept" and slide.verdict != Verdict.PASS):
        return None
    return Verdict.RESCAN if slide.decision == "rescan" else slide.verdict or slide.state


def replace_messages(session: Session, slide: Slide, notify: NotifySettings) -> None:
    """Queues the slide's present standing, in place of anything about it that was never sent."""
    results = select(Result.id).filter_by(slide_id=slide.id)
    unsent = delete(Notification).filter_by(topic=None).where(Notification.result_id.in_(results))
    session.execute(unsent.execution_options(synchronize_session=False))
    if (standing := standing_of(slide)) in notify.on and notify.urls:
        result = current_result(session, slide)
        assert result
        session.add_all(
            Notification(result_id=result.id, target=target_of(url), standing=standing)
            for url in notify.urls
        )


def replace_recall(session: Session, delivery: Delivery, notify: NotifySettings) -> None:
    """Queues the news that a delivery is recalled, or no longer is, whatever `notify.on` says."""
    about = {"result_id": delivery.result_id, "topic": RECALL}
    for unsent in session.scalars(select(Notification).filter_by(**about)):
        if unsent.details and unsent.details["destination"] == delivery.destination:
            session.delete(unsent)
    name = printable(os.fsdecode(delivery.name or b""))
    details = {"destination": delivery.destination, "cause": delivery.cause, "name": name}
    session.add_all(
        Notification(**about, target=target_of(url), standing=delivery.state, details=details)
        for url in notify.urls
    )


def queue_call(
    session: Session, slide: Slide, target: str, topic: str, arguments: dict[str, Any]
) -> None:
    if result := current_result(session, slide):
        details = arguments or None
        session.add(Notification(result_id=result.id, target=target, topic=topic, details=details))


def count_pending(session: Session, targets: Collection[str] | None = None) -> int:
    """Given the targets, what waits for a URL or a plugin that has since gone is not counted."""
    query = select(func.count(Notification.id))
    if targets is not None:
        query = query.where(Notification.target.in_(targets))
    return session.scalar(query) or 0


def count_unsent(session: Session, notify: NotifySettings) -> int:
    """For one who has no senders, and may not have been given the settings."""
    if not notify.urls:
        return count_pending(session)
    hooks = select(Notification.target).where(Notification.topic.in_(HOOK_TOPICS)).distinct()
    return count_pending(session, [*session.scalars(hooks), *map(target_of, notify.urls)])


def target_of(url: SecretStr) -> str:
    return hashlib.sha256(url.get_secret_value().encode()).hexdigest()[:16]
