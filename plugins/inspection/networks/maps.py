"""The networks that ship, and the probability maps that both give."""

from pathlib import Path

OVERVIEW_MODEL = Path(__file__).with_name("overview.onnx")
CLOSE_UP_MODEL = Path(__file__).with_name("close-up.onnx")

FAULTS = ("fold", "bubble", "edge", "dust")
MAPS = ("tissue", "ink", "opaque", *FAULTS)

TILE = 80
"""The side of the close-up network's input."""
