"""Trains the two restorers. Nothing here runs when a slide is checked or corrected."""
