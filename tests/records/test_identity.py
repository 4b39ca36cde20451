import json
import os
from contextlib import contextmanager
from datetime import UTC, datetime

import numpy as np
import pytest
import tifffile
from sqlalchemy import select

import stainqc
from stainqc import Identity, UsageError, load_settings
from stainqc.daemon.batch import batch_of
from stainqc.pipeline.identity import identify
from stainqc.settings import IdentitySettings
from stainqc.slide.reading.acquisition import scan_time_of, scanner_of
from stainqc.store.database import Database
from stainqc.store.decisions import decide, standing_link, undo
from stainqc.store.identities import slides_of_case, state_identity
from stainqc.store.models import Decision, Slide
from stainqc.store.queries import Filter, all_slides
from stainqc.testing import make_slide
from support import Daemon, report_in
from support import stainqc as command
from support.formats import picture, section, write_dicom, write_tiff
from support.labels import label, write_scan

PATTERN = r"^(?P<identifier>(?P<case>S\d+)-[A-Z]\d)(_(?P<stain>[a-z&]+))?"
BY_NAME = {"identity": {"name_pattern": PATTERN}, "render": False, "workers": 1}
BY_BARCODE = IdentitySettings(barcode=True)


def scan_at(path, hour, label=None, glass=0):
    """Each hour's scan of a glass starts at another place."""
    pixels = section(320, 320, glass)[hour:, 3 * hour :][:256, :256].copy()
    return write_scan(
        path, pixels, f"ScanScope ID = SS7|Date = 03/04/24|Time = {hour:02}:00:00", label
    )


def run_all(inbox, out):
    with batch_of([inbox], out, load_settings(**BY_NAME), inline=True) as batch:
        batch.finish()


def links(out):
    with Database(out, load_settings()) as database, database.reading() as session:
        names = {slide.id: slide.name for slide in session.scalars(select(Slide))}
        linked = session.scalars(select(Slide).where(Slide.rescanned_as.is_not(None)))
        return {slide.name: names[slide.rescanned_as] for slide in linked}


@contextmanager
def slide_called(out, name):
    with Database(out, load_settings()) as database, database.writing.begin() as session:
        yield session, session.scalar(select(Slide).filter_by(name=name))


def stored_bytes(out):
    return b"".join(path.read_bytes() for path in out.rglob("*") if path.is_file())


@pytest.mark.parametrize(
    ("name", "pattern", "parts"),
    [
        ("S12-A1_PAS.svs", PATTERN, ("S12-A1", "S12", "PAS")),
        ("s12-a1 (2).svs", PATTERN, ("s12-a1", "s12", None)),
        ("other.svs", PATTERN, (None, None, None)),
        ("a.b.svs", "(?P<identifier>.+)", ("a.b", None, None)),
        ("a.svs", r"(?P<identifier>.+)\.svs", ("a", None, None)),
        ("Mu\u0308ller/7.svs", r"(?P<case>\w+)/(?P<identifier>\d+)$", ("7", "Müller", None)),
    ],
)
def test_a_name_gives_the_parts_that_its_pattern_names(tmp_path, name, pattern, parts):
    found = identify(tmp_path / name, IdentitySettings(name_pattern=pattern))
    assert (found.identifier, found.case, found.stain) == parts


@pytest.mark.parametrize("kind", ["DataMatrix", "QRCode", "Code128"])
def test_a_label_gives_its_barcode(tmp_path, kind):
    slide = write_scan(tmp_path / "a.svs", label=label("S12-A1", kind=kind))
    assert identify(slide, BY_BARCODE).identifier == "S12-A1"


def test_the_label_of_an_ome_tiff_gives_its_barcode(tmp_path):
    with tifffile.TiffWriter(slide := tmp_path / "a.ome.tif") as tiff:
        tiff.write(picture(), tile=(128, 128))
        tiff.write(label("S12-A1"), metadata={"Name": "label"})
    assert identify(slide, BY_BARCODE).identifier == "S12-A1"


def test_a_dicom_series_gives_its_barcode_and_scanner(tmp_path):
    stated = {"DeviceSerialNumber": "77", "AcquisitionDateTime": "20240304093000+0100"}
    write_dicom(level := tmp_path / "level.dcm", picture(256, 256), "1.2.3", **stated)
    write_dicom(tmp_path / "label.dcm", label("S12-A1")[:256, :256], "1.2.3", 20, "LABEL", 256)
    assert identify(level, BY_BARCODE).identifier == "S12-A1"
    with stainqc.open_slide(level) as slide:
        facts = slide.source.facts
    assert (facts.scanner, facts.scanned_at) == ("77", datetime(2024, 3, 4, 8, 30, tzinfo=UTC))


