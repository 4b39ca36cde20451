import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import stainqc as api
from stainqc.settings import NotifySettings
from stainqc.store.database import Database
from stainqc.store.outbox import count_pending
from support import Daemon, wait_until
from support.formats import picture, write_tiff

pytestmark = pytest.mark.usefixtures("probe")


@pytest.fixture
def webhook():
    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            (server.taken if server.working else server.refused).append(message["message"])
            self.send_response(200 if server.working else 500)
            self.end_headers()

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Hook)
    server.working, server.taken, server.refused = True, [], []
    server.url = f"json://127.0.0.1:{server.server_port}/secret-token"
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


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
        assert count_pending(session, NotifySettings(urls=f"{webhook.url}-rotated")) == 0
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
