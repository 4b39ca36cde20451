"""Finds marker ink and the region that it circles."""