def test_what_is_stated_outranks_the_metadata_the_label_and_the_name(tmp_path):
    settings = IdentitySettings(barcode=True, barcode_pattern=PATTERN, name_pattern=PATTERN)
    slide = write_scan(tmp_path / "S1-A1_HE.svs", label=label("S2-A1"))
    assert identify(slide, settings) == Identity(identifier="S2-A1", case="S2", stain="HE")
    write_scan(slide, stated="Barcode = S3-A1", label=label("S2-A1"))
    assert identify(slide, settings).identifier == "S3-A1"
    assert identify(slide, settings, Identity(case="S4")).case == "S4"


def test_of_two_barcodes_only_the_one_that_fits_the_pattern_counts(tmp_path):
    slide = write_scan(tmp_path / "a.svs", label=label("protocol 31", "S12-A1"))
    assert identify(slide, BY_BARCODE) == Identity()
    fitting = IdentitySettings(barcode=True, barcode_pattern=PATTERN)
    assert identify(slide, fitting).identifier == "S12-A1"


def test_a_ruined_label_has_no_barcode(tmp_path):
    slide = write_scan(tmp_path / "a.svs", label=label("S12-A1"))
    os.truncate(slide, slide.stat().st_size - 300_000)
    assert identify(slide, BY_BARCODE) == Identity()


@pytest.mark.parametrize(
    ("identity", "message"),
    [
        ({"name_pattern": "(?P<case>"}, "no regular expression"),
        ({"name_pattern": "*_HE"}, "no regular expression"),
        ({"name_pattern": r"S\d+"}, "needs a named group"),
        ({"name_pattern": "(?P<identifer>.+)"}, "Did you mean identifier"),
        ({"barcode_pattern": PATTERN}, "needs barcode = true"),
        ({"name_pattern": "(?P<case>.+)", "required": True}, "gives an identifier"),
        ({"barcodes": True}, "Did you mean .*identity.barcode"),
    ],
)
def test_bad_settings_are_named(identity, message):
    for flags in ({"identity": identity}, {"inbox": {"a": {"path": "a", "identity": identity}}}):
        with pytest.raises(UsageError, match=message):
            load_settings(**flags)


def test_nothing_is_read_unasked_and_forgetting_removes_it(inbox, out, probe):
    slide = write_scan(inbox / "a.svs", label=label("S77123-A1"))
    assert stainqc.run(slide, out).identity is None
    assert b"S77123" not in stored_bytes(out)
    report = stainqc.run(slide, out, identity={"barcode": True})
    assert report.identity.identifier == "S77123-A1"
    assert (report.slide.scanner, report.slide.scanned_at) == (
        "SS7",
        datetime(2024, 3, 4, 14, 30, tzinfo=UTC),
    )
    corrected = (out / "slides/a.svs/corrected.tiff").read_bytes()
    assert not any(text in corrected for text in (b"S77123", b"SS7", b"2024", b"03/04"))
    command("forget", "S77123-A1", "--out", out)
    assert b"S77123" not in stored_bytes(out)


@pytest.mark.parametrize(("required", "verdict"), [(False, "pass"), (True, "review")])
def test_a_slide_with_no_identifier_says_so(inbox, out, probe, required, verdict):
    identity = {"name_pattern": PATTERN, "required": required}
    report = stainqc.run(write_tiff(inbox / "a.tiff"), out, identity=identity, render=False)
    assert [flag.verdict for flag in report.flags if "identifier" in flag.reason] == [verdict]


def test_rescans_are_linked_in_the_order_of_scanning(inbox, out, probe, each_database):
    for name, hour in {"S1-A1 a": 11, "S1-A1 b": 9, "S1-A2": 10, "S2-A1_HE": 9}.items():
        scan_at(inbox / f"{name}.svs", hour)
    scan_at(inbox / "S2-A1_PAS.svs", 10)
    scan_at(inbox / "S1-A2 copy.svs", 10)
    (inbox / "S1-A2 cut.svs").write_bytes((inbox / "S1-A2.svs").read_bytes()[:3000])
    run_all(inbox, out)
    assert links(out) == {"S1-A1 b.svs": "S1-A1 a.svs"}
    stainqc.run(scan_at(inbox / "S1-A1 c.svs", 12), out, **BY_NAME)
    assert links(out) == {"S1-A1 b.svs": "S1-A1 a.svs", "S1-A1 a.svs": "S1-A1 c.svs"}
    with Database(out, load_settings()) as database, database.reading() as session:
        names = [slide.name[:7] for slide in slides_of_case(session, "s1")]
        assert names[:3] == ["S1-A1 b", "S1-A1 a", "S1-A1 c"] and len(names) == 6
        assert len(list(all_slides(session, Filter(case="S2", scanner="SS7")))) == 2


