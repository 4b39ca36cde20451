from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def deploy():
    return Path(__file__).resolve().parents[2] / "deploy"
