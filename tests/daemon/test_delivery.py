"""Released and held slides, and folders as their destinations."""

import json
import os
import shutil
from datetime import date, timedelta

import openslide
import pytest
from pydicom.uid import generate_uid

import stainqc as api
from stainqc.daemon.delivery import folder as folders
from stainqc.ingest.place import Place
from stainqc.store.decisions import link_rescan
from stainqc.store.history import history_of
from stainqc.store.models import Delivery, Event, Slide
from support import report_in, stainqc, wait_until
from support.formats import (
    garble,
    mirax_files,
    overwrite_tile,
    picture,
    write_dicom,
    write_files,
    write_tiff,
)

pytestmark = pytest.mark.usefixtures("passing")
DARK = picture(brightness=60)


def contents(folder):
    """Hidden files too."""
    files = (file for file in folder.rglob("*") if file.is_file())
    return {str(file.relative_to(folder)): file.read_bytes() for file in files}


def names_in(folder):
    return sorted(entry.name for entry in folder.iterdir())


def to(folder, **others):
    return {"deliver": {"ims": {"to": folder, **others}}}


def in_env(settings):
    return {"STAINQC_DELIVER": json.dumps(settings["deliver"], default=str)}


def test_each_slide_goes_whole_and_once_to_where_it_belongs(inbox, out, ims, tmp_path):
    write_tiff(inbox / "case/good.tiff")
    write_files(inbox, mirax_files("mirax", picture(512, 512)))
    series = generate_uid()
    write_dicom(inbox / "scan/fine.dcm", picture(512, 512), series)
    write_dicom(inbox / "scan/coarse.dcm", picture(512, 512)[::2, ::2], series, mpp=1)
    good = contents(inbox)
    write_tiff(inbox / "dark.tiff", DARK)
    overwrite_tile(write_tiff(inbox / "spoilt.tiff", picture(1400, 1000), steps=(1, 4)), 7, garble)
    before, held = contents(inbox), tmp_path / "held"
    held.mkdir()
    env = in_env({"deliver": {"ims": {"to": ims}, "held": {"to": held, "when": "Held"}}})
    stainqc("run", inbox, "--out", out, "--no-render", env=env)

    assert sorted(contents(held)) == ["dark.tiff", "spoilt.tiff"]
    assert sorted(contents(ims).values()) == sorted(good.values()) and contents(inbox) == before
    assert names_in(ims) == ["case", "mirax", "mirax.mrxs", "scan"]
    assert openslide.OpenSlide(ims / "mirax.mrxs").properties["openslide.vendor"] == "mirax"
    assert openslide.OpenSlide(next(ims.rglob("fine.dcm"))).level_count == 2
    report = report_in(out, "case/good.tiff")
    assert (report["released"], report_in(out, "dark.tiff")["released"]) == (True, False)
    assert [
        (each["destination"], each["state"], each["name"]) for each in report["deliveries"]
    ] == [("ims", "delivered", "case/good.tiff")]
    status = json.loads(stainqc("status", "--out", out, "--json").stdout)
    assert (status["released"], status["held"]) == (3, 2)
    assert status["destinations"]["ims"]["delivered"] == 3

    # An importer takes them away, and the lab touches one and has another judged again.
    shutil.rmtree(ims)
    ims.mkdir()
    os.utime(inbox / "case/good.tiff")
    stainqc("retry", "mirax.mrxs", "--out", out, env=env)
    stainqc("run", inbox, "--out", out, "--no-render", env=env)
    assert names_in(ims) == []
    assert report_in(out, "case/good.tiff")["deliveries"] == report["deliveries"]


def test_a_pass_waits_for_verification_and_an_acceptance_does_not(watch, inbox, ims, probe):
    with watch(**to(ims)) as daemon:
        write_tiff(inbox / "render-gated.tiff")
        passed = daemon.wait_for("render-gated.tiff", corrected="rendering")
        write_tiff(inbox / "dark.tiff", DARK)
        daemon.decide(daemon.wait_for("dark.tiff", gate="held"), "accept")
        daemon.wait_for_deliveries("dark.tiff", "delivered")
        assert (passed.verdict, passed.gate, list(contents(ims))) == ("pass", None, ["dark.tiff"])
        probe.touch()
        daemon.wait_for_deliveries("render-gated.tiff", "delivered")
        assert daemon.wait_for("dark.tiff").gate == "released"


