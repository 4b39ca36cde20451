"""Training pairs: real tissue, with and without generated ink."""
