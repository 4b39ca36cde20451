"""Stored results in the forms that other tools read."""
