import datetime
import io

import numpy as np
import pytest
from PIL import Image

from support import Daemon, stainqc


def names(daemon, **filters):
    return [
        slide["name"] for slide in daemon.http.get("/api/slides", params=filters).json()["slides"]
    ]


def picture_at(daemon, path):
    answer = daemon.http.get(f"/api/slides/{daemon.ids['dark.tiff']}/{path}")
    assert answer.status_code == 200, answer.text
    return np.asarray(Image.open(io.BytesIO(answer.content)).convert("RGBA"))


def test_the_worklist_is_worst_first_and_filters(daemon):
    today = datetime.date.today()
    assert names(daemon)[:2] == ["dark.tiff", "cut.svs"]
    assert names(daemon, search="üNUS") == ["Ünusual.tiff"]
    assert names(daemon, search="%") == names(daemon, search="' OR 1=1 --") == []
    assert names(daemon, verdict="damaged") == names(daemon, limit=1, offset=1) == ["cut.svs"]
    assert len(names(daemon, source="scanner", since=today - datetime.timedelta(1), until="")) == 4
    assert names(daemon, source="other") == names(daemon, until=today - datetime.timedelta(2)) == []


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("/api/slides/99999999999999999999", 404),
        ("/api/slides?since=yesterday", 422),
        ("/api/slides?since=0001-01-01&until=9999-12-31", 200),
        ("/api/slides?search=%00", 422),
        ("/api/slides/1/files/..%2F..%2Fstainqc.db", 404),
        ("/api/slides/1/tiles/original/99/0/0.jpg", 422),
        ("/api/cohort?measurement=none", 200),
    ],
)
def test_odd_requests_get_plain_answers(daemon, path, status):
    answer = daemon.http.get(path)
    assert answer.status_code == status and (status == 200 or answer.json()["detail"])


def test_tiles_and_a_plugins_mask_are_served(daemon):
    original, corrected = (
        picture_at(daemon, f"tiles/{kind}/1/0/0.jpg") for kind in ("original", "corrected")
    )
    assert corrected[:490, :, :3].mean() == pytest.approx(original[:490, :, :3].mean() / 2, abs=1.5)
    assert (picture_at(daemon, "overlays/corner.png")[..., 3] == [[255, 0], [0, 0]]).all()
    assert max(picture_at(daemon, "preview.jpg").shape) == 320


def test_a_decision_stands_beside_the_verdict(daemon):
    address = f"/api/slides/{daemon.ids['Ünusual.tiff']}/decisions"
    assert daemon.http.post(address, json={"kind": "accept", "person": " "}).status_code == 422
    stale = daemon.http.post(address, json={"kind": "accept", "person": "Ada", "result_id": 999})
    assert (stale.status_code, "newer result" in stale.text) == (409, True)
    slide = daemon.http.post(
        address, json={"kind": "accept", "person": "Ada", "note": "Fine."}
    ).json()
    assert (slide["verdict"], slide["decision"]) == ("review", "accept")
    assert slide["history"][-1] | {"at": ""} == {
        "at": "",
        "what": "accepted",
        "by": "Ada",
        "note": "Fine.",
        "decision_id": 1,
    }
    assert names(daemon)[-1] == "Ünusual.tiff"


def test_the_schema_describes_every_route(daemon):
    paths = daemon.http.get("/api/openapi.json").json()["paths"]
    assert {"/api/slides", "/api/slides/{slide_id}/decisions", "/api/cohort"} <= set(paths)
    page = daemon.http.get("/api").text
    assert all(path in page for path in paths)


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.example"},
        {"Origin": "http://other.example"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "image"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "iframe"},
    ],
)
def test_other_sites_are_refused(daemon, headers):
    decision = {"kind": "accept", "person": "Mallory"}
    assert daemon.http.get("/api/slides", headers=headers).status_code == 403
    assert (
        daemon.http.post("/api/slides/1/decisions", json=decision, headers=headers).status_code
        == 403
    )


def test_a_link_from_a_message_opens_but_a_form_is_refused(daemon):
    link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    assert daemon.http.get("/slides/1", headers=link).status_code == 200
    assert daemon.http.post("/api/slides/1/decisions", data={"kind": "accept"}).status_code == 415
    assert (
        daemon.http.post("/api/slides/1/decisions", json={"note": "x" * 10**5}).status_code == 413
    )


def test_the_network_needs_a_password(inbox, out, probe):
    refusal = stainqc("watch", inbox, "--out", out, "--host", "0.0.0.0", status=2).stderr
    assert "STAINQC_PASSWORD" in refusal and not out.exists()
    with Daemon(out, inbox, env={"STAINQC_PASSWORD": "open sésame"}) as daemon:
        for path in ("/", "/api/slides", "/metrics", "/static/style.css"):
            assert daemon.http.get(path).status_code == 401
            assert daemon.http.get(path, auth=("ada", "open sesame")).status_code == 401
            assert daemon.http.get(path, auth=("ada", "open sésame")).status_code == 200
        bearer = {"Authorization": "Bearer open sésame".encode()}
        assert daemon.http.get("/metrics", headers=bearer).status_code == 200
        assert daemon.http.get("/healthz").status_code == 200
        port = daemon.url.rpartition(":")[2]
        assert "--port" in stainqc("serve", "--out", out, "--port", port, status=2).stderr
