"""Labelled patches, from a table or from folders."""
