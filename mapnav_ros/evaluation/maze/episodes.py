"""Playing tasks to their end, under the rules of Maze-v0."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from mapnav_ros.bodies.walker import CELL_SIZE
from mapnav_ros.core.arrays import FloatArray, IntArray
from mapnav_ros.evaluation.maze.briefs import Brief
from mapnav_ros.evaluation.maze.landmarks import STEPS_PER_LEG
from mapnav_ros.evaluation.maze.players import Player
from mapnav_ros.maps.maze import Cell
from mapnav_ros.sim.maze_backend import MazeBackend
from mapnav_ros.sim.maze_tasks import MazeTask, step_limit

# Map cells in one batch, which bounds the memory of its readings.
_BATCH_CELLS = 100_000


class Episode(NamedTuple):
    """One task as it was played.

    Attributes:
        actions: [T].
        positions: [T + 1, 2] x and y in cells.
        landmarks: the subgoals that were given, short of the goal.
    """

    task: MazeTask
    actions: IntArray
    positions: FloatArray
    success: bool
    landmarks: list[Cell]


def play(
    player: Player,
    tasks: Sequence[MazeTask],
    briefs: Sequence[Brief],
    backend: MazeBackend,
    on_progress: Callable[[int], None] = lambda _: None,
) -> list[Episode]:
    """An episode for each task, in order. The player is told its brief, and never the task.

    Args:
        on_progress: is told how many episodes have ended.
    """
    by_shape = defaultdict(list)
    for index, brief in enumerate(briefs):
        by_shape[brief.map.shape].append(index)
    episodes: dict[int, Episode] = {}
    for (rows, columns), indices in by_shape.items():
        size = min(backend.capacity, max(1, _BATCH_CELLS // (rows * columns)))
        for first in range(0, len(indices), size):
            batch = indices[first : first + size]
            played = _play_batch(player, [tasks[i] for i in batch], [briefs[i] for i in batch], backend)
            episodes.update(zip(batch, played, strict=True))
            on_progress(len(episodes))
    return [episodes[index] for index in range(len(tasks))]


def _play_batch(
    player: Player, tasks: list[MazeTask], briefs: list[Brief], backend: MazeBackend
) -> list[Episode]:
    mazes, starts, yaws, goals, distances = zip(*tasks, strict=True)
    heights = np.array([len(maze.walls) for maze in mazes])
    limits = np.array([step_limit(distance) for distance in distances])
    goal_cells = np.array(goals)
    legs = _Legs(player, briefs)
    observations = backend.reset(mazes, starts, yaws)
    active, success = np.ones(len(tasks), bool), np.zeros(len(tasks), bool)
    steps = np.zeros(len(tasks), np.int64)
    actions, positions = [], [observations[:, :2] / CELL_SIZE]
    while active.any():
        action = np.zeros(len(tasks), np.int64)
        action[active] = player.act(legs.readings[active], observations[active])
        observations = backend.step(action, active)
        actions.append(action)
        positions.append(observations[:, :2] / CELL_SIZE)
        steps += active
        columns, levels = positions[-1].astype(np.int64).T
        cells = np.stack([heights - 1 - levels, columns], 1)
        success |= active & (cells == goal_cells).all(1)
        active &= ~success & (steps < limits)
        active[legs.advance(np.flatnonzero(active), cells)] = False
    taken, trails = np.stack(actions, 1), np.stack(positions, 1)
    return [
        Episode(task, taken[i, : steps[i]], trails[i, : steps[i] + 1], bool(success[i]), legs.landmarks[i])
        for i, task in enumerate(tasks)
    ]


class _Legs:
    """The goal that each walker has been given now, as its player read it."""

    def __init__(self, player: Player, briefs: list[Brief]) -> None:
        self._player, self._briefs = player, briefs
        self._next_legs = [player.landmarks(brief) for brief in briefs] if player.landmarks else []
        self.landmarks: list[list[Cell]] = [[] for _ in briefs]
        self._steps = np.zeros(len(briefs), np.int64)
        self._targets = np.array([brief.goal for brief in briefs])
        if self._next_legs:
            briefs = [self._begin_leg(row, brief.start) for row, brief in enumerate(briefs)]
        self.readings = self._read(briefs)

    def advance(self, rows: IntArray, cells: IntArray) -> list[int]:
        """Count a step of these walkers, and move them on. Returns those whose last leg has run out."""
        if not self._next_legs:
            return []
        self._steps[rows] += 1
        ended = rows[(cells[rows] == self._targets[rows]).all(1) | (self._steps[rows] >= STEPS_PER_LEG)]
        last = [row for row in ended.tolist() if tuple(self._targets[row]) == self._briefs[row].goal]
        if moving := [row for row in ended.tolist() if row not in last]:
            legs = [self._begin_leg(row, tuple(cells[row].tolist())) for row in moving]
            self.readings[moving] = self._read(legs)
        return last

    def _begin_leg(self, row: int, cell: Cell) -> Brief:
        leg = self._next_legs[row](cell)
        self._targets[row], self._steps[row] = leg.goal, 0
        if leg.goal != self._briefs[row].goal:
            self.landmarks[row].append(leg.goal)
        return leg

    def _read(self, briefs: list[Brief]) -> FloatArray:
        maps, starts, goals = (np.array(part) for part in zip(*briefs, strict=True))
        return self._player.read(maps, starts, goals)
