"""Distance to the nearest solid cell, with each cell a full square and the outside solid.

Fields hold one value for each cell corner (a vertex), where a distance transform is exact.
Positions are in the grid frame.
"""

import math

import cv2
import numpy as np

from mapnav_ros.core.arrays import BoolArray, FloatArray, IntArray
from mapnav_ros.core.jit import kernel


def clearance_field(solid: BoolArray, resolution: float, cap: float) -> FloatArray:
    """[rows + 1, columns + 1] metres from each vertex to the nearest solid cell, up to `cap`."""
    clear = np.zeros((solid.shape[0] + 1, solid.shape[1] + 1), np.uint8)
    pairs = solid[1:] | solid[:-1]
    clear[1:-1, 1:-1] = ~(pairs[:, 1:] | pairs[:, :-1])
    field = np.asarray(cv2.distanceTransform(clear, cv2.DIST_L2, cv2.DIST_MASK_PRECISE), np.float32)
    _to_metres(field.ravel(), resolution, cap)
    return field


@kernel
def _to_metres(distances: FloatArray, resolution: float, cap: float) -> None:
    """A squared distance is a whole number of cells. OpenCV's last bit differs from call to call."""
    for index, cells in enumerate(distances):
        distances[index] = min(math.sqrt(np.rint(cells * cells)) * resolution, cap)


@kernel
def interpolate(field: FloatArray, resolution: float, x: float, y: float) -> float:
    """The clearance at a point, to within 0.71 cells. It is 0 off the grid."""
    x, y = x / resolution, y / resolution
    if not (0 <= x < field.shape[1] - 1 and 0 <= y < field.shape[0] - 1):
        return 0.0
    column, row = int(x), int(y)
    across, up = x - column, y - row
    below = field[row, column] * (1 - across) + field[row, column + 1] * across
    above = field[row + 1, column] * (1 - across) + field[row + 1, column + 1] * across
    return float(below * (1 - up) + above * up)


@kernel
def exact_clearance(cells: IntArray, resolution: float, x: float, y: float, cap: float) -> float:
    """Metres from a point to the nearest non-zero cell, up to `cap`."""
    x, y = x / resolution, y / resolution
    rows, columns = cells.shape
    reach = min(cap / resolution, x, y, columns - x, rows - y)
    if not reach > 0:
        return 0.0
    nearest = reach * reach
    for row in range(int(y - reach), min(int(y + reach) + 1, rows)):
        dy = max(row - y, y - row - 1, 0.0)
        for column in range(int(x - reach), min(int(x + reach) + 1, columns)):
            if cells[row, column]:
                dx = max(column - x, x - column - 1, 0.0)
                nearest = min(nearest, dx * dx + dy * dy)
    return math.sqrt(nearest) * resolution
