"""Finds the tissue."""
