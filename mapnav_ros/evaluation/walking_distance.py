"""The length of the shortest walk to a goal cell, as a smooth function of position."""

import math

import numpy as np

from mapnav_ros.bodies.walker import CELL_SIZE
from mapnav_ros.core.arrays import BoolArray, FloatArray
from mapnav_ros.core.jit import kernel

# A sixth of a cell is just more than the walker keeps from a wall. So the lattice points that it can
# reach are exactly those that touch no wall cell.
_POINTS_PER_CELL = 6
_SPACING = CELL_SIZE / _POINTS_PER_CELL
_SETTLED = 0.01


@kernel
def walking_distances(walls: BoolArray, goal_row: int, goal_col: int) -> FloatArray:
    """[y, x] units to the goal cell from each point of a lattice; infinite where the walker cannot be."""
    rows, cols = walls.shape
    shape = rows * _POINTS_PER_CELL + 1, cols * _POINTS_PER_CELL + 1
    free = np.ones(shape, np.bool_)
    for row in range(rows):
        for col in range(cols):
            if walls[row, col]:
                bottom, left = (rows - 1 - row) * _POINTS_PER_CELL, col * _POINTS_PER_CELL
                free[bottom : bottom + _POINTS_PER_CELL + 1, left : left + _POINTS_PER_CELL + 1] = False

    field = np.full(shape, math.inf)
    queued = np.zeros(shape, np.bool_)
    queue = [(0, 0)][:0]
    bottom, left = (rows - 1 - goal_row) * _POINTS_PER_CELL, goal_col * _POINTS_PER_CELL
    for i in range(bottom, bottom + _POINTS_PER_CELL + 1):
        for j in range(left, left + _POINTS_PER_CELL + 1):
            if free[i, j]:
                field[i, j] = 0.0
                queue.append((i, j))

    head = 0
    while head < len(queue):
        from_i, from_j = queue[head]
        head += 1
        queued[from_i, from_j] = False
        for i, j in ((from_i - 1, from_j), (from_i + 1, from_j), (from_i, from_j - 1), (from_i, from_j + 1)):
            if not free[i, j] or field[i, j] <= field[from_i, from_j]:
                continue
            distance = _eikonal(min(field[i - 1, j], field[i + 1, j]), min(field[i, j - 1], field[i, j + 1]))
            if distance < field[i, j] - _SETTLED:
                field[i, j] = distance
                if not queued[i, j]:
                    queued[i, j] = True
                    queue.append((i, j))
    return field


@kernel
def sample_distance(field: FloatArray, x: float, y: float) -> float:
    """The distance from a position of the walker, interpolated between the free points around it."""
    i, j = int(y / _SPACING), int(x / _SPACING)
    up, across = y / _SPACING - i, x / _SPACING - j
    total = weights = 0.0
    for distance, weight in (
        (field[i, j], (1 - up) * (1 - across)),
        (field[i, j + 1], (1 - up) * across),
        (field[i + 1, j], up * (1 - across)),
        (field[i + 1, j + 1], up * across),
    ):
        if distance < math.inf:
            total += weight * distance
            weights += weight
    return total / weights if weights > 0 else math.inf


@kernel
def _eikonal(a: float, b: float) -> float:
    """A point's distance, given the lesser of its two neighbours' along each axis."""
    if abs(a - b) >= _SPACING:
        return min(a, b) + _SPACING
    return (a + b + math.sqrt(2 * _SPACING**2 - (a - b) ** 2)) / 2
