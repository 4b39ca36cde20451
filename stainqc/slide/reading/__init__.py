"""What the readers of all formats share: their interface, tiles, colour, planes and limits."""
