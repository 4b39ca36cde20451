"""The tissue that a pathologist's line or dots enclose."""

from .region import MODELS, circled_region

__all__ = ["MODELS", "circled_region"]
