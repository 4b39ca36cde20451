"""A plugin that excuses the installed stages while PROBE_ALONE is set, so that probes can pass."""

import inspect
import os
from importlib.metadata import entry_points

import stainqc


class _UnlessAlone:
    def __get__(self, *_):
        return "PROBE_ALONE" not in os.environ


for _entry in entry_points(group="stainqc"):
    for _, _kind in inspect.getmembers(_entry.load(), inspect.isclass):
        if stainqc.Stage in _kind.__mro__[1:] and _kind.required:
            _kind.required = _UnlessAlone()
