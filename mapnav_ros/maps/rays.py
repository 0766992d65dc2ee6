"""Ray traversal of a grid. Positions and lengths are in cells."""

import math

from mapnav_ros.core.arrays import IntArray
from mapnav_ros.core.jit import kernel


@kernel
def traverse(
    cells: IntArray, x: float, y: float, cos: float, sin: float, length: float, found: IntArray
) -> tuple[int, float]:
    """Collect the non-zero cells that a ray crosses, nearest first.

    Args:
        cells: [rows, columns].
        found: receives their flat indices. The ray ends when it is full.

    Returns:
        How many were found, and the distance at which the ray filled `found` or left the grid,
        or else infinity.
    """
    rows, columns = cells.shape
    column, row = math.floor(x), math.floor(y)
    column_step, row_step = (1 if cos > 0 else -1), (1 if sin > 0 else -1)
    per_column, per_row = 1 / max(abs(cos), 1e-12), 1 / max(abs(sin), 1e-12)
    next_column = (column + 1 - x if cos > 0 else x - column) * per_column if cos else math.inf
    next_row = (row + 1 - y if sin > 0 else y - row) * per_row if sin else math.inf
    count, distance = 0, 0.0
    while distance <= length:
        if not (0 <= row < rows and 0 <= column < columns):
            return count, distance
        if cells[row, column]:
            found[count] = row * columns + column
            count += 1
            if count == len(found):
                return count, distance
        if next_column < next_row:
            distance = next_column
            next_column += per_column
            column += column_step
        else:
            distance = next_row
            next_row += per_row
            row += row_step
    return count, math.inf
