"""How many of this machine's cores are used."""

import os

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
# Beyond this, a render's threads mostly wait for each other.
MAX_RENDER_THREADS = 16
_MAX_DEFAULT_WORKERS = 8


def default_workers() -> int:
    return min(CORES, _MAX_DEFAULT_WORKERS)
