"""The contract of every Gymnasium environment."""

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import mapnav_ros.sim  # noqa: F401
from mapnav_ros.core.errors import InputError

pytestmark = pytest.mark.filterwarnings("error")

# Settings under which random actions both arrive and run out of time.
EASY = {
    "mapnav_ros/Maze-v0": {"size": 7},
    "mapnav_ros/Drive-v0": {"floors": 2, "floor_size": 5, "longest_drive": 1.5},
}


@pytest.fixture(params=EASY)
def name(request):
    return request.param


def test_gymnasiums_checker_finds_nothing(name):
    check_env(gymnasium.make(name, render_mode=None).unwrapped)


def test_an_unknown_action_is_refused(name):
    env = gymnasium.make(name, **EASY[name]).unwrapped
    env.reset()
    for action in (-1, env.action_space.n, 0.5, [0, 1]):
        with pytest.raises(InputError, match="action"):
            env.step(action)


def test_an_unknown_option_is_refused(name):
    with pytest.raises(InputError, match="unknown reset option 'gaol'"):
        gymnasium.make(name).reset(options={"gaol": (1, 1)})


def test_a_vector_must_be_reset_first(name):
    with pytest.raises(gymnasium.error.ResetNeeded):
        gymnasium.make_vec(name, 2).step([0, 0])


def test_a_seed_repeats_a_used_vector_whose_episodes_differ(name):
    envs = gymnasium.make_vec(name, 3, **EASY[name])

    def play(seed):
        envs.reset(seed=seed)
        return np.array([envs.step([0, 0, 0])[0]["state"] for _ in range(60)])

    first, other, again = play(1), play(2), play(1)
    assert np.array_equal(first, again) and not np.array_equal(first, other)
    assert not np.array_equal(first[:, 0], first[:, 1])


def test_the_native_vector_plays_as_gymnasiums_vector_of_singles(name):
    native = gymnasium.make_vec(name, 1, vectorization_mode="vector_entry_point", **EASY[name])
    singles = gymnasium.make_vec(name, 1, vectorization_mode="sync", **EASY[name])
    np.testing.assert_equal(native.reset(seed=3), singles.reset(seed=3))
    ends = np.zeros(2)
    for actions in np.random.default_rng(0).integers(native.single_action_space.n, size=(1000, 1)):
        outcome = native.step(actions)
        np.testing.assert_equal(outcome, singles.step(actions))
        assert outcome[0] in native.observation_space
        ends += np.ravel(outcome[2:4])
    assert ends.all()


def test_the_context_of_drive_is_enough_to_reach_the_goals():
    envs = gymnasium.make_vec("mapnav_ros/Drive-v0", 16, floors=2, longest_drive=3)
    observations, _ = envs.reset(seed=0)
    arrivals = timeouts = 0
    for _ in range(80):
        bearing = 2 * observations["context"][:, 140]  # of the second point on the route
        actions = np.where(abs(bearing) > 0.6, 12, np.where(abs(bearing) > 0.2, 8, 1)) + (bearing < 0)
        observations, _, terminated, truncated, _ = envs.step(actions)
        arrivals, timeouts = arrivals + terminated.sum(), timeouts + truncated.sum()
    assert arrivals > 4 * max(timeouts, 8)


def test_a_bad_argument_of_drive_is_named():
    with pytest.raises(InputError, match="did you mean 'floors'"):
        gymnasium.make("mapnav_ros/Drive-v0", flors=3)
