"""Runs DeepMind Lab for `dmlab.py`, in a Python that needs only NumPy and deepmind_lab.

Usage: python dmlab_worker.py LEVEL_SCRIPT CACHE_DIRECTORY SCRATCH_DIRECTORY

It writes one line of JSON when it is ready, and then answers each line on standard input with the
12-number observation. A request is {"reset": level properties} or {"step": action}.
"""

from __future__ import annotations

import importlib
import json
import os
import shutil
import sys
from pathlib import Path

import numpy as np

OBSERVATIONS = ["DEBUG.POS.TRANS", "DEBUG.POS.ROT", "VEL.TRANS", "VEL.ROT"]
FRAMES_PER_STEP = 10
# Columns: look sideways in pixels a frame, look down, strafe, move, fire, jump, crouch.
CONTROLS = np.array(
    [
        [0, 0, 0, 1, 0, 0, 0],
        [0, 0, 0, -1, 0, 0, 0],
        [0, 0, -1, 0, 0, 0, 0],
        [0, 0, 1, 0, 0, 0, 0],
        [-20, 0, 0, 0, 0, 0, 0],
        [20, 0, 0, 0, 0, 0, 0],
    ],
    dtype=np.intc,
)


class LevelCache:
    """Compiled levels on disk, which several workers may share."""

    def __init__(self, directory: Path) -> None:
        directory.mkdir(parents=True, exist_ok=True)
        self._directory = directory

    def fetch(self, key: str, destination: str) -> bool:
        if not (self._directory / key).is_file():
            return False
        shutil.copyfile(self._directory / key, destination)
        return True

    def write(self, key: str, source: str) -> None:
        partial = self._directory / f"{key}.{os.getpid()}.partial"
        shutil.copyfile(source, partial)
        partial.replace(self._directory / key)


def serve(level: Path, cache: Path, scratch: Path) -> None:
    # The engine and its map compiler print to standard output, so the answers get a copy of it.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)

    lab = importlib.import_module("deepmind_lab").Lab(
        level.stem,
        OBSERVATIONS,
        config={
            "levelDirectory": str(level.parent),
            "fps": "60",
            "width": "84",
            "height": "84",
            # Otherwise the engine listens on UDP port 27960 of every interface.
            "appendCommand": "+set net_enabled 0",
        },
        renderer="software",
        level_cache=LevelCache(cache),
        temp_folder=str(scratch),
    )
    print(json.dumps([]), file=answers, flush=True)

    warmed_up = False
    for line in sys.stdin:
        request = json.loads(line)
        if "reset" in request:
            for key, value in request["reset"].items():
                lab.write_property(key, value)
            # An instance's first episode has other frame timing than all the rest.
            for _ in range(1 if warmed_up else 2):
                lab.reset(seed=1)
            warmed_up = True
        else:
            lab.step(CONTROLS[request["step"]], num_steps=FRAMES_PER_STEP)
        seen = lab.observations()
        observation = np.concatenate([seen[name] for name in OBSERVATIONS])
        print(json.dumps(observation.tolist()), file=answers, flush=True)


if __name__ == "__main__":
    serve(*map(Path, sys.argv[1:]))
