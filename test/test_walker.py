import csv
import gzip
import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mapnav_ros.bodies import walker
from mapnav_ros.maps.maze import parse_maze, read_mazes
from mapnav_ros.maps.maze_generator import generate_mazes

ACTIONS = ["forward", "back", "strafe_left", "strafe_right", "look_left", "look_right", "noop"]
COLUMNS = ["x", "y", "z", "pitch", "yaw", "roll", "vel_forward", "vel_left", "vel_up"]
COLUMNS += ["pitch_rate", "yaw_rate", "roll_rate"]


def placed(maze, cell, yaw):
    state = np.empty(walker.STATE_SIZE)
    walker.place(state, len(maze.walls), *cell, yaw)
    return state


def replay(folder, rows, frames):
    """The recorded observations of one case, and ours from its first row and its actions."""
    (maze,) = read_mazes(folder / "mazes" / f"{rows[0]['maze']}.txt")
    recorded = np.array([[float(row[column]) for column in COLUMNS] for row in rows])
    state = placed(maze, (1, 1), recorded[0, 4])
    state[[walker.X, walker.Y]] = recorded[0, :2]
    states = [state.copy()]
    for row in rows[1:]:
        walker.advance(state, maze.walls, ACTIONS.index(row["action"]), frames)
        states.append(state.copy())
    return recorded, walker.observe_batch(np.array(states))


@pytest.mark.parametrize(
    ("name", "frames", "count"),
    [("step_response", 1, 84), ("wall_contacts", 1, 55), ("random_episodes", 10, 40)],
)
def test_recordings_of_deepmind_lab_replay_from_the_actions_alone(data, name, frames, count):
    folder = data / "dmlab_traces"
    with gzip.open(folder / f"{name}.csv.gz", "rt") as file:
        cases = [list(rows) for _, rows in itertools.groupby(csv.DictReader(file), lambda row: row["case"])]
    assert len(cases) == count
    first_step = walker.FRAMES_PER_STEP // frames
    for rows in cases:
        recorded, ours = replay(folder, rows, frames)
        drift = np.linalg.norm((ours - recorded)[:, :2], axis=1)
        assert drift[first_step] < 0.001, rows[0]["case"]
        assert drift.max() < 0.1, rows[0]["case"]
        np.testing.assert_allclose(ours[:, 2:6], recorded[:, 2:6], atol=0.001)
        np.testing.assert_allclose(ours[:, 6:9], recorded[:, 6:9], atol=1.5)
        # The engine reports no turn rate for an episode's first two frames, which no agent step ends on.
        np.testing.assert_allclose(ours[first_step:, 9:], recorded[first_step:, 9:], atol=0.001)


def test_the_walker_rests_just_short_of_a_wall():
    maze = parse_maze("****\n*  *\n****")
    state = placed(maze, (1, 1), 0.0)
    for _ in range(6):
        walker.step(state, maze.walls, walker.FORWARD)
    assert state[[walker.X, walker.Y, walker.VELOCITY_X]] == pytest.approx([300 - 16.125, 150, 0], abs=0.01)
    assert walker.cell_of(state, 3) == (1, 2)


@given(st.integers(0, 10_000), st.sampled_from([0.0, 45.0, 90.0]) | st.floats(-720, 720))
def test_the_walker_never_overlaps_a_wall(seed, yaw):
    (maze,) = generate_mazes(1, 7, seed, openness=0.3)
    rng = np.random.default_rng(seed)
    state = placed(maze, (3, 3), yaw)
    for action in rng.integers(6, size=100).repeat(rng.integers(1, 5, size=100)):
        walker.step(state, maze.walls, action)
        cols, levels = (state[:2, None] + [-walker.HALF_WIDTH, walker.HALF_WIDTH]).astype(int) // 100
        assert not maze.walls[np.ix_(6 - levels, cols)].any()
        assert -180 <= state[walker.YAW] < 180


def test_a_batch_of_mixed_sizes_moves_as_single_walkers_do():
    mazes = [*generate_mazes(1, 5, 0), *generate_mazes(1, 9, 0), parse_maze("*****\n*   *\n*****")]
    index = np.array([2, 0, 1, 0])
    batch = np.array([placed(mazes[i], (1, 1), 30.0) for i in index])
    singles, walls = batch.copy(), walker.stack_walls([maze.walls for maze in mazes])
    for actions in np.random.default_rng(0).integers(-1, 6, size=(50, 4)):
        walker.step_batch(batch, walls, index, actions)
        for state, i, action in zip(singles, index, actions, strict=True):
            if action >= 0:
                walker.step(state, mazes[i].walls, action)
    np.testing.assert_allclose(batch, singles, atol=1e-6)
