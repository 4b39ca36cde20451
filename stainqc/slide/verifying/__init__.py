"""Whether every tile decodes, and whether the levels show the same picture."""
