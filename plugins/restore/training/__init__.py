"""The recipe of the default restorer. It needs the `train` extra."""
