import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=40, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")
# Hundreds of child processes would each compile the whole package again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


@pytest.fixture(scope="session")
def real_data():
    """The folder of public slides and images, which is not part of the repository."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip(f"needs the real slides and images in {folder}")
    return folder


@pytest.fixture(scope="session")
def postgres():
    from support.postgres import Postgres

    server = Postgres()
    yield server
    server.remove()


@pytest.fixture(params=["sqlite", "postgresql"])
def each_database(request, monkeypatch):
    """Runs the test once on each database, chosen as a user would choose it."""
    if request.param == "postgresql":
        monkeypatch.setenv("STAINQC_DATABASE", request.getfixturevalue("postgres").new_database())
    return request.param


@pytest.fixture
def probe(monkeypatch, tmp_path):
    """Selects the quick test stages. Slides with `gated` names wait for the returned file."""
    from support import PROBE

    for name, value in (PROBE | {"PROBE_GATE": str(tmp_path / "gate")}).items():
        monkeypatch.setenv(name, value)
    return tmp_path / "gate"


@pytest.fixture
def inbox(tmp_path):
    (tmp_path / "inbox").mkdir()
    return tmp_path / "inbox"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"
