from importlib import import_module

from alembic.migration import MigrationContext
from alembic.operations import Operations
from sqlalchemy import select, text

from stainqc import rescan
from stainqc.store.decisions import decide
from stainqc.store.figures import figures
from stainqc.store.models import Slide
from stainqc.store.selection import Selection
from support.history import add_scan


def test_an_earlier_history_is_counted_after_the_upgrade(each_database, database):
    with database.writing.begin() as session:
        add_scan(session, "good", measurements={"stain.haematoxylin": 0.8, "stain.eosin": 0.4})
        add_scan(session, "twice", flags=[("focus", rescan("Blurred."))])
        add_scan(session, "twice")
        add_scan(session, "cut", state="damaged")
    with database.writing.begin() as session:
        # Back to the tables as they were, with the results in them.
        session.execute(text("DROP TABLE scans"))
        for index in ("identifier", "case", "source_id_scanned_at", "scanner_scanned_at"):
            session.execute(text(f"DROP INDEX ix_slides_{index}"))
        for column in ("identifier", "case", "stain", "stated", "scanner", "scanned_at"):
            session.execute(text(f'ALTER TABLE slides DROP COLUMN "{column}"'))
        with Operations.context(MigrationContext.configure(session.connection())):
            import_module("stainqc.migrations.versions.0005_identities_and_scans").upgrade()
    with database.writing.begin() as session:
        decide(session, session.scalar(select(Slide).filter_by(name="good")), "accept", "Ada")
        (series,) = figures(session, Selection()).scanners
    total = series.whole
    assert (series.scanner, total.scans, total.slides, total.first_passes) == ("lab", 4, 3, 1)
    assert (total.causes, total.stain["eosin"]) == ({"damaged file": 1, "focus": 1}, 0.4)
    assert total.to_release is None
