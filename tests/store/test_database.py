import contextlib
import shutil
import sqlite3
from pathlib import Path
from types import SimpleNamespace

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import inspect, select, text

import stainqc
from stainqc import UsageError, load_settings
from stainqc.colour import StainKind
from stainqc.pipeline.stored import load_mask
from stainqc.store import arrivals, cohort
from stainqc.store.database import Database, DatabaseUnusable
from stainqc.store.decisions import link_rescan
from stainqc.store.history import history_of
from stainqc.store.models import WANTS_A_PERSON, Base, Slide, now
from stainqc.store.queries import report_for
from stainqc.store.worklist import Listing
from support.cohorts import add_slides
from support.formats import write_tiff

RELEASED = sorted(Path(__file__).with_name("released").iterdir())


def test_the_migrations_build_what_a_new_database_starts_with(out, each_database):
    def schema(database):
        with database.engine.connect() as link:
            assert compare_metadata(MigrationContext.configure(link), Base.metadata) == []
            indexes = inspect(link).get_multi_indexes().values()
            return link.scalar(text("SELECT version_num FROM alembic_version")), {
                index["name"]: [str(value) for value in index.get("dialect_options", {}).values()]
                for table in indexes
                for index in table
            }

    with Database(out, load_settings(), create=True) as database:
        new = schema(database)
        with database.writing.begin() as session:
            Base.metadata.drop_all(session.connection())
            session.execute(text("DELETE FROM alembic_version"))
    with Database(out, load_settings(), create=True) as database:
        assert schema(database) == new


def test_a_newer_database_is_refused_untouched(out, each_database):
    with (
        Database(out, load_settings(), create=True) as database,
        database.writing.begin() as session,
    ):
        session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    before = database.file and database.file.read_bytes()
    with pytest.raises(DatabaseUnusable, match="newer stainqc"):
        Database(out, load_settings(), create=True)
    assert before == (database.file and database.file.read_bytes())


def test_sqlite_on_a_share_is_refused_naming_the_setting(tmp_path, monkeypatch, probe):
    share = tmp_path / "share"
    mounts = [("/", "ext4"), (share, "autofs"), (share, "nfs4")]
    table = [SimpleNamespace(mountpoint=str(at), fstype=kind) for at, kind in mounts]
    monkeypatch.setattr("psutil.disk_partitions", lambda all: table)
    slide = write_tiff(tmp_path / "a.tiff")
    with pytest.raises(UsageError, match=r"nfs4.*`database` setting"):
        stainqc.run(slide, share)
    elsewhere = f"sqlite:///{tmp_path}/local/qc.db"
    assert stainqc.run(slide, share, database=elsewhere).state == "done"
    assert not list(share.glob("*.db"))


@pytest.mark.parametrize(
    "address",
    [
        "lab:hunter22@127.0.0.1:1/none",
        "lab:hunter%4022@127.0.0.1:1/none",
        "lab@127.0.0.1:1/none?password=hunter22",
        "127.0.0.1:1/none?user=lab&password=my@hunter22",
        "lab@127.0.0.1:1/none?password=my@hunter22",
        "lab:my@hunter22@127.0.0.1:1/none",
        "lab:my@own/hunter22@127.0.0.1:1/none",
        "lab:my@own?hunter22=@127.0.0.1:1/none",
    ],
)
def test_a_password_is_not_repeated_in_an_error(out, address):
    with pytest.raises(stainqc.StainQCError, match=r"127\.0\.0\.1:1/none cannot|%40") as refusal:
        Database(out, load_settings(database=f"postgresql://{address}"), create=True)
    assert "hunter" not in str(refusal.value)


def test_a_database_serves_one_results_folder(tmp_path, probe, each_database, monkeypatch):
    if each_database == "sqlite":
        monkeypatch.setenv("STAINQC_DATABASE", f"sqlite:///{tmp_path}/shared.db")
    slide, first, second = write_tiff(tmp_path / "a.tiff"), tmp_path / "first", tmp_path / "second"
    report = stainqc.run(slide, first, render=False)
    with pytest.raises(UsageError, match=f"belongs to the results that were in {first}"):
        stainqc.run(slide, second)
    with pytest.raises(UsageError, match="belongs to"):
        Database(second, load_settings())
    shutil.copytree(first, second, dirs_exist_ok=True)
    with pytest.raises(UsageError, match="is a copy"):
        stainqc.run(slide, second)
    shutil.rmtree(first)
    assert stainqc.run(slide, second, render=False) == report


def restore(release, out):
    shutil.copytree(release, out)
    with contextlib.closing(sqlite3.connect(out / "stainqc.db")) as restored:
        restored.executescript((out / "stainqc.sql").read_text("utf-8"))


