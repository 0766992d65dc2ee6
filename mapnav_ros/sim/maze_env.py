"""`mapnav_ros/Maze-v0`, single and vector. docs/environments.md describes it."""

import operator
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from mapnav_ros.bodies import walker
from mapnav_ros.core.arrays import BoolArray, IntArray
from mapnav_ros.core.errors import InputError
from mapnav_ros.maps.maze import Cell, Maze, parse_maze, read_mazes
from mapnav_ros.maps.maze_generator import generate_mazes
from mapnav_ros.sim.maze_tasks import check_actions, draw_task, step_limit

Arrays = dict[str, NDArray[Any]]
Mazes = Sequence[Maze] | Path | str | None

_OPTIONS = ("maze", "start", "yaw", "goal")
_GENERATED_MAZES = 20
# Friction holds the walker under 534 units/s, even when it runs along a wall.
_SPEED_BOUND = 600.0


class _Episodes:
    """The rules of Maze-v0, for a batch of walkers."""

    def __init__(self, count: int, mazes: Mazes, size: int, distances: tuple[int, int]) -> None:
        if isinstance(mazes, str | Path):
            mazes = read_mazes(mazes)
        self._pool = generate_mazes(_GENERATED_MAZES, size, seed=0) if mazes is None else list(mazes)
        if len({maze.walls.shape for maze in self._pool}) != 1:
            raise InputError("mazes: expected at least one maze, and all of one size")
        if not 1 <= distances[0] <= distances[1]:
            raise InputError(f"distances: expected (nearest, farthest), from 1 up, not {distances}")
        self._distances = distances
        self._states = np.zeros((count, walker.STATE_SIZE))
        self._maze_index, self._distance, self._steps_left = np.zeros((3, count), dtype=np.int64)
        self._starts, self._goals = np.zeros((2, count, 2), dtype=np.int64)
        self._use(self._pool, {})
        self.space: Any = _observation_space(*self._walls.shape[1:])

    def reset(self, options: dict[str, Any], rng: np.random.Generator) -> None:
        maze, given = _read_options(options)
        mazes = self._pool if maze is None else [maze]
        # A task that cannot be had must fail before any walker's maze is taken from under it.
        if given or maze is not None:
            for each in mazes:
                draw_task(each, self._distances, np.random.default_rng(0), **given)
        if mazes is not self._mazes or given != self._given:
            self._use(mazes, given)
        if self.space["map"].shape != self._walls.shape[1:]:
            self.space = _observation_space(*self._walls.shape[1:])
        self.restart(np.ones(len(self._states), dtype=bool), rng)

    def restart(self, which: BoolArray, rng: np.random.Generator) -> None:
        """Start new episodes, under the options of the last reset."""
        for i in np.flatnonzero(which):
            index = int(rng.integers(len(self._mazes)))
            task = draw_task(self._mazes[index], self._distances, rng, **self._given)
            walker.place(self._states[i], len(task.maze.walls), *task.start, task.yaw)
            self._maze_index[i], self._starts[i], self._goals[i] = index, task.start, task.goal
            self._distance[i], self._steps_left[i] = task.distance, step_limit(task.distance)

    def step(self, actions: IntArray) -> tuple[BoolArray, BoolArray]:
        """[B] terminated and truncated, after actions from `check_actions`."""
        if not self._states[0, walker.X]:
            raise gymnasium.error.ResetNeeded("call reset before step")
        walker.step_batch(self._states, self._walls, self._maze_index, actions)
        moved = actions >= 0
        self._steps_left -= moved
        cols, levels = (self._states[:, : walker.Y + 1] / walker.CELL_SIZE).astype(np.int64).T
        rows = self._walls.shape[1] - 1 - levels
        arrived = moved & (rows == self._goals[:, 0]) & (cols == self._goals[:, 1])
        return arrived, ~arrived & (self._steps_left <= 0)

    def observations(self) -> Arrays:
        return {
            "goal": self._goals.copy(),
            "map": self._walls[self._maze_index].view(np.int8),
            "start": self._starts.copy(),
            "state": walker.observe_batch(self._states),
        }

    def distances(self) -> IntArray:
        return np.array(self._distance)

    def _use(self, mazes: list[Maze], given: dict[str, Any]) -> None:
        self._mazes, self._given = mazes, given
        self._walls = walker.stack_walls([maze.walls for maze in mazes])


