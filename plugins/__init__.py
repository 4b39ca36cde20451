"""The built-in stages, one package each."""
