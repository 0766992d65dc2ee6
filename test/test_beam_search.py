import numpy as np
import pytest

from mapnav_ros.bodies import walker
from mapnav_ros.core.errors import InputError
from mapnav_ros.evaluation.beam_search import beam_search
from mapnav_ros.evaluation.walking_distance import sample_distance, walking_distances
from mapnav_ros.maps.maze import parse_maze
from mapnav_ros.maps.maze_generator import generate_mazes
from mapnav_ros.sim.maze_backend import EmbeddedMazes
from mapnav_ros.sim.maze_tasks import draw_task


def tasks(count, distances):
    rng = np.random.default_rng(0)
    return [draw_task(maze, distances, rng)[:4] for maze in generate_mazes(count, 13, 0)]


def fewest_steps_of_all_sequences(maze, start, yaw, goal):
    states = np.empty((1, walker.STATE_SIZE))
    walker.place(states[0], 13, *start, yaw)
    for steps in range(1, 8):
        states = states.repeat(6, axis=0)
        walker.step_batch(states, maze.walls[None], np.zeros(len(states), int), np.arange(len(states)) % 6)
        if (states[:, :2] // 100 == (goal[1], 12 - goal[0])).all(axis=1).any():
            return steps


def test_the_actions_reach_the_goal_on_their_last_step():
    sim = EmbeddedMazes()
    for maze, start, yaw, goal in tasks(20, (1, 25)):
        sim.reset([maze], [start], [yaw])
        actions = beam_search(maze, start, yaw, goal)
        arrived = [walker.cell_of(sim.step(action)[0], 13) == goal for action in actions[:, None]]
        assert arrived == [False] * (len(actions) - 1) + [True]


def test_short_tasks_take_as_few_steps_as_exhaustive_search():
    for task in tasks(20, (2, 3)):
        assert len(beam_search(*task)) == fewest_steps_of_all_sequences(*task)


def test_a_wider_beam_gains_under_one_percent():
    far = tasks(15, (12, 20))
    usual = sum(len(beam_search(*task)) for task in far)
    assert usual <= 1.01 * sum(len(beam_search(*task, width=512)) for task in far)


def test_an_unreachable_goal_is_an_input_error():
    with pytest.raises(InputError, match="cannot be reached"):
        beam_search(parse_maze("*****\n* * *\n*****"), (1, 1), 0.0, (1, 3))


def test_walking_distance_goes_round_walls():
    field = walking_distances(parse_maze("*****\n*   *\n*** *\n*   *\n*****").walls, 3, 1)
    assert sample_distance(field, 150, 150) == 0
    assert sample_distance(field, 333, 116.2) == pytest.approx(133)
    # Taut round the wall's end, 16 units clear of it.
    assert sample_distance(field, 150, 320) == pytest.approx(166 + 132 + 116, rel=0.03)
