"""Makes slides look alike."""
