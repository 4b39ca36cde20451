"""Slide files. `slide.py` opens one through `formats/` and reads it by physical scale."""
