"""The tissue that a pathologist's line or dots enclose."""

from .region import MODEL, circled_region

__all__ = ["MODEL", "circled_region"]
