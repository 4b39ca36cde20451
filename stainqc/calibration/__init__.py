"""Verdicts beside people's decisions, and the thresholds that would agree with them better."""
