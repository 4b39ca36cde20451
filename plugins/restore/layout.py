"""What the networks take and give, for their training and their use alike."""

PIXELS_A_NODE = 2
"""The field has one colour transform for this many of the network's pixels, each way."""

SIDE_STEP = 64
"""The sides of the network's picture are multiples of this."""

STAIN_SAMPLES = 512
"""Pixels of ink-free tissue that tell the network the slide's stain."""

MOST_SHRINK = 4
"""Beyond this, the network is not told how much finer the scan is than its picture."""

SIGMA_HINT, MOST_SIGMA = 6, 6.0
"""Which hint is the sigma, in nodes, by which the field is smoothed; and the largest it knows."""

KIND = "stainqc restorer 1"
"""The `kind` in the metadata of a model with this layout."""

PATCH = 128
"""The side of the patches that the CycleGAN and the evaluation's classifier take."""
