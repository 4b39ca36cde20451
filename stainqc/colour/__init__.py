"""Optical density, dyes, colour tables, and what a stain normalizer is made from."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