@pytest.mark.parametrize("why", ["other tissue", "too little tissue"])
def test_other_glass_with_the_same_identifier_supersedes_nothing(inbox, out, probe, why):
    if why == "other tissue":
        scan_at(inbox / "S1-A1 a.svs", 9, glass=1)
    else:
        blank = np.full((256, 256, 3), 240, np.uint8)
        write_scan(inbox / "S1-A1 a.svs", blank, "Date = 03/04/24|Time = 09:00:00")
    scan_at(inbox / "S1-A1 b.svs", 10), scan_at(inbox / "S1-A1 c.svs", 11)
    run_all(inbox, out)
    assert links(out) == {"S1-A1 b.svs": "S1-A1 c.svs"}
    with slide_called(out, "S1-A1 a.svs") as (session, old):
        (note,) = session.scalars(select(Decision.note).filter_by(slide_id=old.id))
    assert why in note


def test_other_glass_under_a_rescans_name_takes_back_its_link(inbox, out, probe):
    scan_at(inbox / "S1-A1 a.svs", 9), scan_at(inbox / "S1-A1 b.svs", 10)
    run_all(inbox, out)
    assert links(out)
    scan_at(inbox / "S1-A1 b.svs", 11, glass=1)
    run_all(inbox, out)
    assert links(out) == {}


def test_a_scan_that_is_copied_in_again_stays_rejected_or_superseded(inbox, out, probe):
    slides = [scan_at(inbox / f"{name}.svs", 9) for name in ("S1-A1 a", "S2-A1", "S3-A1")]
    scan_at(inbox / "S1-A1 b.svs", 10)
    run_all(inbox, out)
    for name in ("S2-A1.svs", "S3-A1.svs"):
        with slide_called(out, name) as (session, slide):
            decide(session, slide, "rescan", "Ada")
    for file in slides:
        os.utime(file, (2e9, 2e9))
    scan_at(inbox / "S3-A1.svs", 10)
    run_all(inbox, out)
    assert links(out) == {"S1-A1 a.svs": "S1-A1 b.svs"}
    for name, decision in {"S2-A1.svs": "rescan", "S3-A1.svs": None}.items():
        with slide_called(out, name) as (_, slide):
            assert slide.decision == decision


def test_forgetting_a_rescan_does_not_free_the_scan_before_it(inbox, out, probe):
    scan_at(first := inbox / "S1-A1 a.svs", 9)
    run_all(inbox, out)
    with slide_called(out, first.name) as (session, slide):
        decide(session, slide, "rescan", "Ada")
    scan_at(inbox / "S1-A1 b.svs", 10), scan_at(inbox / "S1-A1 c.svs", 11)
    os.utime(first, (2e9, 2e9))
    run_all(inbox, out)
    command("forget", "S1-A1 b.svs", "--out", out)
    assert links(out) == {first.name: "S1-A1 c.svs"}
    command("forget", "S1-A1 c.svs", "--out", out)
    with slide_called(out, first.name) as (_, slide):
        assert (slide.rescanned_as, slide.decision) == (None, "rescan")


def test_a_link_that_a_person_undid_is_not_made_again(inbox, out, probe):
    scan_at(inbox / "S1-A1 a.svs", 9), scan_at(inbox / "S1-A1 b.svs", 10)
    run_all(inbox, out)
    with slide_called(out, "S1-A1 a.svs") as (session, old):
        undo(session, old, standing_link(session, old), "Ada")
    stainqc.run(inbox / "S1-A1 b.svs", out, render=False)
    run_all(inbox, out)
    assert links(out) == {}


def test_a_link_outlasts_a_run_without_the_settings(inbox, out, probe):
    scan_at(inbox / "S1-A1 a.svs", 9), scan_at(inbox / "S1-A1 b.svs", 10)
    run_all(inbox, out)
    assert stainqc.run(inbox / "S1-A1 b.svs", out, render=False).identity is None
    assert links(out) == {"S1-A1 a.svs": "S1-A1 b.svs"}


def test_the_daemon_links_by_an_inboxs_barcodes(inbox, out, probe, tmp_path):
    (config := tmp_path / "settings.toml").write_text(
        f"[inbox.lab]\npath = '{inbox}'\nidentity.barcode = true"
    )
    with Daemon(out, "--config", config) as daemon:
        for name, hour in (("first.svs", 9), ("second.svs", 10)):
            scan_at(inbox / name, hour, label=label("24-77"))
            daemon.wait_for(name)
    assert links(out) == {"first.svs": "second.svs"}


