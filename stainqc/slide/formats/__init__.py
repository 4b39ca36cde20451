"""A package a format, and `registry.py` to say which takes a file.

In each, `reader.py` recognises and opens the file, `structure.py` checks that it is all there,
`facts.py` takes its metadata, and `source.py` gives its pixels.
"""
