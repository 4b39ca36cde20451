"""Checks that this machine can do the work, and says how to mend what it cannot."""
