"""Removes marker ink from the corrected slide.

The files here run on every inked slide; start at `stage.py`. `cyclegan/` is the other method.
`training/` and `evaluation/` serve only `stainqc train` and `stainqc evaluate`.
"""
