"""What every normalization method shares. The methods themselves are plugins."""
