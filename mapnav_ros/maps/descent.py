"""Reading a cost-to-go field between its vertices, and following it down to the goal."""

import math

import numpy as np

from mapnav_ros.core.arrays import FloatArray, IntArray
from mapnav_ros.core.jit import kernel


@kernel
def _fill(corner: float, beside: float, above: float, opposite: float, resolution: float) -> float:
    """A closed corner of a cell costs a little more than its open ones, so slopes lead off walls."""
    if corner < np.inf:
        return corner
    if beside < np.inf and above < np.inf:
        return max(beside, above) + resolution / 2
    nearest = min(beside, above)
    return nearest + resolution / 2 if nearest < np.inf else opposite + resolution


@kernel
def cost_and_slope(field: FloatArray, resolution: float, x: float, y: float) -> tuple[float, float, float]:
    """The cost at a point and its rise per cell along x and y. Infinite in a closed cell."""
    x, y = x / resolution, y / resolution
    if not (0 <= x < field.shape[1] - 1 and 0 <= y < field.shape[0] - 1):
        return np.inf, 0.0, 0.0
    column, row = int(x), int(y)
    a, b = np.float64(field[row, column]), np.float64(field[row, column + 1])
    c, d = np.float64(field[row + 1, column]), np.float64(field[row + 1, column + 1])
    if a + b + c + d == np.inf:
        if min(a, b, c, d) == np.inf:
            return np.inf, 0.0, 0.0
        a, b, c, d = (
            np.float64(_fill(a, b, c, d, resolution)),
            np.float64(_fill(b, a, d, c, resolution)),
            np.float64(_fill(c, d, a, b, resolution)),
            np.float64(_fill(d, c, b, a, resolution)),
        )
    across, up = x - column, y - row
    below, above = a + (b - a) * across, c + (d - c) * across
    return float(below + (above - below) * up), float((b - a) * (1 - up) + (d - c) * up), float(above - below)


@kernel
def descend(field: FloatArray, resolution: float, x: float, y: float, length: float) -> FloatArray:
    """[N, 3] x, y and metres travelled along the best way from a point, for up to `length` metres.

    It ends early at the goal, and is the point alone in a closed cell.
    """
    path = np.empty((int(2 * length / resolution) + 8, 3))
    cost, slope_x, slope_y = cost_and_slope(field, resolution, x, y)
    path[0] = x, y, 0.0
    count, travelled = 1, 0.0
    while cost < np.inf and travelled < length and count < len(path):
        scale = resolution / (math.sqrt(slope_x * slope_x + slope_y * slope_y) + 1e-12)
        next_x, next_y = x - slope_x * scale, y - slope_y * scale
        lower, slope_x, slope_y = cost_and_slope(field, resolution, next_x, next_y)
        if lower > cost - resolution / 4:
            # In a crease the slope misleads, but every vertex short of the goal has a lower neighbour.
            lower = cost
            row, column = round(y / resolution), round(x / resolution)
            for near_row in range(max(row - 1, 0), min(row + 2, field.shape[0])):
                for near_column in range(max(column - 1, 0), min(column + 2, field.shape[1])):
                    if field[near_row, near_column] < lower:
                        lower = field[near_row, near_column]
                        next_x, next_y = near_column * resolution, near_row * resolution
            if lower == cost:
                break
            _, slope_x, slope_y = cost_and_slope(field, resolution, next_x, next_y)
        travelled += math.sqrt((next_x - x) ** 2 + (next_y - y) ** 2)
        x, y, cost = next_x, next_y, lower
        path[count] = x, y, travelled
        count += 1
    return path[:count]


@kernel
def open_vertices(
    clearance: FloatArray, resolution: float, radius: float, x: float, y: float, reach: float
) -> tuple[IntArray, FloatArray]:
    """Flat indices and distances of the vertices within `reach` where a disc of `radius` fits."""
    rows, columns = clearance.shape
    vertices, distances = [], []
    for row in range(max(int((y - reach) / resolution), 0), min(int((y + reach) / resolution) + 1, rows)):
        for column in range(
            max(int((x - reach) / resolution), 0), min(int((x + reach) / resolution) + 1, columns)
        ):
            distance = math.sqrt((column * resolution - x) ** 2 + (row * resolution - y) ** 2)
            if distance <= reach and clearance[row, column] >= radius:
                vertices.append(row * columns + column)
                distances.append(distance)
    return np.array(vertices), np.array(distances)
