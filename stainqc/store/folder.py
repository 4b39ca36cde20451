"""The results folder. Everything appears in it by rename, whole or not at all."""

import errno
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock

from stainqc.errors import UsageError
from stainqc.pipeline.report import ANNOTATIONS_FILE, LOCK_FILE, OVERVIEW_FILE, REPORT_FILE, Report

from .inodes import inode_of

# Less than a slide's masks and pictures can take.
_LEAST_FREE_BYTES = 16 * 2**20


class InUse(UsageError):
    """Another process holds the lock on the results."""


class ResultsFolder:
    def __init__(self, root: Path) -> None:
        self.root = Path(root).resolve()
        self.slides = self.root / "slides"
        self.outgoing = self.root / ".outgoing"
        """Whole copies that wait to be sent to a server."""
        self._work = self.root / ".work"
        self._lock_inode: tuple[int, int] | None = None

    def of(self, folder: str | None) -> Path:
        assert folder, "a slide has a folder from its first job on"
        return self.slides / folder

    @property
    def free_bytes(self) -> int:
        return shutil.disk_usage(self.root).free

    @property
    def lock_is_lost(self) -> bool:
        """Whether the locked file has been deleted or moved, so that another may lock its place."""
        return inode_of(self.root / LOCK_FILE) != self._lock_inode

    def check_writable(self) -> None:
        """Raises OSError if nothing could be published. It writes nothing, so it is cheap."""
        for folder in (self.root, self.slides, self._work):
            if not os.access(folder, os.W_OK | os.X_OK) and os.path.exists(folder):
                raise PermissionError(errno.EACCES, "The folder is read-only", str(folder))
        if self.free_bytes < _LEAST_FREE_BYTES:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(self.root))

    def refuse_inputs_inside(self, paths: Iterable[Path]) -> None:
        for path in paths:
            if path.resolve().is_relative_to(self.slides):
                raise UsageError(
                    f"{path} is inside {self.slides}, where results are written. "
                    "Choose another --out folder."
                )

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Makes this process the only writer. The lock ends with the process, however it ends."""
        lock = filelock.FileLock(self.root / LOCK_FILE, timeout=0, thread_local=False)
        try:
            self.slides.mkdir(parents=True, exist_ok=True)
            lock.acquire()
        except filelock.Timeout:
            raise InUse(f"Another stainqc is already writing to {self.root}.") from None
        except OSError as error:
            raise UsageError(
                f"Results cannot be written to {self.root}: {error.strerror}."
            ) from error
        try:
            self._lock_inode = inode_of(self.root / LOCK_FILE)
            self.discard(self._work)
            yield
        finally:
            with suppress(OSError):
                if not self.lock_is_lost:  # else the work there may be another writer's
                    self.discard(self._work)
            lock.release()

    def new_work(self) -> Path:
        """A private folder on the same file system."""
        self._work.mkdir(exist_ok=True)
        work = Path(tempfile.mkdtemp(dir=self._work))
        shutil.copymode(self._work, work)  # a cluster's workers may be another user of the group
        return work

    def discard(self, work: Path) -> None:
        shutil.rmtree(work, ignore_errors=True)

    def publish(self, made: Path, folder: str | None) -> None:
        """Puts a finished folder in the place of the slide's earlier one."""
        target = self.of(folder)
        if not made.exists():
            return  # published just before the database went away
        target.parent.mkdir(parents=True, exist_ok=True)
        earlier = self._set_aside(target)
        try:
            made.rename(target)
        except OSError:
            with suppress(OSError):
                (earlier / "earlier").rename(target)
            raise
        sync(target.parent)
        self.discard(earlier)

    def amend(self, made: Path, folder: str | None) -> None:
        """Moves files into a slide's folder, the report last, since it vouches for the others."""
        for file in sorted(made.glob("*"), key=lambda file: file.name == REPORT_FILE):
            file.replace(self.of(folder) / file.name)
        sync(self.of(folder))

    def rewrite(self, folder: str | None, report: Report, overview: bytes | None = None) -> None:
        work = self.new_work()
        try:
            report.save(work)
            if overview:
                (work / OVERVIEW_FILE).write_bytes(overview)
            sync_tree(work)
            self.of(folder).mkdir(parents=True, exist_ok=True)
            self.amend(work, folder)
        finally:
            self.discard(work)

    def remove(self, folder: str) -> None:
        self.discard(self._set_aside(self.of(folder)))
        # The folders above it can carry a patient's name too.
        with suppress(OSError):
            for parent in Path(folder).parents[:-1]:
                (self.slides / parent).rmdir()

    def _set_aside(self, target: Path) -> Path:
        if target.is_dir():
            os.scandir(target).close()  # one that is locked for now is not someone else's
        aside = self.new_work()
        try:
            if target.exists():
                if not is_replaceable(target):
                    raise FileExistsError(f"{target} holds files that stainqc did not write")
                target.rename(aside / "earlier")
        except OSError:
            self.discard(aside)
            raise
        return aside


def is_replaceable(path: Path) -> bool:
    """Whether nothing is at this path but, at most, a slide's result."""
    try:
        names = {entry.name for entry in path.iterdir()}
    except OSError:
        return not os.path.lexists(path)
    return not names or not names.isdisjoint((REPORT_FILE, ANNOTATIONS_FILE))


def sync_tree(folder: Path) -> None:
    """A power cut can otherwise keep a rename and lose the renamed file's content."""
    for path in (*folder.rglob("*"), folder):
        sync(path)


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError:
        if not path.is_dir():  # some shares cannot sync a folder
            raise
    finally:
        os.close(descriptor)
