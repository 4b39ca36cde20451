"""The messages that wait to be sent."""

import hashlib

from pydantic import SecretStr
from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from stainqc.pipeline.stage import Verdict
from stainqc.settings import NotifySettings

from .models import Notification, Result, Slide
from .results import current_result


def standing_of(slide: Slide) -> str | None:
    """What a message about the slide would say now. None once a person has settled it."""
    if slide.rescanned_as or (slide.decision == "accept" and slide.verdict != Verdict.PASS):
        return None
    return Verdict.RESCAN if slide.decision == "rescan" else slide.verdict or slide.state


def replace_messages(session: Session, slide: Slide, notify: NotifySettings) -> None:
    """Queues the slide's present standing, in place of anything about it that was never sent."""
    results = select(Result.id).filter_by(slide_id=slide.id)
    unsent = delete(Notification).where(Notification.result_id.in_(results))
    session.execute(unsent.execution_options(synchronize_session=False))
    if (standing := standing_of(slide)) in notify.on and notify.urls:
        result = current_result(session, slide)
        assert result
        session.add_all(
            Notification(result_id=result.id, target=target_of(url), standing=standing)
            for url in notify.urls
        )


def count_pending(session: Session, notify: NotifySettings | None = None) -> int:
    """Given the settings, a message for a URL that has left them is not counted."""
    query = select(func.count(Notification.id))
    if notify:
        query = query.where(Notification.target.in_([target_of(url) for url in notify.urls]))
    return session.scalar(query) or 0


def target_of(url: SecretStr) -> str:
    return hashlib.sha256(url.get_secret_value().encode()).hexdigest()[:16]
