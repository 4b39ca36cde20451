"""What a slide that is measured again keeps of its earlier result."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from stainqc.pipeline.report import CORRECTED_FILE, EARLIER_FILE, OVERVIEW_FILE, Report
from stainqc.pipeline.verdict import with_verification_of
from stainqc.store.folder import sync_tree

from .publisher import overview_of


def carried_over(
    report: Report, made: Path, earlier: Report, published: Path, *, touched: bool
) -> Report:
    """Completes `made` with the verification and the corrected copy of the same file.

    A file that was `touched` since is verified again, against its earlier checksum.
    """
    kept = report.model_copy(deep=True)
    kept.verification.checksum = earlier.verification.checksum
    if earlier.verification.is_done and not touched:
        kept = with_verification_of(kept, earlier)
    same = earlier.corrected.fingerprint and (
        earlier.corrected.fingerprint == report.corrected.fingerprint
    )
    has_copy = earlier.corrected.state == "written" and (published / CORRECTED_FILE).is_file()
    if same and (has_copy or earlier.corrected.state == "unchanged"):
        kept.corrected = earlier.corrected
    if made.exists():  # else it was published just before the database went away
        if same and has_copy:
            _share(published / CORRECTED_FILE, made / CORRECTED_FILE)
        if kept.flags != report.flags and (overview := overview_of(made, kept)):
            (made / OVERVIEW_FILE).write_bytes(overview)
        kept.save(made)
        sync_tree(made)
    return kept


def keep_earlier_picture(made: Path, published: Path, *, is_rescan: bool) -> None:
    """A rescan under the same name leaves nothing else to show of the scan that it replaces."""
    for name in (EARLIER_FILE, OVERVIEW_FILE) if is_rescan else (EARLIER_FILE,):
        with suppress(OSError):  # there may be none, and no result waits for a picture
            shutil.copyfile(published / name, made / EARLIER_FILE)


def _share(file: Path, target: Path) -> None:
    try:
        os.link(file, target)
    except OSError:  # a file system without links
        file.replace(target)
