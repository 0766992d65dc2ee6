"""The contract of every maze back end. DeepMind Lab joins in when MAPNAV_DMLAB_PYTHON is set."""

import os
import sys
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from mapnav_ros.bodies import walker
from mapnav_ros.core.errors import InputError
from mapnav_ros.maps.maze import parse_maze
from mapnav_ros.sim.dmlab import PYTHON_VARIABLE, DeepMindLab
from mapnav_ros.sim.maze_backend import EmbeddedMazes, open_maze_backend

ROOM = parse_maze("*******\n*     *\n*     *\n*     *\n*******")
BENDS = parse_maze("*****\n*   *\n* * *\n*  **\n*****")
needs_dmlab = pytest.mark.skipif(not os.environ.get(PYTHON_VARIABLE), reason=f"{PYTHON_VARIABLE} is not set")


@pytest.fixture(scope="module", params=["maze", pytest.param("dmlab", marks=needs_dmlab)])
def backend(request):
    with closing(open_maze_backend(request.param)) as opened:
        yield opened


def play(backend, maze, start, yaw, actions):
    first = backend.reset([maze], [start], [yaw])
    return np.concatenate([first, *(backend.step(np.array([action])) for action in actions)])


def test_an_episode_starts_at_rest_in_the_middle_of_its_cell(backend):
    observations = backend.reset([ROOM], [(1, 4)], [-90.0])
    np.testing.assert_allclose(observations, [[450, 350, 25.125, 0, -90, 0, 0, 0, 0, 0, 0, 0]], atol=1e-3)


@pytest.mark.parametrize(
    ("action", "change"),
    [
        (walker.FORWARD, (0, 32.6, 0)),
        (walker.BACK, (0, -32.6, 0)),
        (walker.STRAFE_LEFT, (-32.6, 0, 0)),
        (walker.STRAFE_RIGHT, (32.6, 0, 0)),
        (walker.LOOK_LEFT, (0, 0, 21.12)),
        (walker.LOOK_RIGHT, (0, 0, -21.12)),
    ],
)
def test_each_action_does_what_its_name_says(backend, action, change):
    before, after = play(backend, ROOM, (2, 3), 90.0, [action])
    np.testing.assert_allclose((after - before)[[0, 1, 4]], change, atol=0.1)


def test_nothing_carries_over_between_episodes(backend):
    actions = np.random.default_rng(0).integers(6, size=30)
    first = play(backend, BENDS, (1, 1), 10.0, actions)
    play(backend, ROOM, (2, 2), 77.0, actions[:7])
    np.testing.assert_array_equal(play(backend, BENDS, (1, 1), 10.0, actions), first)


def test_a_walker_that_is_not_active_is_frozen(backend):
    expected = play(backend, ROOM, (2, 1), 0.0, [0, 2])
    paused = play(backend, ROOM, (2, 1), 0.0, [0])[-1:]
    np.testing.assert_array_equal(backend.step(np.array([1]), np.array([False])), paused)
    np.testing.assert_array_equal(backend.step(np.array([2]), np.array([True])), expected[-1:])


def test_a_full_batch_moves_as_the_embedded_walker_does_alone(backend):
    count = min(backend.capacity, 3)
    tasks = [BENDS, ROOM, BENDS][:count], [(3, 1), (1, 5), (1, 3)][:count], [33.0, -120.0, 400.0][:count]
    actions = np.random.default_rng(1).integers(6, size=(100, count))
    together = np.array([backend.reset(*tasks), *map(backend.step, actions)])
    for i, task in enumerate(zip(*tasks, strict=True)):
        alone = play(EmbeddedMazes(), *task, actions[:, i])
        np.testing.assert_allclose(together[:, i, :6], alone[:, :6], atol=0.5)


def test_an_episode_has_no_time_limit(backend):
    actions = [walker.LOOK_LEFT, walker.LOOK_RIGHT] * 1000 + [walker.FORWARD]
    assert play(backend, ROOM, (2, 3), 0.0, actions)[-1, 0] > 380


def test_bad_starts_and_actions_are_refused(backend):
    with pytest.raises(InputError, match=r"start \(2, 2\) is in a wall"):
        backend.reset([BENDS], [(2, 2)], [0.0])
    with pytest.raises(InputError, match="yaw"):
        backend.reset([BENDS], [(1, 1)], [np.nan])
    backend.reset([BENDS], [(1, 1)], [0.0])
    with pytest.raises(InputError, match="action 6"):
        backend.step(np.array([6]))


@needs_dmlab
def test_deepmind_lab_opens_no_socket():
    with closing(DeepMindLab()) as lab:
        lab.reset([ROOM], [(1, 1)], [0.0])
        open_files = [os.readlink(link) for link in Path(f"/proc/{lab._worker.pid}/fd").iterdir()]
    assert open_files
    assert not [name for name in open_files if name.startswith("socket:")]


@pytest.mark.parametrize(
    ("module", "message"),
    [
        ("import its_dependency", f"has no module 'its_dependency'; .*{PYTHON_VARIABLE}$"),
        ("print('chatter'); raise OSError('no libOSMesa')", "stopped: OSError: no libOSMesa$"),
        ("import os; os._exit(1)", "stopped: it gave no reason$"),
    ],
)
def test_a_broken_install_gives_one_line(tmp_path, monkeypatch, module, message):
    (tmp_path / "deepmind_lab.py").write_text(module)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with pytest.raises(InputError, match=f"^[^\n]*{message}"):
        DeepMindLab(Path(sys.executable))


def test_a_hung_worker_is_given_up_on(tmp_path, monkeypatch):
    (tmp_path / "deepmind_lab.py").write_text("import time; time.sleep(1000)")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with pytest.raises(InputError, match="no answer"):
        DeepMindLab(Path(sys.executable), timeout=0.2)


@pytest.mark.skipif(find_spec("deepmind_lab") is not None, reason="this Python has deepmind_lab")
def test_without_the_module_one_line_says_so(monkeypatch):
    monkeypatch.delenv(PYTHON_VARIABLE, raising=False)
    with pytest.raises(InputError, match=f"has no module 'deepmind_lab'; .*{PYTHON_VARIABLE}$"):
        open_maze_backend("dmlab")


def test_the_option_overrides_the_variable(tmp_path, monkeypatch):
    monkeypatch.setenv(PYTHON_VARIABLE, str(tmp_path / "from_variable"))
    with pytest.raises(InputError, match="from_variable: No such file"):
        open_maze_backend("dmlab")
    with pytest.raises(InputError, match="from_option: No such file"):
        open_maze_backend("dmlab", tmp_path / "from_option")
