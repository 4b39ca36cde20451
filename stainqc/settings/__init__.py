"""Settings: one TOML file, overridden by STAINQC_* variables and then by flags."""

from .deliver import DeliverSettings
from .general import Settings
from .identity import IdentitySettings
from .inbox import InboxSettings
from .loading import load_settings, validated
from .notify import NotifySettings
from .table import Mpp, Table, merged

__all__ = [
    "DeliverSettings",
    "IdentitySettings",
    "InboxSettings",
    "Mpp",
    "NotifySettings",
    "Settings",
    "Table",
    "load_settings",
    "merged",
    "validated",
]
