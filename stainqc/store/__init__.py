"""The database and the results folder."""
