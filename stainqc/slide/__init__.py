"""Read pixels by physical scale, and write pyramids."""
