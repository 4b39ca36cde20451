"""Speed as ratios to a peer or a baseline in one run, and quality on real data."""
