import json
import time
from types import SimpleNamespace

import pytest
from fastapi.testclient import TestClient
from playwright.sync_api import expect

from stainqc import Settings
from stainqc.store.database import Database
from stainqc.web import throttle
from stainqc.web.app import create_app
from support import Daemon, stainqc, wait_until
from support.browsing import button, look, people_in, press, scan, sign_in
from support.postgres import free_port
from support.servers import Mailbox, nginx

PASSWORD = "open sésame"


def test_a_lab_works_through_nginx_with_tls_postgresql_and_mail(
    tmp_path, inbox, out, probe, postgres, visitor
):
    port, mailbox = free_port(), Mailbox()
    site = f"https://127.0.0.1:{port}"
    settings = {
        "STAINQC_PASSWORD": PASSWORD,
        "STAINQC_PUBLIC_URL": f"{site}/qc",
        "STAINQC_DATABASE": postgres.new_database(),
        "STAINQC_NOTIFY__URLS": json.dumps([mailbox.url]),
        "STAINQC_NOTIFY__WITH_NAMES": "true",
        "STAINQC_DELIVER__VIEWER__TO": str(tmp_path / "viewer"),
    }
    (tmp_path / "viewer").mkdir()
    own = f"http://127.0.0.1:{(own_port := free_port())}"
    # The first leaves the sub-path on, and the second, which stainqc is not told of, strips it.
    locations = f"location /qc {{ proxy_pass {own}; }} location /a/b/ {{ proxy_pass {own}/; }}"
    with (
        mailbox,
        Daemon(out, inbox, "--port", own_port, env=settings) as daemon,
        nginx(tmp_path / "nginx", port, locations),
    ):
        daemon.inbox, daemon.http.base_url = inbox, own
        daemon.http.auth = ("", PASSWORD)
        scan(daemon, "Müller.tiff", brightness=70)
        [mail] = wait_until(lambda: mailbox.messages)
        *lines, link = mail.get_body(("plain",)).get_content().strip().splitlines()
        assert (mail["Subject"], mail["To"]) == ("Slide 1: rescan", "bench@lab.test")
        assert {"Müller.tiff", "The slide is too dark."} <= set(lines)

        ada, ben, missing = visitor(ignore_https_errors=True), visitor(ignore_https_errors=True), []
        for page in (ada, ben):
            page.on("response", lambda answer: answer.status == 404 and missing.append(answer.url))
        ada.goto(link)
        for name, password, words in (
            (" ", PASSWORD, "The name is empty."),
            ("Ada", "sesame", "That is not the password."),
        ):
            sign_in(ada, name, password)
            expect(ada.get_by_role("alert")).to_have_text(words)
        sign_in(ada, "Ada", PASSWORD)
        expect(ada.locator(".title h1")).to_have_text("Müller.tiff")
        [cookie] = ada.context.cookies()
        assert (cookie["path"], cookie["secure"], cookie["httpOnly"]) == ("/qc", True, True)

        ben.goto(f"{site}/a/b/")
        sign_in(ben, "Ben", PASSWORD)
        ben.get_by_role("link", name="Müller.tiff").click()
        look(ben)
        button(ben, "Accept").click()
        expect(ben.get_by_text("Nothing needs a person.")).to_be_visible()
        expect(ada.locator("#standing")).to_contain_text("Ben accepted")
        expect(ada.locator("#facts")).to_contain_text("Delivered")

        with ada.expect_navigation():
            button(ada, "Sign out").click()
        expect(ada.get_by_label("Password")).to_be_visible()
        assert ada.request.get(f"{site}/qc/api/slides").status == 401
        sign_in(ada, "Cy", PASSWORD)
        expect(ada.locator("#person")).to_have_text("Cy")
        look(ada)
        ada.locator("#standing").get_by_role("button", name="Undo").click()
        expect(ada.locator("#reasons")).to_contain_text("Recalled.")
        assert people_in(daemon.wait_for("Müller.tiff")) == ["Ben accepted", "Cy undid “accepted”"]

        ada.goto(f"{site}/qc")
        expect(ada.locator(".row")).to_contain_text("recalled")
        for page in (ada, ben):
            page.get_by_role("link", name="Overview").click()
            expect(page.locator("#outcomes .point").first).to_be_attached()
            page.locator("#destinations").get_by_role("link", name="1").click()
            expect(page.locator(".row")).to_have_count(1)
            for screen in ("Recent decisions", "Measurements", "API"):
                with page.expect_navigation() as shown:
                    page.get_by_role("link", name=screen, exact=True).click()
                assert shown.value.ok
        assert missing == []


