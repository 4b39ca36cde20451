"""One file a format version, numbered from 0001."""
