"""`stainqc plugins new`: a plugin package to start from."""

from .package import create_plugin

__all__ = ["create_plugin"]
