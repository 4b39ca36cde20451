"""Runs, trains and compares patch classifiers."""
