import json
import threading
import time

import pytest

import stainqc as api
from stainqc.settings import NotifySettings
from stainqc.store.database import Database
from stainqc.store.outbox import count_pending, count_unsent
from support import Daemon, stainqc, wait_until
from support.formats import picture, write_tiff

pytestmark = pytest.mark.usefixtures("probe")


def test_a_message_is_retried_across_a_restart_and_names_no_file(inbox, out, webhook):
    settings = {
        "STAINQC_NOTIFY__URLS": json.dumps([webhook.url]),
        "STAINQC_NOTIFY__ON": '["rescan"]',
    }
    webhook.working = False
    write_tiff(inbox / "Xanthippe.tiff", picture(brightness=60))
    write_tiff(inbox / "fine.tiff")
    with Daemon(out, inbox, env=settings) as daemon:
        slide = daemon.wait_for("Xanthippe.tiff")
        wait_until(lambda: webhook.refused)
        assert (slide["corrected"], daemon.metric("notifications_pending")) == ("written", 1)
    with Database(out, api.Settings()) as database, database.reading() as session:
        assert count_unsent(session, NotifySettings(urls=f"{webhook.url}-rotated")) == 0
    webhook.working = True
    with Daemon(out, inbox, env=settings) as daemon:
        wait_until(lambda: daemon.metric("notifications_pending") == 0)
    assert [message.splitlines() for message in webhook.taken] == [
        [f"Slide {slide['id']}: rescan", f"{daemon.url}/slides/{slide['id']}"]
    ]
    assert "secret-token" not in daemon.log.read_text()


def test_names_are_sent_only_on_request(inbox, out, webhook):
    api.run(write_tiff(inbox / "a.tiff"), out, notify={"urls": [webhook.url], "with_names": True})
    assert "a.tiff" in webhook.taken[0]
    with pytest.raises(api.UsageError, match="URL 1"):
        api.run(inbox / "a.tiff", out, notify={"urls": ["nonsense"]})


def titles(messages):
    return [message.splitlines()[0].partition(": ")[2] for message in messages]


def test_a_slow_receiver_gets_one_message(inbox, out, webhook):
    webhook.answers.clear()
    threading.Thread(
        target=lambda: (wait_until(lambda: webhook.taken), time.sleep(5), webhook.answers.set())
    ).start()
    api.run(write_tiff(inbox / "a.tiff"), out, render=False, notify={"urls": webhook.url})
    with Database(out, api.Settings()) as database, database.reading() as session:
        assert (len(webhook.taken), count_pending(session)) == (1, 0)


def test_a_message_that_waits_is_shown_and_dropped_once_it_is_untrue(inbox, out, webhook):
    webhook.working = False
    write_tiff(inbox / "a.tiff", picture(brightness=60))
    settings = {"STAINQC_NOTIFY__URLS": json.dumps([webhook.url]), "STAINQC_RENDER": "false"}
    assert "not sent yet: 1" in stainqc("run", inbox, "--out", out, env=settings).stdout
    assert "not sent yet: 1" in stainqc("status", "--out", out).stdout
    api.run(write_tiff(inbox / "a.tiff"), out, render=False)
    webhook.working = True
    stainqc("rejudge", "--out", out, env=settings)
    assert webhook.taken == [] and "not sent" not in stainqc("status", "--out", out).stdout


def test_rejudge_announces_a_changed_verdict_with_no_link_to_a_page_that_is_not_there(
    inbox, out, webhook
):
    api.run(write_tiff(inbox / "a.tiff"), out, render=False)
    urls = {"STAINQC_NOTIFY__URLS": json.dumps([webhook.url])}
    log = stainqc("rejudge", "--out", out, env=urls | {"STAINQC_STAGE__PROBE__DARKEST": "250"})
    assert webhook.taken == ["Slide 1: rescan"]
    assert {"was": "review", "verdict": "rescan"}.items() <= json.loads(log.stderr).items()


def test_a_persons_rescan_is_announced_and_an_acceptance_withdraws_a_message(inbox, out, webhook):
    def decide(kind):
        daemon.http.post(
            f"/api/slides/{slide['id']}/decisions", json={"kind": kind, "person": "Ada"}
        )

    write_tiff(inbox / "a.tiff")
    settings = {
        "STAINQC_NOTIFY__URLS": json.dumps([webhook.url]),
        "STAINQC_NOTIFY__ON": '["rescan"]',
    }
    webhook.working = False
    with Daemon(out, inbox, env=settings | {"STAINQC_RENDER": "false"}) as daemon:
        slide = daemon.wait_for("a.tiff", state="done")
        decide("rescan")
        wait_until(lambda: "does not take messages" in daemon.http.get("/healthz").text)
        decide("accept")
        wait_until(lambda: daemon.metric("notifications_pending") == 0)
    assert set(titles(webhook.refused)) == {"rescan"}
    assert '"decision": "rescan"' in daemon.log.read_text()


@pytest.mark.parametrize(("host", "loopback"), [("0.0.0.0", "127.0.0.1"), ("::", "[::1]")])
def test_no_link_leads_to_the_address_that_means_all(host, loopback):
    assert api.Settings(host=host).link_url(serves_page=True) is None
    assert api.Settings(host=host).page_url == f"http://{loopback}:8642"
    public = api.Settings(host=host, public_url="https://qc.example.org/")
    assert public.link_url(serves_page=False) == "https://qc.example.org"
