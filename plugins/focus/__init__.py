"""Finds tissue that is out of focus."""
