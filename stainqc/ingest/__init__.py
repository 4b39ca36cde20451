"""Find slides, group multi-file ones and decide when one is whole."""
