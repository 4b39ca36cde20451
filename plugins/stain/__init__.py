"""Measures the stain."""
