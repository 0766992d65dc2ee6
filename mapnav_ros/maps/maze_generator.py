"""Random mazes: winding corridors, opened up with loops and small rooms."""

import numpy as np

from mapnav_ros.core.arrays import BoolArray
from mapnav_ros.core.errors import InputError
from mapnav_ros.maps.maze import MAX_SIDE, Maze, cell_distances

MIN_SIDE = 5


def generate_mazes(count: int, size: int, seed: int, *, openness: float = 0.15) -> list[Maze]:
    """`count` connected mazes of `size` x `size` cells. A larger count only adds to the list.

    Args:
        openness: the chance that each inner wall cell is knocked out; with 0 there are no loops.
    """
    if size % 2 == 0 or not MIN_SIDE <= size <= MAX_SIDE:
        raise InputError(f"a maze's size must be odd and from {MIN_SIDE} to {MAX_SIDE - 1}, not {size}")
    rng = np.random.default_rng(seed)
    mazes = []
    for number in range(count):
        walls = _carve_corridors(size, rng)
        walls[1:-1, 1:-1] &= rng.random((size - 2, size - 2)) >= openness
        # A gap in the middle of a crossing of walls would be floor that nothing leads to.
        walls |= cell_distances(walls, 1, 1) < 0
        mazes.append(Maze(walls, name=f"generated_{size}_{seed}_{number}"))
    return mazes


def _carve_corridors(size: int, rng: np.random.Generator) -> BoolArray:
    """A depth-first spanning tree of the cells whose row and column are both odd."""
    walls = np.ones((size, size), dtype=bool)
    row, col = (2 * rng.integers(size // 2, size=2) + 1).tolist()
    walls[row, col] = False
    trail = [(row, col)]
    while trail:
        row, col = trail[-1]
        around = ((row - 2, col), (row + 2, col), (row, col - 2), (row, col + 2))
        unvisited = [(r, c) for r, c in around if 0 < r < size and 0 < c < size and walls[r, c]]
        if not unvisited:
            trail.pop()
            continue
        r, c = unvisited[rng.integers(len(unvisited))]
        walls[r, c] = walls[(row + r) // 2, (col + c) // 2] = False
        trail.append((r, c))
    return walls
