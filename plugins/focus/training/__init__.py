"""What `stainqc train focus` runs."""
