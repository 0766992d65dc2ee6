"""The real DeepMind Lab, driven through a worker in the user's own Python."""

import contextlib
import hashlib
import json
import os
import select
import signal
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any, cast

import numpy as np

from mapnav_ros.bodies import walker
from mapnav_ros.core.arrays import BoolArray, FloatArray, IntArray
from mapnav_ros.core.errors import InputError
from mapnav_ros.maps.maze import Cell, Maze
from mapnav_ros.sim.maze_tasks import check_actions, check_starts

PYTHON_VARIABLE = "MAPNAV_DMLAB_PYTHON"
_WORKER = Path(__file__).with_name("dmlab_worker.py")
_LEVEL = Path(__file__).parents[1] / "data" / "dmlab" / "mapnav_maze.lua"
# ROS sets these for this interpreter, and they would load its libraries into the worker's.
_NOT_INHERITED = ("LD_LIBRARY_PATH", "_ROS_WHEELS_BOOTSTRAP_COMPLETE")
_HOW_TO_NAME_PYTHON = f"name a Python that has it with --dmlab-python or {PYTHON_VARIABLE}"


class DeepMindLab:
    """A MazeBackend that plays one episode at a time.

    Args:
        python: one that can import deepmind_lab; by default $MAPNAV_DMLAB_PYTHON, or else this one.
        timeout: s to wait for an answer, which may include compiling a maze.
    """

    capacity = 1

    def __init__(self, python: Path | None = None, *, timeout: float = 600.0) -> None:
        self._python = os.path.expanduser(python or os.environ.get(PYTHON_VARIABLE) or sys.executable)
        self._timeout = timeout
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "mapnav_ros" / "dmlab"
        with contextlib.ExitStack() as resources:
            scratch = resources.enter_context(tempfile.TemporaryDirectory(prefix="mapnav_dmlab_"))
            self._log = Path(scratch) / "worker.log"
            try:
                self._worker = subprocess.Popen(
                    [self._python, _WORKER, _LEVEL, cache, scratch],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=resources.enter_context(self._log.open("wb")),
                    env={key: value for key, value in os.environ.items() if key not in _NOT_INHERITED},
                    bufsize=0,
                    start_new_session=True,
                )
            except OSError as error:
                raise InputError(
                    f"{self._python}: {error.strerror}; for deepmind_lab, {_HOW_TO_NAME_PYTHON}"
                ) from None
            resources.enter_context(self._worker)
            resources.callback(self._kill_worker)
            self._requests = cast(IO[bytes], self._worker.stdin)
            self._answers = cast(IO[bytes], self._worker.stdout)
            self._receive()
            self._resources = resources.pop_all()

    def reset(self, mazes: Sequence[Maze], starts: Sequence[Cell], yaws: Sequence[float]) -> FloatArray:
        if len(mazes) != self.capacity:
            raise ValueError(f"DeepMind Lab plays one episode at a time, not {len(mazes)}")
        check_starts(mazes, starts, yaws)
        # The spawn point is moved when the level loads, so every start shares one compiled level.
        text = Maze(mazes[0].walls, start=tuple(mazes[0].free_cells[0])).to_text()
        state = np.empty(walker.STATE_SIZE)
        walker.place(state, len(mazes[0].walls), int(starts[0][0]), int(starts[0][1]), float(yaws[0]))
        properties = {
            "name": "maze_" + hashlib.sha256(text.encode()).hexdigest()[:16],
            "maze": text,
            "x": str(state[walker.X]),
            "y": str(state[walker.Y]),
            # The engine rounds negative angles another way.
            "yaw": f"{state[walker.YAW] % 360:.6f}",
        }
        return self._ask({"reset": properties})

    def step(self, actions: IntArray, active: BoolArray | None = None) -> FloatArray:
        action = int(check_actions(actions, self.capacity, active)[0])
        return self._ask({"step": action}) if action >= 0 else np.array([self._observation])

    def close(self) -> None:
        self._resources.close()

    def _kill_worker(self) -> None:
        # Its whole group, since a map compiler may be running under it.
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._worker.pid, signal.SIGKILL)

    def _ask(self, request: dict[str, Any]) -> FloatArray:
        # A dead worker is reported when its answer does not come.
        with contextlib.suppress(BrokenPipeError):
            self._requests.write(json.dumps(request).encode() + b"\n")
        self._observation = self._receive()
        return np.array([self._observation])

    def _receive(self) -> list[float]:
        line = b""
        while not line.endswith(b"\n"):
            if not select.select([self._answers], [], [], self._timeout)[0]:
                raise InputError(f"DeepMind Lab in {self._python} gave no answer in {self._timeout:g} s")
            if not (chunk := self._answers.read(4096)):
                raise self._failure()
            line += chunk
        return cast(list[float], json.loads(line))

    def _failure(self) -> InputError:
        last_words = self._log.read_text(errors="replace").strip().rpartition("\n")[2]
        if last_words.startswith("ModuleNotFoundError"):
            missing = last_words.rpartition(" named ")[2]
            return InputError(f"{self._python} has no module {missing}; {_HOW_TO_NAME_PYTHON}")
        return InputError(f"DeepMind Lab in {self._python} stopped: {last_words or 'it gave no reason'}")
