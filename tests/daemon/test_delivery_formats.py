"""DICOM, OME-TIFF and DICOMweb, each read back by others' programs."""

import json
import subprocess
import threading
import xml.etree.ElementTree as ElementTree
from contextlib import contextmanager, nullcontext
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import imagecodecs
import numpy as np
import openslide
import pydicom
import pytest
import tifffile
from dicomweb_client import DICOMwebClient
from dicomweb_client.session_utils import create_session_from_user_pass
from pydicom.uid import generate_uid
from wsidicom import WsiDicom

import stainqc as api
from benchmarks.soak.orthanc import PASSWORD, Orthanc
from stainqc.daemon.delivery import dicomweb
from support import report_in, required_program, stainqc
from support.formats import (
    PATIENT,
    drop_tiles,
    mirax_files,
    picture,
    wide_gamut_profile,
    write_dicom,
    write_files,
    write_svs,
    write_tiff,
)

pytestmark = pytest.mark.usefixtures("passing")
FAILED_INSTANCE = json.dumps({"00081198": {"Value": [{"00081197": {"Value": [272]}}]}})
STORED_WITH_A_WARNING = json.dumps({"00081199": {"Value": [{"00081196": {"Value": [0xB000]}}]}})
PROFILE = wide_gamut_profile()
AS_APERIO = {"compressionargs": {"outcolorspace": "rgb"}, "subsampling": (1, 1)}


def sparse(folder):
    path = write_tiff(folder / "a.tiff", picture(1100, 700), mpp=(0.25, 0.26), steps=(1, 2, 4))
    drop_tiles(path, [0])
    return path


# Each with whether its tiles can be copied.
SOURCES = {
    "aperio": (lambda at: write_svs(at / "a.svs", iccprofile=PROFILE, **AS_APERIO), 1),
    "sparse": (sparse, 1),
    "one long level": (lambda at: write_tiff(at / "a.tiff", picture(4200, 300)), 1),
    "deflate": (lambda at: write_tiff(at / "a.tiff", picture(1100, 700), compression="zlib"), 0),
    "mirax": (lambda at: write_files(at, mirax_files("a", picture(512, 512))), 0),
}


def pixels_of(slide):
    """As OpenSlide shows them, inside the bounds."""
    edges = [
        slide.properties.get(f"openslide.bounds-{key}") for key in ("x", "y", "width", "height")
    ]
    x, y, *size = map(int, edges) if edges[0] else (0, 0, *slide.dimensions)
    pixels = np.asarray(slide.read_region((x, y), 0, size))
    return np.where(pixels[..., 3:], pixels[..., :3], 255).astype(int)


def scale_of(slide):
    return [float(slide.properties[f"openslide.mpp-{axis}"]) for axis in "xy"]


def complaints_about(files):
    commands = [[required_program("dciodvfy"), file] for file in files]
    commands.append([required_program("dcentvfy"), *files])
    said = "".join(subprocess.run(each, capture_output=True, text=True).stderr for each in commands)
    assert said.count("VLWholeSlideMicroscopyImage") == len(files)
    # There is no patient or study to name, which only an index on a disc would need.
    return [line for line in said.splitlines() if " - " in line and "DICOMDIR" not in line]


def in_both_formats(folder, **others):
    return {format: {"to": folder, "format": format, **others} for format in ("dicom", "ome-tiff")}


