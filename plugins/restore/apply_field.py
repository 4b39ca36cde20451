"""The one loop that runs at full resolution."""

import numba
import numpy as np

# Pixels are changed in strips this wide, whose matrices stay in the fastest cache.
_STRIP = 256


@numba.njit(cache=True, nogil=True)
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
    _, node_rows, node_columns = field.shape
    upper, lower = np.empty(12 * _STRIP, np.float32), np.empty(12 * _STRIP, np.float32)
    for start in range(0, width, _STRIP):
        count = min(_STRIP, width - start)
        nodes, across = np.empty((2, count), np.uint32), np.empty(count, np.float32)
        for x in range(count):
            node, across[x] = _between(left + start + x, spacing)
            nodes[0, x], nodes[1, x] = max(node, 0), min(node + 1, node_columns - 1)
        first = 3 * (first_column + start)
        held, changes = -2, False
        for y in range(height):
            row, down = _between(top + y, spacing)
            if row != held:
                above, below = max(row, 0), min(row + 1, node_rows - 1)
                held, carried = row, changes
                changes = bool(field[:, above : below + 1, nodes[0, 0] : nodes[1, -1] + 1].any())
                if changes:
                    upper, lower = lower, upper
                    if not carried:
                        _spread(field, above, nodes, across, upper)
                    _spread(field, below, nodes, across, lower)
            if changes:
                _change(rows[first_row + y, first : first + 3 * count], upper, lower, down)


@numba.njit(cache=True, nogil=True, inline="always")
def _between(pixel: int, spacing: int) -> tuple[int, np.float32]:
    """The last node whose centre is before this pixel's, and the share of the way to the next."""
    node, rest = divmod(2 * pixel + 1 - spacing, 2 * spacing)
    return node, np.float32(rest / (2 * spacing))


@numba.njit(cache=True, nogil=True)
def _spread(
    field: np.ndarray, row: int, nodes: np.ndarray, across: np.ndarray, lines: np.ndarray
) -> None:
    """A row of nodes as whole matrices for levels, with a half for rounding, at every column."""
    for plane in range(12):
        values, line, is_offset = field[plane, row], lines[plane * _STRIP :], plane % 4 == 3
        scale = np.float32(255 if is_offset else 1)
        unchanged = np.float32(0.5 if is_offset else plane % 5 == 0)
        for x in range(len(across)):
            before = values[nodes[0, x]]
            line[x] = unchanged + scale * (before + (values[nodes[1, x]] - before) * across[x])


@numba.njit(cache=True, nogil=True, fastmath={"contract"})
def _change(pixels: np.ndarray, upper: np.ndarray, lower: np.ndarray, down: np.float32) -> None:
    """Its strides are constants, so that the compiler does eight pixels at a time."""
    for x in range(len(pixels) // 3):
        rgb = (
            np.float32(pixels[3 * x]),
            np.float32(pixels[3 * x + 1]),
            np.float32(pixels[3 * x + 2]),
        )
        for channel in range(3):
            at = x + 4 * _STRIP * channel
            above, below = _level(upper, at, rgb), _level(lower, at, rgb)
            level = np.int32(above + (below - above) * down)
            pixels[3 * x + channel] = min(max(level, np.int32(0)), np.int32(255))


@numba.njit(cache=True, nogil=True, inline="always")
def _level(lines: np.ndarray, at: int, rgb: tuple[np.float32, ...]) -> np.float32:
    r, g, b = rgb
    return (
        lines[at + 3 * _STRIP] + lines[at] * r + lines[at + _STRIP] * g + lines[at + 2 * _STRIP] * b
    )
