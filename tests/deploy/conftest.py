import os
import shutil
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def deploy():
    return Path(__file__).resolve().parents[2] / "deploy"


@pytest.fixture(scope="session")
def program():
    """Finds a program, or skips the test."""

    def find(name):
        return shutil.which(name) or pytest.skip(f"needs the {name} program")

    return find


@pytest.fixture(scope="session")
def clean_environment():
    """Without any settings of the person who runs the tests."""
    return {name: os.environ[name] for name in ("PATH", "HOME") if name in os.environ}
