"""Opens the database and brings it up to date."""

import os
import shutil
from importlib import resources
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

from sqlalchemy import URL, Connection, Engine, create_engine, event, inspect, text
from sqlalchemy.exc import DBAPIError, OperationalError
from sqlalchemy.orm import sessionmaker

from stainqc.errors import StainQCError, UsageError, how_to_install
from stainqc.settings import Settings

from .address import database_url, printable_name, sqlite_file
from .folder import ResultsFolder
from .inodes import inode_of
from .models import Base
from .mounts import network_file_system
from .ownership import claim, refuse_another_folder

_MIGRATIONS = Path(str(resources.files("stainqc.migrations")))
_SQLITE_HEADER = b"SQLite format 3\0"
_BUSY_SECONDS = 5


class DatabaseUnusable(StainQCError):
    """The database cannot be opened. It has been left as it was."""


class Database:
    """`with database.reading() as session` reads; `with database.writing.begin()` also commits."""

    def __init__(self, out: Path | None, settings: Settings, *, create: bool = False) -> None:
        """`out` is None only for a look at the database of the settings, whoever it belongs to."""
        url = database_url(out or Path(), settings)
        self.name, self.file = printable_name(url), sqlite_file(out or Path(), settings)
        self._scratch: TemporaryDirectory[str] | None = None
        self._frozen = False
        if self.file:
            _refuse_network_storage(self.file)
            if not create and not self.file.is_file():
                raise UsageError(f"There are no results in {out}: {self.file} does not exist.")
            self.file.parent.mkdir(parents=True, exist_ok=True)
            # SQLite writes beside the file even to read it, unless told that it cannot change.
            if not os.access(self.file.parent, os.W_OK) and not os.path.exists(f"{self.file}-wal"):
                frozen = {"uri": "true", "mode": "ro", "immutable": "1"}
                url = url.set(database=self.file.absolute().as_uri(), query=frozen)
                self._frozen = not create
        self._connect(url)
        try:
            self._migrate()
            if self.file and create:  # or one slow reader would stop the writer
                self._outside_transaction("PRAGMA journal_mode=WAL")
            if out and settings.database:
                self._check_owner(ResultsFolder(out), claims=create)
        except DBAPIError as error:
            self.close()
            raise DatabaseUnusable(
                f"The database {self.name} cannot be used: {error.orig}. It has been left as it is."
            ) from error
        except StainQCError:
            self.close()
            raise
        self._inode = self.file and inode_of(self.file)

    @property
    def was_deleted(self) -> bool:
        """SQLite would go on writing to such a file, and no one could read it."""
        return bool(self.file and inode_of(self.file) != self._inode)

    def reconnect(self) -> None:
        """A connection that was made while the file was read-only stays so."""
        self.engine.dispose()

    def fault(self) -> str | None:
        """Why the database does not work, if it does not."""
        try:
            with self.engine.connect() as connection:
                connection.execute(text("SELECT id FROM slides LIMIT 1"))
            if self.was_deleted:
                return "the database file has been deleted"
            # An open connection goes on answering from its cache after the file is ruined.
            if self.file and _header(self.file) != _SQLITE_HEADER:
                return "the database file is damaged"
        except (DBAPIError, OSError) as error:
            return f"the database does not answer ({type(error).__name__})"
        return None

    def erase_deleted(self) -> None:
        """Empties SQLite's log, which still holds the rows that were just deleted."""
        if self.file:
            self._outside_transaction("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        self.engine.dispose()
        if self._scratch:
            self._scratch.cleanup()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        self.close()
        if isinstance(error, OperationalError):
            raise DatabaseUnusable(f"The database cannot be used: {error.orig}.") from error

    def _connect(self, url: URL) -> None:
        self.engine = _sqlite_engine(url) if self.file else _server_engine(url)
        self.reading = sessionmaker(self.engine, expire_on_commit=False)
        self.writing = sessionmaker(
            self.engine.execution_options(writes=True), expire_on_commit=False
        )

    def _check_owner(self, results: ResultsFolder, *, claims: bool) -> None:
        with self.writing.begin() if claims else self.reading() as session:
            (claim if claims else refuse_another_folder)(session, results)

    def _read_a_copy(self, file: Path) -> None:
        """Older results on read-only storage are brought up to date in a temporary file."""
        self.engine.dispose()
        self._scratch = TemporaryDirectory()
        copy = shutil.copyfile(file, Path(self._scratch.name, file.name))
        self._connect(URL.create("sqlite", database=str(copy)))

    def _migrate(self) -> None:
        known = sorted(path.name[:4] for path in (_MIGRATIONS / "versions").glob("[0-9]*.py"))
        with self.engine.connect() as connection:
            revision = _revision(connection)
        if revision == known[-1]:
            return
        if revision and revision not in known:
            raise DatabaseUnusable(
                f"The database was written by a newer stainqc (format {revision}; this one knows "
                f"up to {known[-1]}). It has been left as it is. Upgrade stainqc."
            )
        if not revision and not self._frozen:
            with self.writing.begin() as session:
                if not inspect(session.connection()).get_table_names():
                    _create_tables(session.connection(), known[-1])
                    return
        from alembic import command, config  # slow to import, and rarely needed

        if self._frozen and self.file:
            self._read_a_copy(self.file)
        with self.writing.begin() as session:
            alembic = config.Config(attributes={"connection": session.connection()})
            alembic.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
            command.upgrade(alembic, "head")
        if self._scratch:  # or a change to the copy would pass for one to the results
            read_only = {"uri": "true", "mode": "ro"}
            copy = Path(str(self.engine.url.database)).as_uri()
            self.engine.dispose()
            self._connect(URL.create("sqlite", database=copy, query=read_only))

    def _outside_transaction(self, statement: str) -> None:
        with self.engine.connect().execution_options(bare=True) as connection:
            connection.exec_driver_sql(statement)


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    return connection.scalar(text("SELECT version_num FROM alembic_version"))


def _create_tables(connection: Connection, revision: str) -> None:
    """What the migrations would make of an empty database, in a tenth of their time."""
    Base.metadata.create_all(connection, checkfirst=False)
    connection.exec_driver_sql(
        "CREATE TABLE alembic_version (version_num VARCHAR(32) NOT NULL, "
        "CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num))"
    )
    connection.execute(text("INSERT INTO alembic_version VALUES (:new)"), {"new": revision})


_headers: dict[tuple[int, int], int] = {}


def _header(file: Path) -> bytes:
    # The descriptor stays open: closing any would drop this process's SQLite locks on the file.
    status = file.stat()
    if (identity := (status.st_dev, status.st_ino)) not in _headers:
        _headers[identity] = os.open(file, os.O_RDONLY)
    return os.pread(_headers[identity], len(_SQLITE_HEADER), 0)


def _refuse_network_storage(file: Path) -> None:
    # SQLite's locks and shared memory do not hold there.
    if kind := network_file_system(file):
        raise UsageError(
            f"{file} is on network storage ({kind}), where SQLite gets corrupted. Put it "
            'elsewhere with the `database` setting: "sqlite:////var/lib/stainqc/stainqc.db" or a '
            "PostgreSQL URL."
        )


def _sqlite_engine(url: URL) -> Engine:
    engine = create_engine(
        url, connect_args={"timeout": _BUSY_SECONDS, "isolation_level": None}, hide_parameters=True
    )

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        for pragma in ("foreign_keys=ON", "secure_delete=ON", "synchronous=FULL"):
            connection.execute(f"PRAGMA {pragma}")
        # SQLite's own lower() knows ASCII only.
        connection.create_function(
            "lower", 1, lambda name: name and name.lower(), deterministic=True
        )

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        # A reader that turns writer fails at once instead of waiting, so writers lock first.
        options = connection.get_execution_options()
        if not options.get("bare"):
            connection.exec_driver_sql("BEGIN IMMEDIATE" if options.get("writes") else "BEGIN")

    return engine


def _server_engine(url: URL) -> Engine:
    timeouts = {"connect_timeout": 5, "keepalives_idle": 30, "tcp_user_timeout": 60_000}
    try:
        return create_engine(url, pool_pre_ping=True, connect_args=timeouts, hide_parameters=True)
    except ImportError:
        raise UsageError(f"PostgreSQL needs psycopg. {how_to_install('postgresql')}") from None
