"""One slide's stain: a sample of its tissue, the colours in that, and which kind of stain it is."""
