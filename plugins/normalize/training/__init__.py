"""The recipe for the two networks. It needs the `train` extra."""
