"""Each slide's report, with what people made of it."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

from sqlalchemy import select
from sqlalchemy.orm import Session

from stainqc.pipeline.decided import DecidedReport, DecisionRecord

from .models import RELEASED, Decision, Slide
from .queries import all_slides, present_report
from .selection import Selection

_AT_ONCE = 200


def decided_reports(session: Session, chosen: Selection) -> Iterator[tuple[Slide, DecidedReport]]:
    """In order of arrival, a few hundred in memory at a time."""
    rows = all_slides(session, chosen)
    while some := list(islice(rows, _AT_ONCE)):
        own = select(Decision).where(Decision.slide_id.in_([slide.id for slide, _ in some]))
        decisions = defaultdict(list)
        for made in session.scalars(own.order_by(Decision.id)):
            decisions[made.slide_id].append(DecisionRecord.model_validate(made))
        for slide, result in some:
            report = DecidedReport.model_construct(
                **vars(present_report(slide, result)),
                decision=slide.decision if slide.finished_at else None,
                rescanned_as=slide.rescanned_as,
                decisions=decisions[slide.id],
            )
            report.released = slide.gate == RELEASED
            yield slide, report