@pytest.mark.parametrize("kind", SOURCES)
def test_a_conversion_is_valid_and_keeps_the_pixels_and_the_scale(kind, inbox, out, ims):
    write, is_copied = SOURCES[kind]
    source = openslide.OpenSlide(path := write(inbox))
    report = api.run(path, out, render=False, deliver=in_both_formats(ims))
    assert sorted(each.name for each in report.deliveries) == ["a", "a.ome.tiff"]
    levels, expected = sorted((ims / "a").iterdir()), pixels_of(source)
    assert complaints_about(levels) == []
    dicom = openslide.OpenSlide(levels[0])
    with WsiDicom.open(ims / "a") as series, tifffile.TiffFile(ims / "a.ome.tiff") as ome:
        read_back = [
            pixels_of(dicom),
            np.asarray(series.read_region((0, 0), 0, dicom.dimensions)),
            pixels_of(openslide.OpenSlide(ims / "a.ome.tiff")),
            ome.asarray(),
            imagecodecs.tiff_decode((ims / "a.ome.tiff").read_bytes())[..., :3],
        ]
        ome_levels = [level.asarray() for level in ome.series[0].levels]
        stated = ElementTree.fromstring(ome.ome_metadata).find(".//{*}Pixels").attrib
        # Bio-Formats shows such a level in pink.
        tags = [level.keyframe.tags for level in ome.series[0].levels]
        assert (1, 1) not in [each.valueof("YCbCrSubSampling") for each in tags]
        profile = ome.pages.first.iccprofile
    for pixels in read_back:
        assert np.abs(pixels - expected).mean() <= (0 if is_copied else 2)
    assert tuple(level.shape[1::-1] for level in ome_levels) == dicom.level_dimensions
    assert max(dicom.level_dimensions[-1]) < 1100
    assert np.abs(ome_levels[-1].mean((0, 1)) - expected.mean((0, 1))).max() < 12
    assert scale_of(dicom) == pytest.approx(scale_of(source))
    assert [float(stated[f"PhysicalSize{axis}"]) for axis in "XY"] == pytest.approx(
        scale_of(source)
    )
    header = pydicom.dcmread(levels[0])
    assert (header.ImageType[0], header.ContainerIdentifier) == ("ORIGINAL", "a")
    # A decoder that is given one frame alone, and that finds it by the table of offsets.
    frame = pydicom.encaps.get_frame(header.PixelData, 1, number_of_frames=header.NumberOfFrames)
    side = header.Rows
    assert np.abs(imagecodecs.jpeg8_decode(frame) - expected[:side, side : 2 * side]).mean() < 2
    if kind == "aperio":
        assert header.OpticalPathSequence[0].ICCProfile == profile == PROFILE
        assert header.OpticalPathSequence[0].ObjectiveLensPower == 20
        assert not dicom.associated_images
    assert not any(PATIENT.encode() in file.read_bytes() for file in (*levels, ims / "a.ome.tiff"))


def test_a_corrected_slide_is_marked_as_derived_and_names_no_one(inbox, out, ims):
    described = "AppMag = 20|MPP = 0.5|ScanScope ID = SS7654|Date = 03/04/21|Time = 05:06:07"
    write_svs(inbox / "Xanthippe.svs", description=described)
    env = {"STAINQC_DELIVER": json.dumps(in_both_formats(str(ims), what="corrected"))}
    stainqc("run", inbox, "--out", out, env=env)
    levels, ome = list(ims.glob("Xanthippe.corrected/*")), ims / "Xanthippe.corrected.ome.tiff"
    assert complaints_about(levels) == []
    header = pydicom.dcmread(levels[0])
    assert (header.ImageType[0], header.ContainerIdentifier) == ("DERIVED", "stainqc-1")
    with tifffile.TiffFile(ome) as tiff:
        for text in (header.DerivationDescription, tiff.ome_metadata):
            assert "Derived by stainqc" in text and "darkened" in text
    corrected = pixels_of(openslide.OpenSlide(out / "slides/Xanthippe.svs/corrected.tiff"))
    for file in (levels[0], ome):
        assert (pixels_of(openslide.OpenSlide(file)) == corrected).all()
        for word in ("Xanthippe", PATIENT, "SS7654", "20210304", "2021-03-04"):
            assert word.encode() not in file.read_bytes()


@pytest.mark.parametrize("table", [{"what": "corrected"}, {"with_names": False}])
def test_a_dicom_original_names_no_one_where_no_names_are_wanted(inbox, out, ims, table):
    slide = write_dicom(inbox / "a.dcm", picture(256, 256), generate_uid())
    deliver = {"ims": {"to": ims, "format": "dicom", **table}}
    assert api.run(slide, out, stages=["probe"], deliver=deliver).corrected.state == "unchanged"
    (copy,) = ims.rglob("*.dcm")
    assert PATIENT.encode() in slide.read_bytes() and PATIENT.encode() not in copy.read_bytes()
    assert (pixels_of(openslide.OpenSlide(copy)) == pixels_of(openslide.OpenSlide(slide))).all()


