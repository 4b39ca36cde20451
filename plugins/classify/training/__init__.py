"""The classifier of Tellez et al. and its training. It needs the `train` extra."""