def test_a_slide_that_is_held_or_superseded_later_is_recalled_and_stays(
    watch, inbox, ims, webhook, each_database
):
    def told(count):
        wait_until(lambda: len(webhook.taken) >= count)
        return webhook.taken[count - 1].splitlines()[:2]

    first = write_tiff(inbox / "a.tiff").read_bytes()
    with watch(**to(ims), render=False, notify={"urls": webhook.url, "on": []}) as daemon:
        daemon.wait_for_deliveries("a.tiff", "delivered")
        daemon.decide(slide := daemon.slides()["a.tiff"], "rescan")
        daemon.wait_for_deliveries("a.tiff", "recalled")
        assert told(1) == [
            "Slide 1: recalled from ims",
            "It is held, since a person asked for a rescan. Nothing was deleted there.",
        ]
        daemon.decide(slide, "accept")
        assert told(2)[0] == "Slide 1: no longer recalled from ims"
        second = write_tiff(inbox / "a.tiff", picture(seed=1)).read_bytes()
        daemon.wait_for_deliveries("a.tiff", "recalled", "delivered")
        assert "new scan under the same name" in told(3)[1]
        third = write_tiff(inbox / "b.tiff", picture(seed=2)).read_bytes()
        daemon.wait_for_deliveries("b.tiff", "delivered")
        with daemon.database.writing.begin() as session:
            link_rescan(session, session.get(Slide, 1), session.get(Slide, 2), "Ada")
        daemon.wait_for_deliveries("a.tiff", "recalled", "recalled")
        assert "slide 2, supersedes it" in told(4)[1]
        with daemon.database.reading() as session:
            history = [entry.what for entry in history_of(session, session.get(Slide, 1))]
    assert contents(ims) == {"a.tiff": first, "a~2.tiff": second, "b.tiff": third}
    assert history[:3] == ["pass", "released", "delivered to ims"]
    assert history.count("recalled from ims") == 3 and "a.tiff" not in str(webhook.taken)


def test_an_outage_loses_nothing_and_what_is_held_meanwhile_stays(watch, inbox, out, ims):
    ims.rmdir()
    write_tiff(inbox / "a.tiff")
    write_tiff(inbox / "b.tiff", picture(seed=1))
    with watch(**to(ims), render=False) as daemon:
        for name in ("a.tiff", "b.tiff"):
            daemon.wait_for_deliveries(name, "waiting")
        wait_until(daemon.service.warnings)
        metric = daemon.service.metrics.registry.get_sample_value
        assert metric("stainqc_destination_up", {"destination": "ims"}) == 0
        assert metric("stainqc_deliveries", {"destination": "ims", "state": "waiting"}) == 2
        assert "There is no folder" in stainqc("status", "--out", out).stdout
        daemon.decide(daemon.slides()["b.tiff"], "rescan")
        wait_until(lambda: daemon.count(Delivery) == 1)
        ims.mkdir()
        daemon.wait_for_deliveries("a.tiff", "delivered")
        assert metric("stainqc_destination_up", {"destination": "ims"}) == 1
    assert names_in(ims) == ["a.tiff"]


def test_nothing_is_written_beneath_a_share_that_is_not_mounted(inbox, out, ims, monkeypatch):
    with monkeypatch.context() as mounted:
        mounted.setattr(Place, "of", lambda folder: Place(str(folder), 1))
        api.run(write_tiff(inbox / "a.tiff"), out, render=False, **to(ims))
    (ims / "a.tiff").unlink()
    with pytest.raises(api.StainQCError, match="no longer mounted"):
        api.run(write_tiff(inbox / "b.tiff"), out, render=False, **to(ims))
    assert names_in(ims) == []


def test_a_name_that_is_taken_is_an_error_until_it_is_free(inbox, out, ims):
    (ims / "a.tiff").write_bytes(b"someone else's")
    write_tiff(inbox / "a.tiff")
    shutil.copy(write_tiff(inbox / "same.tiff", picture(seed=1)), ims)
    run = ("run", inbox, "--out", out, "--no-render")
    said = stainqc(*run, env=in_env(to(ims)), status=1).stdout
    assert "Not delivered to ims (1)" in said and "already taken" in " ".join(said.split())
    assert report_in(out, "a.tiff")["deliveries"][0]["state"] == "failed"
    assert report_in(out, "same.tiff")["deliveries"][0]["state"] == "delivered"
    assert (ims / "a.tiff").read_bytes() == b"someone else's"
    (ims / "a.tiff").unlink()
    stainqc(*run, env=in_env(to(ims)))
    assert contents(ims) == contents(inbox)


@pytest.mark.parametrize("renames", [0, 1, 2])
@pytest.mark.parametrize("is_held_meanwhile", [False, True])
def test_a_handing_over_that_is_cut_short_is_neither_lost_nor_repeated(
    inbox, out, ims, tmp_path, monkeypatch, renames, is_held_meanwhile
):
    rename, done = folders._rename_without_replacing, []

    def cut_short(entry, target):
        if len(done) < renames:
            done.append(rename(entry, target))
        if len(done) == renames:
            raise OSError("the power went")

    slide = write_files(inbox, mirax_files("a", picture(512, 512)))
    with monkeypatch.context() as failing, pytest.raises(api.StainQCError, match="power"):
        failing.setattr(folders, "_rename_without_replacing", cut_short)
        api.run(slide, out, render=False, **to(ims))
    assert (ims / "a.mrxs").exists() == (renames == 2)
    (imported := tmp_path / "imported").mkdir()
    for entry in list(ims.glob("a*")) * (renames == 2):
        entry.rename(imported / entry.name)
    stage = {"probe": {"darkest": 255 if is_held_meanwhile else 100}}
    report = api.run(slide, out, render=False, stage=stage, **to(ims))
    states = [each.state for each in report.deliveries]
    if is_held_meanwhile and not renames:
        assert (states, names_in(ims)) == ([], [])
    else:
        assert states == ["recalled" if is_held_meanwhile else "delivered"]
        expected = [{}, contents(inbox)][:: -1 if renames < 2 else 1]
        assert [contents(ims), contents(imported)] == expected


