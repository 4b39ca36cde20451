import contextlib
import json
import shutil
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from sqlalchemy import func, select

from stainqc import Report, load_settings
from stainqc.daemon.service import watching
from stainqc.store.decisions import decide
from stainqc.store.models import Slide
from support import PLUGINS, wait_until
from support.formats import picture, write_tiff


class Watched:
    def __init__(self, service):
        self.service, self.database = service, service.loop.database

    def slides(self):
        with self.database.reading() as session:
            return {slide.name: slide for slide in session.scalars(select(Slide))}

    def wait_for(self, name, **fields):
        fields = fields or {"state": "done", "corrected": "written"}

        def arrived():
            slide = self.slides().get(name)
            return slide and all(getattr(slide, key) == fields[key] for key in fields) and slide

        return wait_until(arrived)

    def count(self, table, **fields):
        with self.database.reading() as session:
            return session.scalar(select(func.count()).select_from(table).filter_by(**fields))

    def wait_for_deliveries(self, name, *states):
        """Until the slide's published report says so. Returns its deliveries."""

        def said():
            slide = self.slides().get(name)
            folder = slide and slide.finished_at and self.service.loop.results.of(slide.folder)
            with contextlib.suppress(FileNotFoundError):
                found = Report.load(folder).deliveries if folder else []
                return tuple(each.state for each in found) == states and found

        return wait_until(said)

    def decide(self, slide, kind):
        with self.database.writing.begin() as session:
            decide(session, session.get(Slide, slide.id), kind, "Ada")

    def catch_up(self, inbox):
        """Whatever arrived before this call has been dealt with when it returns."""
        name = f"marker-{time.monotonic_ns()}.tiff"
        write_tiff(inbox / name, picture(64, 64))
        self.wait_for(name)

    def names(self):
        return sorted(name for name in self.slides() if not name.startswith("marker-"))


@pytest.fixture
def watch(inbox, out):
    """Starts a daemon in a thread of this process."""

    @contextlib.contextmanager
    def start(*folders, out=out, **flags):
        flags = {"settle_seconds": 0.3, "scan_seconds": 0.3, "workers": 1} | flags
        with watching(folders or [inbox], out, load_settings(**flags)) as service:
            thread = threading.Thread(target=service.run)
            thread.start()
            try:
                yield Watched(service)
            finally:
                service.loop.ask_to_stop()
                thread.join()

    return start


@pytest.fixture
def passing(probe, tmp_path, monkeypatch):
    """The quick stages, under which a bright slide passes. Returns the plugins folder."""
    plugins = shutil.copytree(PLUGINS, tmp_path / "plugins")
    shutil.copy(PLUGINS.with_name("passing.py"), plugins)
    monkeypatch.setenv("STAINQC_PLUGINS", str(plugins))
    monkeypatch.setenv("PROBE_ALONE", "1")
    return plugins


@pytest.fixture
def ims(tmp_path):
    """A destination."""
    (tmp_path / "ims").mkdir()
    return tmp_path / "ims"


@pytest.fixture
def webhook():
    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            (server.taken if server.working else server.refused).append(message["message"])
            server.answers.wait()
            self.send_response(200 if server.working else 500)
            self.end_headers()

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Hook)
    server.working, server.taken, server.refused = True, [], []
    server.answers = threading.Event()
    server.answers.set()
    server.url = f"json://127.0.0.1:{server.server_port}/secret-token"
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()