def test_a_case_is_one_study(inbox, out, ims):
    settings = {"identity": {"name_pattern": r"(?P<identifier>(?P<case>C\d)-\d)"}, "render": False}
    headers = []
    for seed, name in enumerate(("C1-1 x", "C1-2 x", "C2-1 x")):
        slide = write_tiff(inbox / f"{name}.tiff", picture(seed=seed))
        api.run(slide, out, deliver={"ims": {"to": ims, "format": "dicom"}}, **settings)
        headers.append(pydicom.dcmread(ims / name / "level-0.dcm"))
    first, second, other = headers
    assert (second.ContainerIdentifier, second.AccessionNumber) == ("C1-2", "C1")
    assert first.StudyInstanceUID == second.StudyInstanceUID != other.StudyInstanceUID
    assert first.SeriesInstanceUID != second.SeriesInstanceUID


def test_a_conversion_that_would_lose_something_is_refused(inbox, out, ims):
    table = {"to": ims, "format": "ome-tiff"}
    stack = write_dicom(inbox / "stack.dcm", [picture(256, 256)] * 2, generate_uid())
    with pytest.raises(api.StainQCError, match="several focal planes"):
        api.run(stack, out, render=False, deliver={"ims": table})
    table |= {"format": "dicom", "when": "held"}
    unscaled = write_tiff(inbox / "a.tiff", picture(brightness=60), mpp=None)
    with pytest.raises(api.StainQCError, match="scale, which is unknown"):
        api.run(unscaled, out, render=False, deliver={"ims": table})
    assert not any(ims.iterdir())


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    orthanc = Orthanc(tmp_path_factory.mktemp("orthanc"), required_program("Orthanc", "/usr/sbin"))
    yield orthanc
    orthanc.stop()


@pytest.fixture
def orthanc(server):
    server.empty()
    return server


def test_a_server_gets_each_series_once_after_an_outage(inbox, out, orthanc):
    scan = write_svs(inbox / "a.svs", **AS_APERIO)
    own = write_dicom(inbox / "b.dcm", picture(256, 256), series := generate_uid())
    run = ("run", inbox, "--out", out, "--no-render")
    env = {"STAINQC_DELIVER__PACS__TO": orthanc.url}
    orthanc.stop()
    away = stainqc(*run, env=env, status=1)
    orthanc.start()
    assert "Not delivered to pacs (2)" in away.stdout and "Connection refused" in away.stderr
    stainqc(*run, env=env)
    stored = orthanc.instances()
    stainqc(*run, env=env)
    assert len(stored) == 2 and orthanc.instances() == stored
    assert PASSWORD not in away.stdout + away.stderr and not any(out.glob(".outgoing/*"))

    session = create_session_from_user_pass("lab", PASSWORD)
    client = DICOMwebClient(f"{orthanc.root}/dicom-web", session)
    (as_it_was,) = client.retrieve_series("1.2", series, media_types=(("application/dicom", "*"),))
    assert as_it_was.PixelData == pydicom.dcmread(own).PixelData
    assert as_it_was.PatientName == PATIENT
    uid = report_in(out, "a.svs")["deliveries"][0]["name"]
    (found,) = orthanc.http.post("/tools/lookup", content=uid).json()
    (instance,) = orthanc.http.get(f"/series/{found['ID']}").json()["Instances"]
    frame = imagecodecs.png_decode(orthanc.http.get(f"/instances/{instance}/preview").content)
    assert np.abs(frame - pixels_of(openslide.OpenSlide(scan))[:240, :240]).mean() < 1


def test_an_upload_that_broke_is_completed_and_not_repeated(inbox, out, orthanc, monkeypatch):
    slide, whole = write_tiff(inbox / "a.tiff", steps=(1, 2, 4)), dicomweb._Multipart
    settings = {"render": False, "deliver": {"pacs": {"to": orthanc.url}}}
    hand_over = dicomweb.DicomWeb.hand_over

    def break_off(self, staging):
        hand_over(self, staging)
        raise ConnectionResetError(104, "the cable was pulled")

    with monkeypatch.context() as broken, pytest.raises(api.StainQCError, match="cable"):
        broken.setattr(dicomweb, "_Multipart", lambda files: whole(files[:1]))
        broken.setattr(dicomweb.DicomWeb, "hand_over", break_off)
        api.run(slide, out, **settings)
    first = orthanc.instances()
    assert api.run(slide, out, **settings).deliveries[0].state == "delivered"
    assert (len(first), len(every := orthanc.instances())) == (1, 3)
    assert first.items() < every.items()


