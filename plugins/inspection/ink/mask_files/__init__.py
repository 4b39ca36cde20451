"""Ink masks that a person can correct in ImageScope or QuPath."""

from .sidecars import SIDECARS, editable_files, edited_masks

__all__ = ["SIDECARS", "editable_files", "edited_masks"]
