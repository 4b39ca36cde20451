"""The one loop that runs at full resolution."""

import numba
import numpy as np


@numba.njit(cache=True, nogil=True, fastmath={"contract"})
def apply_field(
    rows: np.ndarray,
    place: tuple[int, int, int, int],
    field: np.ndarray,
    spacing: int,
    from_nodes: tuple[int, int],
) -> None:
    """Adds to each pixel its matrix times itself, interpolating `field` between nodes.

    `rows` hold interleaved RGB, and `place` is the x, y, width and height of the part to change.
    `from_nodes` is that part's x and y from the corner of the first node.
    """
    first_column, first_row, width, height = place
    left, top = from_nodes
    upper, lower = np.empty((12, width), np.float32), np.empty((12, width), np.float32)
    planes = np.empty((3, width), np.float32)
    changed = np.empty((3, width), np.int32)
    held = -3
    for y in range(height):
        row, down = _between(y + top, spacing)
        if row != held:
            if row == held + 1:
                upper, lower = lower, upper
            else:
                _spread(field, row, spacing, left, upper)
            _spread(field, row + 1, spacing, left, lower)
            held = row
        line = rows[first_row + y, 3 * first_column : 3 * (first_column + width)]
        for x in range(width):
            for channel in range(3):
                planes[channel, x] = line[3 * x + channel]
        for channel in range(3):
            at = 4 * channel
            for x in range(width):
                r, g, b, white = planes[0, x], planes[1, x], planes[2, x], np.float32(255)
                first = upper[at, x] * r + upper[at + 1, x] * g + upper[at + 2, x] * b
                second = lower[at, x] * r + lower[at + 1, x] * g + lower[at + 2, x] * b
                first, second = first + upper[at + 3, x] * white, second + lower[at + 3, x] * white
                level = planes[channel, x] + first + (second - first) * down + np.float32(0.5)
                changed[channel, x] = np.int32(min(max(level, np.float32(0)), white))
        for x in range(width):
            for channel in range(3):
                line[3 * x + channel] = changed[channel, x]


@numba.njit(cache=True, nogil=True, inline="always")
def _between(pixel: int, spacing: int) -> tuple[int, np.float32]:
    """The last node whose centre is before this pixel's, and the share of the way to the next."""
    node, rest = divmod(2 * pixel + 1 - spacing, 2 * spacing)
    return node, np.float32(rest / (2 * spacing))


@numba.njit(cache=True, nogil=True)
def _spread(field: np.ndarray, row: int, spacing: int, left: int, out: np.ndarray) -> None:
    """One row of nodes, interpolated to every column of pixels."""
    _, rows, columns = field.shape
    width = out.shape[1]
    before, after = np.empty(width, np.uint32), np.empty(width, np.uint32)
    across = np.empty(width, np.float32)
    for x in range(width):
        node, across[x] = _between(x + left, spacing)
        before[x], after[x] = max(node, 0), min(node + 1, columns - 1)
    for plane in range(12):
        nodes, spread = field[plane, min(max(row, 0), rows - 1)], out[plane]
        for x in range(width):
            spread[x] = nodes[before[x]] + (nodes[after[x]] - nodes[before[x]]) * across[x]
