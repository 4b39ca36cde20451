"""The tissue that a pathologist's line or dots enclose."""

from .region import CIRCLED_MODEL, circled_region

__all__ = ["CIRCLED_MODEL", "circled_region"]
