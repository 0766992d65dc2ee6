import gymnasium
import numpy as np
import pytest

import mapnav_ros.sim  # noqa: F401
from mapnav_ros.core.errors import InputError
from mapnav_ros.maps.maze import parse_maze
from mapnav_ros.maps.maze_generator import generate_mazes

pytestmark = pytest.mark.filterwarnings("error")

NAME = "mapnav_ros/Maze-v0"
POCKET = "*******\n*P G* *\n*******"
FORWARD, LOOK_LEFT = 0, 4


def corridor(length):
    return f"{'*' * (length + 3)}\n*P{' ' * (length - 1)}G*\n{'*' * (length + 3)}"


def test_options_set_the_task_in_a_maze_of_any_size():
    env = gymnasium.make(NAME)
    text = corridor(40)
    observation, info = env.reset(options={"maze": text, "start": [1, 30], "yaw": 180, "goal": (1, 2)})
    assert observation in env.observation_space
    assert np.array_equal(observation["map"], parse_maze(text).walls)
    assert (observation["start"].tolist(), observation["goal"].tolist()) == ([1, 30], [1, 2])
    assert observation["state"][:5].tolist() == [3050, 150, 25.125, 0, -180]
    assert info == {"distance": 28}
    assert env.step(FORWARD)[0] in env.observation_space
    assert env.reset()[0]["map"].shape == env.observation_space["map"].shape == (13, 13)


def test_the_episode_ends_when_the_origin_is_in_the_goal_cell():
    env = gymnasium.make(NAME)
    env.reset(options={"maze": POCKET, "yaw": 0})
    outcomes = [env.step(FORWARD) for _ in range(4)]
    assert [outcome[1:4] for outcome in outcomes] == [(-1, False, False)] * 3 + [(-1, True, False)]
    assert outcomes[2][0]["state"][0] < 300 < outcomes[3][0]["state"][0]


@pytest.mark.parametrize(("distance", "limit"), [(2, 100), (20, 140)])
def test_the_time_limit_grows_with_the_distance(distance, limit):
    env = gymnasium.make(NAME)
    env.reset(options={"maze": corridor(distance)})
    assert [env.step(LOOK_LEFT)[3] for _ in range(limit)] == [False] * (limit - 1) + [True]


def test_drawn_tasks_cover_the_distances_and_the_mazes(tmp_path):
    path = tmp_path / "mazes.txt"
    path.write_text("\n".join(maze.to_text() for maze in generate_mazes(3, 9, 0)))
    env = gymnasium.make(NAME, mazes=path, distances=(3, 6))
    tasks = [env.reset(seed=seed) for seed in range(60)]
    assert {info["distance"] for _, info in tasks} == {3, 4, 5, 6}
    assert len({observation["map"].tobytes() for observation, _ in tasks}) == 3


def test_a_small_maze_gives_its_farthest_task():
    env = gymnasium.make(NAME, distances=(10, 15))
    observation, _ = env.reset(options={"maze": "*****\n*P  *\n*****"})
    assert observation["goal"].tolist() == [1, 3]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"maze": POCKET, "goal": (1, 5)}, r"goal \(1, 5\) cannot be reached"),
        ({"maze": POCKET, "start": (1, 4)}, r"start \(1, 4\) is in a wall"),
        ({"maze": POCKET, "goal": (-1, 2)}, "outside the 3 x 7 maze"),
        ({"maze": POCKET, "start": (1.5, 1)}, r"start: expected \(row, col\)"),
        ({"maze": POCKET, "yaw": "north"}, "yaw: expected"),
        ({"maze": POCKET, "yaw": np.inf}, "yaw must be"),
        ({"maze": "***\n* *\n***"}, "no two floor cells touch"),
        ({"maze": "***\n*P*\n***"}, "walled in"),
        ({"maze": "***\n*  *\n***"}, "ragged"),
        ({"maze": 3}, "text of a maze"),
        ({"gaol": (1, 1)}, "unknown reset option 'gaol'"),
    ],
)
def test_a_bad_task_gives_one_line_and_leaves_the_episode_running(options, cause):
    env = gymnasium.make(NAME)
    before, _ = env.reset(seed=0)
    with pytest.raises(InputError, match=f"^[^\n]*{cause}[^\n]*$"):
        env.reset(options=options)
    assert np.array_equal(env.step(FORWARD)[0]["map"], before["map"])


def test_the_vector_restarts_on_the_step_after_the_end_with_the_same_options():
    envs = gymnasium.make_vec(NAME, 2)
    first, _ = envs.reset(options={"maze": POCKET, "yaw": 0})
    for _ in range(4):
        _, _, terminated, _, _ = envs.step([FORWARD, LOOK_LEFT])
    assert terminated.tolist() == [True, False]
    observations, rewards, terminated, truncated, _ = envs.step([FORWARD, LOOK_LEFT])
    assert observations in envs.observation_space
    assert np.array_equal(observations["state"][0], first["state"][0])
    assert rewards.tolist() == [0, -1]
    assert not (terminated | truncated).any()
