import pytest

from stainqc import load_settings
from stainqc.store.database import Database


@pytest.fixture
def database(out):
    with Database(out, load_settings(), create=True) as opened:
        yield opened


@pytest.fixture
def session(each_database, database):
    with database.writing.begin() as writing:
        yield writing
