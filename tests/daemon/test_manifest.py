"""A manifest for an archive whose files state no scale."""

import os

import pytest

from stainqc import UsageError
from stainqc.ingest.given import find_given
from stainqc.ingest.manifest import Manifest
from stainqc.testing import make_slide
from support import report_in, stainqc

PLAIN = "slide,mpp,stain,identifier\nnorth/a.tiff,0.5,IHC,S-1\nbü.tiff,0.25,HE,S-2\n"
EXPECTED = {"north/a.tiff": (0.5, "IHC", "S-1"), "bü.tiff": (0.25, "HE", "S-2")}


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    root = tmp_path_factory.mktemp("manifest") / "archive"
    for seed, name in enumerate(("north/a.tiff", "south/a.tiff", "bü.tiff")):
        make_slide(root / name, width=768, height=512, state_scale=False, seed=seed)
    return root


def read(archive, text):
    (table := archive.with_name("manifest.csv")).write_text(text, "utf-8", newline="")
    entries = Manifest.read(table, find_given([archive], ())).entries
    return {
        os.path.relpath(file, archive): (entry.mpp, entry.identity.stain, entry.identity.identifier)
        for file, entry in entries.items()
    }


def test_slides_get_what_their_rows_say_and_a_stray_row_is_named(archive, tmp_path, out):
    def run(text):
        (table := tmp_path / "manifest.csv").write_text(text, "cp1252")
        options = ("--manifest", table, "--encoding", "cp1252", "--stages", "stain", "--workers", 1)
        return stainqc("run", archive, "--out", out, *options).stdout

    said = run(PLAIN + "gone.svs,0.5,HE,S-3\n")
    assert "line 4: gone.svs matches no slide" in said and "manifest.csv: 1." in said
    north, other = report_in(out, "north/a.tiff"), report_in(out, "bü.tiff")
    assert (north["slide"]["mpp"], north["identity"]["identifier"]) == (0.5, "S-1")
    assert north["stages"]["stain"]["parameters"]["kind"] == "IHC"
    assert (other["slide"]["mpp"], report_in(out, "south/a.tiff")["slide"]["mpp"]) == (0.25, None)
    run(PLAIN.replace("0.5", "1"))
    assert report_in(out, "north/a.tiff")["slide"]["mpp"] == 1
    assert report_in(out, "bü.tiff")["finished_at"] == other["finished_at"]


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        "\ufeffOur archive;;;\r\n\r\n" + PLAIN.replace(",", ";").replace("0.", "0,") + ";;;\r\n",
        PLAIN.replace(",", "\t").replace("slide\tmpp", "File Name\tMPP (µm/px)"),
        PLAIN.replace("0.5", "0.5 µm").replace("bü", "BU\u0308"),
        PLAIN.replace(".tiff", "").replace("0.5", "5.00E-01"),
        PLAIN.replace("north/", "D:\\scans\\north\\"),
        PLAIN.replace("north/", "./archive/north/"),
        PLAIN + PLAIN.splitlines()[1],
        PLAIN + "/elsewhere/west/a.tiff,1,HE,S-9\nwest/a.tiff,1,HE,S-9\n",
    ],
)
def test_it_is_read_as_people_save_it(archive, text):
    assert read(archive, text) == EXPECTED


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (PLAIN.replace("slide", "thing"), "no slide column"),
        ("slide,size\nbü.tiff,3\n", "no column headed mpp"),
        (PLAIN.replace("0.5", "20x"), "line 2: the scale is 20x"),
        (PLAIN.replace("0.5", "500"), "line 2: the scale is 500"),
        (PLAIN.replace("0.5", "0,5"), "line 2: there are more cells"),
        (PLAIN.replace("S-1", "2.02401E+11"), "rounded the identifier"),
        (PLAIN.replace("north/", ""), "line 2: a.tiff could be .*north.* or .*south"),
        (PLAIN.replace("bü.tiff", ""), "line 3: no slide is named"),
        (PLAIN + "bü,0.5,HE,S-2\n", "lines 3 and 4 say different things"),
        (PLAIN.replace(".tiff", ".svs"), "No row of .* names one of the given slides"),
    ],
)
def test_a_wrong_one_gets_its_cause(archive, text, cause):
    with pytest.raises(UsageError, match=cause):
        read(archive, text)


def test_a_wrong_one_stops_the_run_before_anything_is_made(archive, tmp_path, out):
    done = stainqc("run", archive, "--out", out, "--manifest", tmp_path / "none.csv", status=2)
    assert "none.csv cannot be read" in done.stderr and not out.exists()
