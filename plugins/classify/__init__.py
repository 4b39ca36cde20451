"""Patch classifiers: running one over a slide, training one, and the study that compares recipes."""
