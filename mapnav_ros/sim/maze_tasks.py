"""Tasks for the walker: their time limit, their random choice, and checks on what callers pass."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mapnav_ros.bodies.walker import ACTION_COUNT
from mapnav_ros.core.arrays import BoolArray, IntArray
from mapnav_ros.core.errors import InputError
from mapnav_ros.maps.maze import Cell, Maze

_MIN_STEP_LIMIT = 100
_STEPS_PER_CELL = 7


class MazeTask(NamedTuple):
    """One episode. `yaw` is in degrees, and `distance` counts moves between cells."""

    maze: Maze
    start: Cell
    yaw: float
    goal: Cell
    distance: int


def step_limit(distance: int) -> int:
    """The agent steps after which an episode is cut off."""
    return max(_MIN_STEP_LIMIT, _STEPS_PER_CELL * distance)


def draw_task(
    maze: Maze,
    distances: tuple[int, int],
    rng: np.random.Generator,
    *,
    start: Cell | None = None,
    yaw: float | None = None,
    goal: Cell | None = None,
) -> MazeTask:
    """A task with what is given, and the rest at random.

    A drawn end lies within `distances` of the other, or as near to that range as the maze allows.
    """
    if start is None:
        if goal is None:
            goal = _draw_cell(_has_floor_beside(maze.walls), rng, f"{maze.name}: no two floor cells touch")
        start = _draw_other_end(maze, goal, "goal", distances, rng)
    elif goal is None:
        goal = _draw_other_end(maze, start, "start", distances, rng)
    yaw = rng.uniform(-180, 180) if yaw is None else yaw
    check_starts([maze], [start], [yaw])
    return MazeTask(maze, start, yaw, goal, maze.distance(start, goal))


def check_starts(mazes: Sequence[Maze], starts: Sequence[Cell], yaws: Sequence[float]) -> None:
    for maze, start, yaw in zip(mazes, starts, yaws, strict=True):
        maze.check_floor(start, "start")
        if not math.isfinite(yaw):
            raise InputError(f"{maze.name}: the yaw must be a number of degrees, not {yaw}")


def check_actions(actions: ArrayLike, count: int, active: BoolArray | None = None) -> IntArray:
    """[count] actions as `walker.step_batch` takes them, with -1 for walkers that are not `active`."""
    array = np.asarray(actions)
    if array.shape != (count,) or array.dtype.kind not in "iu":
        raise InputError(f"expected {count} whole-number action(s), not {array.dtype} of shape {array.shape}")
    moving = np.ones(count, dtype=bool) if active is None else active
    if (unknown := moving & ((array < 0) | (array >= ACTION_COUNT))).any():
        raise InputError(f"action {array[unknown][0]} is not one of 0 to {ACTION_COUNT - 1}")
    return np.where(moving, array.astype(np.int64), -1)


def _has_floor_beside(walls: BoolArray) -> BoolArray:
    enclosed = walls.copy()
    enclosed[1:-1, 1:-1] |= walls[:-2, 1:-1] & walls[2:, 1:-1] & walls[1:-1, :-2] & walls[1:-1, 2:]
    return ~enclosed


def _draw_other_end(
    maze: Maze, end: Cell, role: str, distances: tuple[int, int], rng: np.random.Generator
) -> Cell:
    maze.check_floor(end, role)
    moves = maze.distances_to(end)
    nearest = max(1, min(distances[0], int(moves.max())))
    in_range = (nearest <= moves) & (moves <= distances[1])
    return _draw_cell(in_range, rng, f"{maze.name}: the {role} {end} is walled in")


def _draw_cell(allowed: BoolArray, rng: np.random.Generator, error_if_none: str) -> Cell:
    choices = np.flatnonzero(allowed)
    if not len(choices):
        raise InputError(error_if_none)
    return divmod(int(choices[rng.integers(len(choices))]), int(allowed.shape[1]))
