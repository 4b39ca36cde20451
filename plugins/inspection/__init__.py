"""Finds tissue, pen and faults: three stages that share their networks."""
