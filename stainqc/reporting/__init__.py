"""The lab's figures as charts, a page and a table."""
