"""What an evaluation needs from a simulator of the walker, and the embedded one."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

import numpy as np

from mapnav_ros.bodies import walker
from mapnav_ros.core.arrays import BoolArray, FloatArray, IntArray
from mapnav_ros.core.errors import InputError
from mapnav_ros.maps.maze import Cell, Maze
from mapnav_ros.sim.dmlab import DeepMindLab
from mapnav_ros.sim.maze_tasks import check_actions, check_starts


class MazeBackend(Protocol):
    """Walkers in mazes, a batch at a time. Goals and time limits are the caller's.

    Attributes:
        capacity: the largest batch.
    """

    capacity: int

    def reset(self, mazes: Sequence[Maze], starts: Sequence[Cell], yaws: Sequence[float]) -> FloatArray:
        """Put one walker at rest in each maze, at a yaw in degrees. Returns [B, 12] observations."""

    def step(self, actions: IntArray, active: BoolArray | None = None) -> FloatArray:
        """Take [B] actions; walkers that are not `active` stay frozen. Returns [B, 12] observations."""

    def close(self) -> None: ...


class EmbeddedMazes:
    """The compiled walker, as a MazeBackend."""

    capacity = sys.maxsize

    def reset(self, mazes: Sequence[Maze], starts: Sequence[Cell], yaws: Sequence[float]) -> FloatArray:
        check_starts(mazes, starts, yaws)
        layers = {maze: layer for layer, maze in enumerate(dict.fromkeys(mazes))}
        self._walls = walker.stack_walls([maze.walls for maze in layers])
        self._maze_index = np.array([layers[maze] for maze in mazes])
        self._states = np.empty((len(mazes), walker.STATE_SIZE))
        for state, maze, (row, col), yaw in zip(self._states, mazes, starts, yaws, strict=True):
            walker.place(state, len(maze.walls), int(row), int(col), float(yaw))
        return walker.observe_batch(self._states)

    def step(self, actions: IntArray, active: BoolArray | None = None) -> FloatArray:
        actions = check_actions(actions, len(self._states), active)
        walker.step_batch(self._states, self._walls, self._maze_index, actions)
        return walker.observe_batch(self._states)

    def close(self) -> None:
        """There is nothing to release."""


def open_maze_backend(name: str, dmlab_python: Path | None = None) -> MazeBackend:
    """The embedded walker (`maze`) or DeepMind Lab (`dmlab`). The caller closes it."""
    if name == "maze":
        return EmbeddedMazes()
    if name == "dmlab":
        return DeepMindLab(dmlab_python)
    raise InputError(f"unknown maze simulator '{name}'; choose maze or dmlab")
