"""The default restorer's network, and its training."""
