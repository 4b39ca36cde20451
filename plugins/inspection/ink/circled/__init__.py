"""The tissue that a pathologist's line or dots enclose."""

from .region import circled_region

__all__ = ["circled_region"]