def test_an_older_database_goes_to_the_folder_that_holds_its_slides(out, tmp_path):
    restore(RELEASED[0], out)
    settings = load_settings(database=f"sqlite:///{out}/stainqc.db")
    with pytest.raises(UsageError, match="holds slides that are not in"):
        Database(tmp_path / "other", settings, create=True)
    Database(out, settings, create=True).close()


def test_older_results_on_read_only_storage_can_be_read(out, monkeypatch):
    restore(RELEASED[0], out)
    before = (out / "stainqc.db").read_bytes()
    monkeypatch.setattr("os.access", lambda path, _: path != out)  # permissions do not bind root
    with Database(out, load_settings()) as database, database.reading() as session:
        assert set(session.scalars(select(Slide.verification))) == {"skipped"}
    assert (out / "stainqc.db").read_bytes() == before


@pytest.mark.parametrize("release", RELEASED, ids=lambda path: path.name)
def test_released_results_open_whole(release, out):
    restore(release, out)
    with Database(out, load_settings()) as database, database.reading() as session:
        slides = {slide.name: slide for slide in session.scalars(select(Slide))}
        assert {name: slide.state for name, slide in slides.items()} == {
            "case/inked.tiff": "done",
            "cut.tiff": "damaged",
        }
        inked = slides["case/inked.tiff"]
        assert Listing(chosen=cohort.Filter(search="INKED")).slides(session, 9) == [inked]
        folder, report = out / "slides" / inked.folder, report_for(session, inked)
        assert report == stainqc.Report.load(folder)
        notes = [entry.note for entry in history_of(session, inked) if entry.note]
        assert (inked.decision, notes[-1]) == ("accept", "Seen.")
        stored = cohort.latest(session, cohort.Filter(), report.measurements, 10)
        assert stored[inked.id] == report.measurements
    with Database(out, load_settings(), create=True) as database, database.reading() as session:
        assert session.scalar(text("PRAGMA journal_mode")) == "wal"
    area = load_mask(folder, report, "tissue").area_mm2
    assert area == pytest.approx(report.measurements["tissue.area_mm2"])
    with stainqc.open_slide(folder / "corrected.tiff") as corrected:
        assert (corrected.box, corrected.mpp) == (report.slide.box, pytest.approx(report.slide.mpp))


def test_drift_is_measured_from_a_sources_own_baseline(out, each_database):
    with (
        Database(out, load_settings(), create=True) as database,
        database.writing.begin() as session,
    ):
        steady = add_slides(session, "steady", 150)
        fading = add_slides(session, "fading", 150, fade_from=125)
        young = add_slides(session, "young", 6)
        assert abs(cohort.stain_drift(session, steady)["stain.eosin"]) < 1
        drift = cohort.stain_drift(session, fading)
        assert drift["stain.eosin"] < -4 and abs(drift["stain.haematoxylin"]) < 1
        assert cohort.stain_drift(session, young) == {}
        for slide in session.scalars(select(Slide).filter_by(source_id=fading)):
            slide.finished_at += 2 * (now() - slide.finished_at)  # as a backlog is judged
        assert cohort.stain_drift(session, fading) == drift
        mixed = add_slides(session, "mixed", 120, ihc_every=10)
        assert cohort.stain_drift(session, mixed, kind=StainKind.IHC)["stain.strength"] < -4
        assert abs(cohort.stain_drift(session, mixed)["stain.eosin"]) < 1
        assert cohort.stain_drift(session, mixed, kind=StainKind.CYTOLOGY) == {}


def test_results_on_read_only_storage_can_be_read(tmp_path, monkeypatch, probe):
    out = tmp_path / "old results #1"
    stainqc.run(write_tiff(tmp_path / "a.tiff"), out)
    monkeypatch.setattr("os.access", lambda *_: False)  # permissions do not bind root
    with Database(out, load_settings()) as database, database.reading() as session:
        assert session.scalars(select(Slide.name)).all() == ["a.tiff"]
        assert not list(out.glob("stainqc.db-*"))


def test_forgetting_a_rescan_puts_the_old_slide_back_on_the_worklist(out):
    with (
        Database(out, load_settings(), create=True) as database,
        database.writing.begin() as session,
    ):
        add_slides(session, "a", 2)
        old, new = session.scalars(select(Slide))
        old.verdict = "review"
        link_rescan(session, old, new, "Ada")
        session.flush()
        assert old.urgency < WANTS_A_PERSON
        arrivals.remove(session, new)
        assert old.urgency >= WANTS_A_PERSON