def test_a_file_that_changed_after_its_check_is_not_delivered(inbox, out, ims, monkeypatch):
    copy, slide = shutil.copyfile, write_tiff(inbox / "a.tiff")

    def copy_a_changing_file(source, target):
        status = slide.stat()
        overwrite_tile(slide, 1, garble)
        os.utime(slide, ns=(status.st_atime_ns, status.st_mtime_ns))
        copy(source, target)

    monkeypatch.setattr(shutil, "copyfile", copy_a_changing_file)
    with pytest.raises(api.StainQCError, match="changed since it was checked"):
        api.run(slide, out, render=False, **to(ims))
    assert names_in(ims) == []


def test_the_corrected_slide_is_awaited_and_the_original_goes_where_nothing_changed(
    inbox, out, ims
):
    api.run(write_tiff(inbox / "a.tif"), out, **to(ims, what="corrected"))
    api.run(write_tiff(inbox / "b.tif"), out, stages=["probe"], **to(ims, what="corrected"))
    assert contents(ims) == {
        "a.corrected.tiff": (out / "slides/a.tif/corrected.tiff").read_bytes(),
        "b.tif": (inbox / "b.tif").read_bytes(),
    }


def test_two_slides_never_share_a_name_even_after_one_was_imported(tmp_path, out, ims):
    api.run(write_tiff(tmp_path / "one/a.tiff"), out, render=False, **to(ims))
    (ims / "a.tiff").unlink()
    api.run(write_tiff(tmp_path / "two/a.tiff", picture(seed=1)), out, render=False, **to(ims))
    assert names_in(ims) == ["a~2.tiff"]


def test_a_new_destination_gets_earlier_slides_only_on_request(watch, inbox, out, ims):
    api.run(old := write_tiff(inbox / "old.tiff"), out, render=False)
    old.chmod(0o600)
    with watch(**to(ims), render=False) as daemon:
        write_tiff(inbox / "new.tiff", picture(seed=1))
        daemon.wait_for_deliveries("new.tiff", "delivered")
        daemon.wait_for("old.tiff", gate="released", changed_at=None)
        assert (daemon.count(Delivery), daemon.count(Event, kind="released")) == (1, 2)
    api.run(write_tiff(inbox / "missed.tiff", picture(seed=2)), out, render=False)
    with watch(**to(ims), render=False) as daemon:
        daemon.wait_for_deliveries("missed.tiff", "delivered")
        assert daemon.count(Delivery) == 2
    with watch(**to(ims, since=date.today() - timedelta(days=1)), render=False) as daemon:
        daemon.wait_for_deliveries("old.tiff", "delivered")
    assert contents(ims) == contents(inbox)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"too": "/ims"}, "Did you mean deliver.ims.to"),
        ({"to": ""}, "must be a folder"),
        ({"to": "s3://bucket/slides"}, "must be a folder"),
        ({"to": "pacs:8042/dicom-web"}, "starts with http"),
        ({"to": "http://lab:hunter@22@pacs/"}, "%40"),
        ({"to": "http://lab:hunter/22@pacs/"}, "%2F"),
        ({"to": "http://lab:hunter22@pacs/", "format": "ome-tiff"}, "only DICOM"),
        ({"to": "/ims", "when": "passed"}, "deliver.ims.when"),
        ({"to": "/ims", "token": "hunter22"}, "is for a URL"),
        ({"to": "/ims", "what": "corrected"}, "rendering is switched off"),
    ],
)
def test_bad_settings_are_named_and_no_password_is(table, message):
    with pytest.raises(api.UsageError, match=message) as refusal:
        api.load_settings(deliver={"ims": table}, render=False)
    assert "hunter" not in str(refusal.value)


def test_a_destination_inside_the_inbox_is_refused(watch, inbox, out):
    with pytest.raises(api.UsageError, match="taken in again"), watch(**to(inbox / "done")):
        pass
    with pytest.raises(api.UsageError, match="results are written"):
        api.run(write_tiff(inbox / "a.tiff"), out, **to(out / "slides/done"))


def test_a_destination_whose_subfolder_for_an_inbox_is_that_inbox_is_refused(watch, tmp_path):
    inboxes = [tmp_path / "share/left", tmp_path / "share/right"]
    for folder in inboxes:
        folder.mkdir(parents=True)
    refused = pytest.raises(api.UsageError, match="taken in again")
    with refused, watch(*inboxes, **to(tmp_path / "share", format="ome-tiff")):
        pass
