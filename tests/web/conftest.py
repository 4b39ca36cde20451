import pytest

from support import PROBE, Daemon
from support.formats import picture, write_tiff

HOSTILE = "<img src=x onerror=alert(1)>'\".tiff"


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    """A daemon that has finished one slide of each kind."""
    folder = tmp_path_factory.mktemp("site")
    inbox = folder / "scanner"
    write_tiff(inbox / "dark.tiff", picture(3000, 2000, brightness=70), steps=(1, 4))
    write_tiff(inbox / "Ünusual.tiff", picture(seed=1))
    write_tiff(inbox / HOSTILE, picture(seed=2))
    (inbox / "cut.svs").write_bytes(b"II*\0")
    with Daemon(folder / "out", inbox, env=PROBE | {"STAINQC_PATIENCE_SECONDS": "0"}) as running:
        running.inbox, running.hostile = inbox, HOSTILE
        running.ids = {path.name: running.wait_for(path.name)["id"] for path in inbox.iterdir()}
        yield running
