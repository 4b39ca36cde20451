"""Verdicts on real whole slides, and the training set that is cut from them."""
