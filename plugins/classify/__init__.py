"""Patch classifiers: the stage that runs one, their training, and the study of recipes."""