def test_without_a_password_a_name_is_asked_for_at_the_first_decision(daemon, visitor):
    [slide], page = scan(daemon, "a.tiff"), visitor()
    look(page, f"{daemon.url}/slides/{slide['id']}")
    page.get_by_label("Note").fill("Fine.")
    button(page, "Accept").click()
    press(page, "Escape")
    expect(page.get_by_label("Your name")).to_be_hidden()
    button(page, "Accept").click()
    page.keyboard.type("Art <b>\n")
    expect(page.locator("#person")).to_have_text("Art <b>")
    assert people_in(daemon.wait_for("a.tiff")) == []
    button(page, "Accept").click()
    expect(page.locator("#toast")).to_contain_text("Accepted a.tiff.")
    standing = daemon.wait_for("a.tiff")["standing"]
    assert (standing["person"], standing["note"]) == ("Art <b>", "Fine.")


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
    assert daemon.http.get("/api/slides", headers=headers).status_code == 403
    for path in ("/api/slides/1/decisions", "/session"):
        assert daemon.http.post(path, json={}, headers=headers).status_code == 403


def test_a_link_from_a_message_opens_but_a_form_is_refused(daemon):
    link, decisions = (
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"},
        "/api/decisions",
    )
    assert daemon.http.get("/", headers=link).status_code == 200
    assert daemon.http.post(decisions, data={"kind": "accept"}).status_code == 415
    assert daemon.http.post(decisions, json={"note": "x" * 10**5}).status_code == 413


def test_the_network_needs_a_password(daemon, inbox, out, probe):
    refusal = stainqc("watch", inbox, "--out", out, "--host", "0.0.0.0", status=2).stderr
    assert "STAINQC_PASSWORD" in refusal and not out.exists()
    short = stainqc("watch", inbox, "--out", out, env={"STAINQC_PASSWORD": "short"}, status=2)
    assert "at least 8 characters" in short.stderr
    [from_elsewhere] = daemon.http.post("/session", json={"name": "Ada"}).cookies.jar
    daemon.http.cookies.clear()
    with Daemon(out, inbox, env={"STAINQC_PASSWORD": PASSWORD}) as guarded:
        port = guarded.url.rpartition(":")[2]
        cookie = {"Cookie": f"stainqc-{port}={from_elsewhere.value}"}
        for path in ("/", "/api", "/api/slides", "/api/overview.csv", "/metrics"):
            assert guarded.http.get(path).status_code == 401
            assert guarded.http.get(path, headers=cookie).status_code == 401
            assert guarded.http.get(path, auth=("ada", "open sesame")).status_code == 401
            assert guarded.http.get(path, auth=("ada", PASSWORD)).status_code == 200
        bearer = {"Authorization": f"Bearer {PASSWORD}".encode()}
        assert guarded.http.get("/metrics", headers=bearer).status_code == 200
        assert guarded.http.get("/healthz").status_code == 200
        assert "--port" in stainqc("serve", "--out", out, "--port", port, status=2).stderr


@pytest.fixture
def caller(out):
    """Makes a client with an address of its own, for a page with a password."""
    settings = Settings(password=PASSWORD)
    with Database(out, settings, create=True) as database:
        app = create_app(out, database, settings)
        yield lambda address: TestClient(app, client=(address, 1))


def signing_in(client, password):
    return client.post("/session", json={"name": "Ada", "password": password}).status_code


def test_guessing_the_password_shuts_that_address_out_for_a_minute(caller, monkeypatch):
    guesser, colleague = caller("guesser"), caller("guesser")
    assert signing_in(colleague, PASSWORD) == 204
    for number in range(5):
        assert signing_in(guesser, f"by form {number}") == 403
        assert guesser.get("/api/slides", auth=("", f"by header {number}")).status_code == 401
    assert signing_in(guesser, PASSWORD) == 429
    refused = guesser.get("/api/slides", auth=("", PASSWORD))
    assert (refused.status_code, refused.headers["Retry-After"]) == (429, "60")
    assert colleague.get("/api/slides").status_code == 200
    assert signing_in(caller("elsewhere"), PASSWORD) == 204
    later = SimpleNamespace(monotonic=lambda: time.monotonic() + 60)
    monkeypatch.setattr(throttle, "time", later)
    assert signing_in(guesser, PASSWORD) == 204


def test_many_addresses_gain_little_and_one_old_password_shuts_nobody_out(caller):
    assert {signing_in(caller("monitor"), "the old one") for _ in range(20)} == {403}
    answers = [signing_in(caller(f"address {number}"), f"{number}") for number in range(100)]
    assert answers == [403] * 99 + [429]