class MazeEnv(gymnasium.Env[Arrays, Any]):
    """Walk to a goal cell of a maze, given its map.

    Args:
        mazes: mazes of one size, or a file of them, to draw tasks from. By default 20 are generated.
        size: the side of the generated mazes.
        distances: the least and most cells between a drawn start and goal.
    """

    def __init__(self, mazes: Mazes = None, size: int = 13, distances: tuple[int, int] = (1, 5)) -> None:
        self._episodes = _Episodes(1, mazes, size, distances)
        self.action_space = spaces.Discrete(walker.ACTION_COUNT)
        self.observation_space = self._episodes.space

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Arrays, dict[str, Any]]:
        super().reset(seed=seed)
        self._episodes.reset(options or {}, self.np_random)
        self.observation_space = self._episodes.space
        return self._observation(), self._info()

    def step(self, action: Any) -> tuple[Arrays, float, bool, bool, dict[str, Any]]:
        terminated, truncated = self._episodes.step(check_actions([action], 1))
        return self._observation(), -1.0, bool(terminated[0]), bool(truncated[0]), self._info()

    def _observation(self) -> Arrays:
        return {name: batch[0] for name, batch in self._episodes.observations().items()}

    def _info(self) -> dict[str, Any]:
        return {"distance": int(self._episodes.distances()[0])}


class MazeVectorEnv(VectorEnv[Arrays, Any, NDArray[Any]]):
    """`num_envs` of MazeEnv in one compiled call. An episode restarts on the step after it ends."""

    def __init__(
        self, num_envs: int = 1, mazes: Mazes = None, size: int = 13, distances: tuple[int, int] = (1, 5)
    ) -> None:
        self.metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP}
        self.num_envs = num_envs
        self._episodes = _Episodes(num_envs, mazes, size, distances)
        self._ended = np.zeros(num_envs, dtype=bool)
        self.single_action_space = spaces.Discrete(walker.ACTION_COUNT)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._adopt_space()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Arrays, dict[str, Any]]:
        super().reset(seed=seed)
        self._episodes.reset(options or {}, self.np_random)
        self._ended[:] = False
        if self.single_observation_space is not self._episodes.space:
            self._adopt_space()
        return self._episodes.observations(), self._info()

    def step(self, actions: Any) -> tuple[Arrays, NDArray[Any], BoolArray, BoolArray, dict[str, Any]]:
        actions = check_actions(actions, self.num_envs, ~self._ended)
        rewards = np.where(self._ended, 0.0, -1.0)
        self._episodes.restart(self._ended, self.np_random)
        terminated, truncated = self._episodes.step(actions)
        self._ended = terminated | truncated
        return self._episodes.observations(), rewards, terminated, truncated, self._info()

    def _adopt_space(self) -> None:
        self.single_observation_space = self._episodes.space
        self.observation_space = batch_space(self._episodes.space, self.num_envs)

    def _info(self) -> dict[str, Any]:
        return {"distance": self._episodes.distances(), "_distance": np.ones(self.num_envs, dtype=bool)}


def _observation_space(rows: int, cols: int) -> spaces.Dict:
    extent = np.array([cols, rows, 1]) * walker.CELL_SIZE
    bounds = np.repeat([180.0, _SPEED_BOUND, 180.0], 3)
    low, high = np.concatenate([np.zeros(3), -bounds]), np.concatenate([extent, bounds])
    return spaces.Dict(
        {
            "goal": spaces.MultiDiscrete([rows, cols]),
            "map": spaces.MultiBinary([rows, cols]),
            "start": spaces.MultiDiscrete([rows, cols]),
            "state": spaces.Box(low, high, dtype=np.float64),
        }
    )


def _read_options(options: dict[str, Any]) -> tuple[Maze | None, dict[str, Any]]:
    """The maze, if one is named, and the keywords for `draw_task`."""
    if unknown := [key for key in options if key not in _OPTIONS]:
        raise InputError(f"unknown reset option {unknown[0]!r}; the options are {', '.join(_OPTIONS)}")
    maze = options.get("maze")
    if isinstance(maze, str):
        maze = parse_maze(maze)
    if not isinstance(maze, Maze | None):
        raise InputError(f"maze: expected the text of a maze, not {type(maze).__name__}")

    given: dict[str, Any] = {} if maze is None else {"start": maze.start, "goal": maze.goal}
    for key, read, form in (
        ("start", _read_cell, "(row, col)"),
        ("goal", _read_cell, "(row, col)"),
        ("yaw", float, "a number of degrees"),
    ):
        if options.get(key) is not None:
            try:
                given[key] = read(options[key])
            except (TypeError, ValueError):
                raise InputError(f"{key}: expected {form}, not {options[key]!r}") from None
    return maze, given


def _read_cell(pair: Any) -> Cell:
    row, col = pair
    return operator.index(row), operator.index(col)
