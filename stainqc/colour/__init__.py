"""Glass, optical density, dyes and colour tables; a slide's `stain`; and its `normalization`."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
