"""Which kind of file system a path is on."""

from pathlib import Path

import psutil

_NETWORK = {"nfs", "nfs4", "cifs", "smb3", "smbfs", "afpfs", "afs", "9p", "ceph", "glusterfs"}
_NETWORK |= {"lustre", "gpfs", "beegfs", "sshfs", "davfs", "rclone", "s3fs"}


def network_file_system(path: Path) -> str | None:
    """Its type, or None if the path is on a local disk."""
    place = path.resolve()
    mounts = psutil.disk_partitions(all=True)
    above = [mount for mount in mounts if place.is_relative_to(mount.mountpoint)]
    # Of mounts on one folder the last is on top, as a share is on its automounter.
    nearest = max(reversed(above), key=lambda mount: len(mount.mountpoint), default=None)
    return nearest.fstype if nearest and nearest.fstype.removeprefix("fuse.") in _NETWORK else None