def test_correcting_a_name_takes_back_its_link(inbox, out, probe):
    scan_at(inbox / "S1-A1.svs", 9), scan_at(inbox / "S1-A1 b.svs", 10)
    run_all(inbox, out)
    assert links(out)
    (inbox / "S1-A1 b.svs").rename(inbox / "S1-A2.svs")
    run_all(inbox, out)
    assert report_in(out, "S1-A1 b.svs")["identity"]["identifier"] == "S1-A2"
    assert links(out) == {}


def test_a_stated_identity_has_the_slide_done_again(inbox, out, probe):
    slide = write_tiff(inbox / "a.tiff")
    stainqc.run(slide, out, render=False)
    with Database(out, load_settings()) as database, database.writing.begin() as session:
        state_identity(session.scalar(select(Slide)), Identity(identifier=" 7 ", case=""))
    assert stainqc.run(slide, out, render=False).identity == Identity(identifier="7")


@pytest.mark.parametrize(("word", "kind"), [("PAS", "special"), ("ihc", "IHC"), ("x", "H&E")])
def test_the_stain_stage_takes_the_labs_word(tmp_path, word, kind):
    slide = tmp_path / f"S1-A1_{word}.tiff"
    make_slide(slide, width=1024, height=1024, mpp=1)
    settings = {"stages": ["stain"], "stage": {"stain": {"names": {"PAS": "special"}}}}
    with stainqc.examine(slide, identity={"name_pattern": PATTERN}, **settings) as scan:
        assert scan.findings["stain"].parameters["kind"] == kind


@pytest.mark.parametrize(
    ("properties", "moment"),
    [
        ({"aperio.Date": "07/24/2023", "aperio.Time": "08:00:00"}, "2023-07-24T08:00"),
        ({"dicom.AcquisitionDateTime": "20230724080000.5+0200"}, "2023-07-24T06:00:00.5Z"),
        ({"philips.DICOM_ACQUISITION_DATETIME": "20230724080000.000000"}, "2023-07-24T08:00"),
        ({"mirax.GENERAL.SLIDE_CREATIONDATETIME": "03/04/2021 12:41:35"}, "2021-04-03T12:41:35"),
        ({"leica.creation-date": "2011-05-31T09:43:06.873Z"}, "2011-05-31T09:43:06.873Z"),
        ({"aperio.Date": "00000000", "aperio.Time": "00000000"}, None),
        ({"tiff.DateTime": "1970:01:01 00:00:00"}, None),
        ({"tiff.DateTime": "2999:01:01 00:00:00"}, None),
    ],
)
def test_each_format_states_its_time(properties, moment):
    assert scan_time_of(properties) == (moment and datetime.fromisoformat(moment).astimezone())


def test_a_blanked_serial_number_names_no_scanner():
    assert scanner_of({"aperio.ScanScope ID": "00000000"}) is None
    assert scanner_of({"tiff.Model": "C9600\0", "hamamatsu.NDP.S/N": " 12"}) == "C9600 12"


def test_a_file_that_states_no_time_has_its_own(inbox, out, probe):
    os.utime(slide := write_tiff(inbox / "a.tiff"), (1.6e9, 1.6e9))
    facts = stainqc.run(slide, out, render=False).slide
    assert (facts.scanner, facts.scanned_at.timestamp()) == (None, 1.6e9)
    os.utime(slide)
    stainqc.run(slide, out, render=False)
    (row,) = json.loads(command("report", "--out", out, "--format", "json").stdout)["scanners"]
    assert (row["scanner"], row["whole"]["scans"]) == ("inbox", 1)
    assert list(row["periods"]) == [str(facts.scanned_at.astimezone().date())]


def test_an_ome_tiff_states_its_time(tmp_path):
    slide, stated = tmp_path / "a.ome.tif", {"AcquisitionDate": "2022-05-06T07:08:09"}
    tifffile.imwrite(slide, picture(), tile=(128, 128), metadata=stated)
    with stainqc.open_slide(slide) as opened:
        assert opened.source.facts.scanned_at == datetime(2022, 5, 6, 7, 8, 9).astimezone()


@pytest.mark.parametrize(
    ("name", "scanner"),
    [("cmu-1-small-region.svs", "CPAPERIOCS"), ("sm_image.dcm", "Test Model abcd")],
)
def test_real_slides_state_their_scanner_and_time(real_data, name, scanner):
    with stainqc.open_slide(real_data / "slides" / name) as slide:
        facts = slide.source.facts
    assert facts.scanner == scanner
    assert facts.scanned_at == datetime(2009, 12, 29, 9, 59, 15).astimezone()
