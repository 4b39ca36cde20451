"""Limits the analysis to what a person has outlined."""
