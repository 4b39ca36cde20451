"""Tells a fault of the machine, which passes, from a fault of a slide or a stage."""

import errno

from stainqc.errors import BackendError

DISK_FULL = {errno.ENOSPC, errno.EDQUOT}
_PERMISSIONS = {errno.EACCES, errno.EPERM, errno.EROFS}
_LOST_STORAGE = {errno.EIO, errno.ESTALE, errno.ENOTCONN, errno.EHOSTDOWN, errno.ENODEV}
_USED_UP = {errno.EMFILE, errno.ENFILE}


def machine_fault(error: BaseException | None) -> OSError | BackendError | None:
    """The fault of the machine that this error is, or was raised from."""
    while error:
        if isinstance(error, BackendError):
            return error
        if isinstance(error, OSError) and error.errno in (
            DISK_FULL | _PERMISSIONS | _LOST_STORAGE | _USED_UP
        ):
            return error
        error = error.__cause__
    return None