@pytest.mark.parametrize(
    ("wrong", "right", "message"),
    [("not-it", PASSWORD, "401 Unauthorized. Check the user"), ("/dicom", "/dicom-web", "404")],
)
def test_a_wrong_password_or_address_is_named(inbox, out, orthanc, wrong, right, message):
    slide = write_tiff(inbox / "a.tiff")
    with pytest.raises(api.StainQCError, match=message) as refusal:
        api.run(
            slide, out, render=False, deliver={"pacs": {"to": orthanc.url.replace(right, wrong)}}
        )
    assert "lab:" not in str(refusal.value) and not orthanc.instances()
    api.run(slide, out, render=False, deliver={"pacs": {"to": orthanc.url}})
    assert len(orthanc.instances()) == 1


@contextmanager
def stand_in_server(stored, searched=(405, "text/plain", "")):
    """Each answer is a status, a type and a body. Yields its table and each upload's token."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.answer(*searched)

        def do_POST(self):
            if b"DICM" not in self.rfile.read(int(self.headers["Content-Length"])):
                self.send_error(400)
                return
            uploads.append(self.headers["Authorization"])
            self.answer(*stored)

        def answer(self, status, kind, said):
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            self.wfile.write(said.encode())

    uploads = []
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as store:
        threading.Thread(target=store.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield {"pacs": {"to": f"http://127.0.0.1:{store.server_port}", "token": "abc"}}, uploads
        finally:
            store.shutdown()


@pytest.mark.parametrize(
    ("status", "kind", "said", "message"),
    [
        (200, "application/dicom+json", "{}", None),
        (202, "application/dicom+json", STORED_WITH_A_WARNING, None),
        (202, "application/dicom+json", FAILED_INSTANCE, r"only a part \(DICOM status 272\)"),
        (202, "application/dicom+xml", "<NativeDicomModel/>", "only a part"),
        (200, "text/html", "<p>Sign in", "a web page"),
        (307, "text/plain", "", "307"),
    ],
)
def test_a_server_that_only_stores_is_believed_only_if_it_says_so(
    inbox, out, status, kind, said, message
):
    with (
        stand_in_server((status, kind, said)) as (deliver, uploads),
        pytest.raises(api.StainQCError, match=message) if message else nullcontext(),
    ):
        api.run(write_tiff(inbox / "a.tiff"), out, render=False, deliver=deliver)
    assert uploads == ["Bearer abc"]


@pytest.mark.parametrize("said", ["OK", '{"status": "up"}'])
def test_a_service_that_says_yes_to_anything_gets_no_slide(inbox, out, said):
    with (
        stand_in_server(yes := (200, "application/json", said), yes) as (deliver, uploads),
        pytest.raises(api.StainQCError, match="not DICOMweb"),
    ):
        api.run(write_tiff(inbox / "a.tiff"), out, render=False, deliver=deliver)
    assert not uploads


@pytest.mark.parametrize(("status", "states"), [(503, []), (409, []), (504, ["recalled"])])
def test_a_slide_that_is_held_after_a_refusal_is_sent_on_only_if_part_may_have_arrived(
    inbox, out, status, states
):
    slide = write_tiff(inbox / "a.tiff")
    with (
        stand_in_server((status, "text/plain", "")) as (deliver, _),
        pytest.raises(api.StainQCError, match=str(status)),
    ):
        api.run(slide, out, render=False, deliver=deliver)
    with stand_in_server((200, "application/dicom+json", "{}")) as (deliver, uploads):
        stage = {"probe": {"darkest": 255}}
        report = api.run(slide, out, render=False, stage=stage, deliver=deliver)
    assert ([each.state for each in report.deliveries], len(uploads)) == (states, len(states))
