"""The two networks that the stages share, and how they are run on a scan."""
