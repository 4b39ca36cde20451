"""Removes marker ink."""
