"""Finds folds, bubbles and scanner faults, and what tissue is left usable."""
