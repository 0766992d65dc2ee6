"""An offline search over the walker's true motion: the yardstick of `steps_ratio`."""

import numpy as np

from mapnav_ros.bodies.walker import (
    ACTION_COUNT,
    STATE_SIZE,
    VELOCITY_X,
    VELOCITY_Y,
    YAW,
    X,
    Y,
    cell_of,
    place,
    slide,
    step,
)
from mapnav_ros.core.arrays import BoolArray, FloatArray, IntArray
from mapnav_ros.core.jit import kernel
from mapnav_ros.evaluation.walking_distance import sample_distance, walking_distances
from mapnav_ros.maps.maze import Cell, Maze
from mapnav_ros.sim.maze_tasks import check_starts, step_limit

# A state is judged from where its velocity carries it in about the time that it takes to stop.
_LOOKAHEAD_SECONDS = 0.08
# States this close in position (units) and velocity (units/s), at one yaw, count as one.
_POSITION_BIN = 4.0
_VELOCITY_BIN = 40.0


def beam_search(maze: Maze, start: Cell, yaw: float, goal: Cell, *, width: int = 64) -> IntArray:
    """The fewest actions found that end in the goal cell, from rest at `yaw` degrees.

    Args:
        width: the states kept after each step.
    """
    check_starts([maze], [start], [yaw])
    limit = step_limit(maze.distance(start, goal))
    root = np.empty(STATE_SIZE)
    place(root, len(maze.walls), int(start[0]), int(start[1]), float(yaw))
    actions = _search(maze.walls, root, (int(goal[0]), int(goal[1])), width, limit)
    if not len(actions):
        raise RuntimeError(f"{maze.name}: a beam of width {width} found no way from {start} to {goal}")
    return actions


@kernel
def _search(walls: BoolArray, root: FloatArray, goal: Cell, width: int, limit: int) -> IntArray:
    """The actions, or none if `limit` steps were not enough."""
    field = walking_distances(walls, goal[0], goal[1])
    beam = root.reshape(1, STATE_SIZE)
    # Child c is action c % ACTION_COUNT taken from place c // ACTION_COUNT of the beam.
    kept_children = np.empty((limit, width), np.int32)
    for depth in range(limit):
        children = np.empty((len(beam) * ACTION_COUNT, STATE_SIZE))
        remaining = np.empty(len(children))
        for child, state in enumerate(children):
            state[:] = beam[child // ACTION_COUNT]
            step(state, walls, child % ACTION_COUNT)
            if cell_of(state, len(walls)) == goal:
                return _actions_to(child, kept_children[:depth])
            x, y, _, _ = slide(
                walls, state[X], state[Y], state[VELOCITY_X], state[VELOCITY_Y], _LOOKAHEAD_SECONDS
            )
            remaining[child] = sample_distance(field, x, y)
        best = _best_distinct(children, remaining, width)
        kept_children[depth, : len(best)] = best
        beam = children[best]
    return np.empty(0, np.int64)


@kernel
def _best_distinct(states: FloatArray, remaining: FloatArray, count: int) -> IntArray:
    """The indices of up to `count` states with the least `remaining`, no two of them alike."""
    best = np.empty(count, np.int64)
    seen: set[tuple[int, ...]] = set()
    for index in np.argsort(remaining):
        state = states[index]
        key = (
            int(state[X] / _POSITION_BIN),
            int(state[Y] / _POSITION_BIN),
            round(state[VELOCITY_X] / _VELOCITY_BIN),
            round(state[VELOCITY_Y] / _VELOCITY_BIN),
            round(state[YAW]),
        )
        if key not in seen:
            best[len(seen)] = index
            seen.add(key)
            if len(seen) == count:
                break
    return best[: len(seen)]


@kernel
def _actions_to(child: int, kept_children: IntArray) -> IntArray:
    actions = np.empty(len(kept_children) + 1, np.int64)
    actions[-1] = child % ACTION_COUNT
    for depth in range(len(kept_children) - 1, -1, -1):
        child = kept_children[depth, child // ACTION_COUNT]
        actions[depth] = child % ACTION_COUNT
    return actions
