"""Slides' identities and scanners, and a row for each scan that they have had."""

from collections.abc import Iterable, Iterator
from datetime import UTC
from itertools import groupby, islice
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

_AT_ONCE = 2000
_CAUSES = {"scan": "file", "tiles": "corrupt tiles", "missing_check": "missing check"}
_CAUSES |= {"damaged": "damaged file", "unsupported": "unsupported file", "failed": "failed job"}


def upgrade() -> None:
    for name in ("identifier", "case", "stain", "scanner"):
        op.add_column("slides", sa.Column(name, sa.String(), nullable=True))
    op.add_column("slides", sa.Column("stated", sa.JSON(), nullable=True))
    op.add_column("slides", sa.Column("scanned_at", sa.DateTime(), nullable=True))
    # No slide is read again for this, so its source and its arrival stand in.
    op.execute(
        "UPDATE slides SET scanned_at = arrived_at, "
        "scanner = (SELECT name FROM sources WHERE sources.id = slides.source_id) "
        "WHERE id IN (SELECT slide_id FROM results)"
    )
    for columns in ("identifier", "case", "source_id scanned_at", "scanner scanned_at"):
        op.create_index(op.f(f"ix_slides_{'_'.join(columns.split())}"), "slides", columns.split())
    scans = op.create_table(
        "scans",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("slide_id", sa.Integer(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("source_id", sa.Integer(), nullable=False),
        sa.Column("scanner", sa.String(), nullable=False),
        sa.Column("scanned_at", sa.DateTime(), nullable=False),
        sa.Column("day", sa.Date(), nullable=False),
        sa.Column("arrived_at", sa.DateTime(), nullable=True),
        sa.Column("standing", sa.String(), nullable=False),
        sa.Column("causes", sa.String(), nullable=True),
        sa.Column("verdict_ms", sa.BigInteger(), nullable=True),
        sa.Column("release_ms", sa.BigInteger(), nullable=True),
        sa.Column("haematoxylin", sa.Double(), nullable=True),
        sa.Column("eosin", sa.Double(), nullable=True),
        sa.ForeignKeyConstraint(
            ["slide_id"], ["slides.id"], name=op.f("fk_scans_slide_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_scans")),
        sa.UniqueConstraint("slide_id", "number", name=op.f("uq_scans_slide_id_number")),
    )
    slides = groupby(op.get_bind().execute(_results()), lambda result: result.slide_id)
    rows = (scan for _, results in slides for scan in _scans(results))
    while some := list(islice(rows, _AT_ONCE)):
        op.get_bind().execute(scans.insert(), some)
    summed = (
        "scanner day scanned_at source_id slide_id number standing causes verdict_ms release_ms"
    )
    op.create_index("ix_scans_report", "scans", [*summed.split(), "haematoxylin", "eosin"])


def _results() -> sa.Executable:
    query = sa.text(
        "SELECT slide_id, source_id, scanner, arrived_at, recorded_at, results.signature, content, "
        "report FROM results JOIN slides ON slides.id = slide_id ORDER BY slide_id, results.id"
    )
    typed = query.columns(arrived_at=sa.DateTime, recorded_at=sa.DateTime, report=sa.JSON)
    return typed.execution_options(yield_per=_AT_ONCE)


def _scans(results: Iterable[Any]) -> Iterator[dict[str, Any]]:
    """Of one slide. Only its last scan's arrival is known."""
    scans: list[list[Any]] = []
    for result in results:
        if not scans or _is_new_scan(scans[-1][-1], result):
            scans.append([])
        scans[-1].append(result)
    for number, (first, *later) in enumerate(scans, 1):
        report = [first, *later][-1].report
        arrived_at = min(first.arrived_at, first.recorded_at)
        wait = (first.recorded_at - arrived_at).total_seconds()
        held_by = {flag["stage"] for flag in report["flags"] if flag["verdict"] != "pass"}
        causes = held_by if report["verdict"] else {report["state"]}
        yield {
            "slide_id": first.slide_id,
            "number": number,
            "source_id": first.source_id,
            "scanner": first.scanner,
            "scanned_at": arrived_at,
            "day": arrived_at.replace(tzinfo=UTC).astimezone().date(),
            "standing": report["verdict"] or report["state"],
            "causes": "\n".join(sorted(_CAUSES.get(cause, cause) for cause in causes)) or None,
            "verdict_ms": round(1000 * wait) if wait else None,
            "haematoxylin": report["measurements"].get("stain.haematoxylin"),
            "eosin": report["measurements"].get("stain.eosin"),
        }


def _is_new_scan(earlier: Any, result: Any) -> bool:
    if earlier.signature is None:
        return earlier.report["state"] != "failed"
    same_content = result.content and result.content == earlier.content
    return not same_content and result.signature not in (None, earlier.signature)
