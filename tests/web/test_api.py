import datetime
import html
import io
import re
import subprocess
import unicodedata

import numpy as np
import pytest
from PIL import Image

from support import required_program
from support.browsing import people_in, scan
from support.formats import picture, write_tiff

UNUSUAL = unicodedata.normalize("NFD", "Ünusual.tiff")


@pytest.fixture(scope="module", autouse=True)
def slides(daemon):
    """One of each kind, with the IDs 1 to 3."""
    write_tiff(daemon.inbox / "dark.tiff", picture(3000, 2000, brightness=70), steps=(1, 4))
    dark, unusual = daemon.wait_for("dark.tiff"), *scan(daemon, UNUSUAL)
    (daemon.inbox / "cut.svs").write_bytes(b"II*\0")
    return dark, unusual, daemon.wait_for("cut.svs")


def names(daemon, **filters):
    answer = daemon.http.get("/api/slides", params=filters).raise_for_status()
    return [slide["name"] for slide in answer.json()["slides"]]


def picture_at(daemon, path):
    answer = daemon.http.get(f"/api/slides/1/{path}").raise_for_status()
    return np.asarray(Image.open(io.BytesIO(answer.content)).convert("RGBA"))


def test_the_worklist_is_worst_first_and_filters(daemon, slides):
    today, last = datetime.date.today(), datetime.datetime.fromisoformat(slides[2]["arrived_at"])
    assert names(daemon) == names(daemon, view="open") == ["dark.tiff", "cut.svs", UNUSUAL]
    assert names(daemon, search="üNUS") == [UNUSUAL]
    assert names(daemon, search="%") == names(daemon, search="' OR 1=1 --") == []
    assert names(daemon, verdict="Damaged") == names(daemon, limit=1, offset=1) == ["cut.svs"]
    assert len(names(daemon, source="scanner", since=today - datetime.timedelta(1), until="")) == 3
    assert (
        names(daemon, until=today - datetime.timedelta(2)) == names(daemon, gate="released") == []
    )
    far_east = last.astimezone(datetime.timezone(datetime.timedelta(hours=9)))
    for since in (last, far_east, last.astimezone().replace(tzinfo=None)):
        assert names(daemon, since=since.isoformat()) == ["cut.svs"]
    assert daemon.http.get(f"/api/slides?since={far_east.isoformat()}").json()["total"] == 1


@pytest.mark.parametrize(
    ("path", "status", "words"),
    [
        ("/api/slides/99999999999999999999", 404, "There is no slide"),
        ("/api/slides?since=yesterday", 422, "“since” is a day or a time, such as"),
        ("/api/slides?since=0001-01-01T00:00&until=9999-12-31", 200, "dark.tiff"),
        ("/api/slides?verdikt=pass", 422, "Did you mean verdict?"),
        ("/api/slides?verdict=good", 422, "The verdict is one of"),
        ("/api/slides?source=scaner", 422, "Did you mean scanner?"),
        ("/api/slides?search=%00", 422, "cannot be stored"),
        ("/api/slides/1/files/..%2F..%2Fstainqc.db", 404, "no such file"),
        ("/api/slides/1/tiles/original/99/0/0.jpg", 422, "The level is at most"),
        ("/api/slides/3/crops/0/0.jpg", 404, "Only a slide with a verdict"),
        ("/api/cohort?measurement=none", 200, '"distribution":null'),
        ("/api/overview?since=2026-03-02&until=2026-03-01", 422, "before it starts"),
        ("/api/overview?since=0001-01-01&until=9999-12-31", 200, '"scans":3'),
        ("/overview?until=soon", 422, "“until” is a day, such as"),
        ("/?page=7", 200, "dark.tiff"),
        ("/slides/3", 200, "There is no picture"),
        ("/no/such/page", 404, 'href="../../static/base.css"'),
    ],
)
def test_odd_requests_get_plain_answers(daemon, path, status, words):
    answer = daemon.http.get(path)
    assert (answer.status_code, words in answer.text) == (status, True), answer.text


def test_tiles_crops_and_a_plugins_mask_are_served(daemon):
    original, corrected = (
        picture_at(daemon, f"tiles/{kind}/1/0/0.jpg") for kind in ("original", "corrected")
    )
    assert corrected[:490, :, :3].mean() == pytest.approx(original[:490, :, :3].mean() / 2, abs=1.5)
    tile, crop = (
        picture_at(daemon, f"{at}.jpg") for at in ("tiles/original/0/0/0", "crops/384/128")
    )
    assert np.abs(crop - tile[:256, 256:].astype(int)).mean() < 1
    assert (picture_at(daemon, "overlays/corner.png")[..., 3] == [[255, 0], [0, 0]]).all()
    assert max(picture_at(daemon, "preview.jpg").shape) == 320


def test_decisions_are_refused_whole_or_stand_beside_the_verdict(daemon, slides):
    def post(path, **body):
        answer = daemon.http.post(f"/api/{path}", json={"person": "Ada"} | body)
        return answer.json() if answer.is_success else (answer.status_code, answer.json()["detail"])

    one, seen = "slides/2/decisions", [{key: it[key] for key in ("id", "version")} for it in slides]
    assert post(one, kind="accept", person=" ") == (422, "The person is empty.")
    assert post(one, kind="accept", person=None)[0] == 422
    assert "newer result" in post(one, kind="accept", result_id=999)[1]
    assert post("slides/2/rescan", rescan="0001") == (
        409,
        "There is no slide 0001 in these results.",
    )
    assert post("slides/2/rescan", rescan="")[1].startswith("The rescan is empty.")
    slide = post(one, kind="accept", note="Fine.")
    assert (slide["verdict"], slide["decision"], slide["gate"]) == ("review", "accept", "released")
    assert names(daemon)[-1:] == names(daemon, decision="Accept") == [UNUSUAL]
    assert post("decisions", kind="rescan", slides=seen)[0] == 409
    assert names(daemon, decision="rescan") == []
    made = {"id": slide["standing"]["id"], "slide_id": 1}
    assert post("decisions/undo", decisions=[made])[0] == 404
    assert post("decisions/undo", decisions=[made | {"slide_id": 2}])[0]["slide"]["gate"] == "held"
    assert people_in(daemon.wait_for(UNUSUAL)) == ["Ada accepted", "Ada undid “accepted”"]


def test_every_route_has_an_example_that_works(daemon, tmp_path):
    required_program("curl")
    page, schema = daemon.http.get("/api").text, daemon.http.get("/api/openapi.json").json()
    start, *examples = map(html.unescape, re.findall(r"<pre[^>]*>(.*?)</pre>", page, re.DOTALL))
    assert len(examples) == sum(map(len, schema["paths"].values()))
    # What differs between these slides and a reader's.
    own = {"focus.blur_share": "probe.brightness", "tissue.png": "corner.png"}
    for example in examples:
        slide = daemon.http.get("/api/slides/1").json()
        own |= {'"1.1"': f'"{slide["version"]}"'}
        own |= {'"id": 2, "slide': f'"id": {(slide["standing"] or {}).get("id")}, "slide'}
        for theirs, ours in own.items():
            example = example.replace(theirs, ours)
        script = f"export no_proxy='*'\n{start}\n{example}"
        done = subprocess.run(["bash", "-c", script], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, example + done.stdout
