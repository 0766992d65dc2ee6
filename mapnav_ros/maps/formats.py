"""Loading a map from any of the supported files, told apart by suffix."""

from pathlib import Path

import numpy as np

from mapnav_ros.core.arrays import BoolArray
from mapnav_ros.core.errors import InputError
from mapnav_ros.core.geometry import Pose
from mapnav_ros.maps.grid import OCCUPIED, Grid
from mapnav_ros.maps.images import IMAGE_SUFFIXES
from mapnav_ros.maps.limits import MAX_CELLS, check_resolution
from mapnav_ros.maps.map_server import MapFile, load_yaml_map, read_map_file, save_map
from mapnav_ros.maps.movingai import read_movingai

__all__ = ["YAML_SUFFIXES", "load_map", "map_files", "save_map"]

YAML_SUFFIXES = (".yaml", ".yml")


def load_map(path: str | Path, resolution: float | None = None) -> Grid:
    """A map_server YAML file, a bare image, a Moving AI `.map` or the first maze of a `.txt` file.

    Args:
        resolution: m a cell, for files that do not say. An image needs it, and text maps default to 1.

    Raises:
        InputError: names the file and the cause.
    """
    path = Path(path).expanduser()
    suffix = path.suffix.lower()
    try:
        size = path.stat().st_size
        if not path.is_file():
            raise InputError(f"{path}: not a file")
        if suffix in YAML_SUFFIXES:
            return load_yaml_map(path)
        if resolution is not None:
            check_resolution(resolution, path)
        if suffix in IMAGE_SUFFIXES:
            if resolution is None:
                raise InputError(f"{path}: a bare image needs a resolution, in metres a pixel")
            return MapFile.usual(path.name, resolution, Pose()).load(path.parent)
        if suffix not in (".map", ".txt"):
            raise InputError(f"{path}: unknown map format; expected .yaml, .pgm, .png, .bmp, .map or .txt")
        if size > MAX_CELLS:
            raise InputError(f"{path}: over the limit of {MAX_CELLS:,} bytes for a text map")
        walls = read_movingai(path) if suffix == ".map" else _first_maze(path)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    return Grid(walls[::-1] * np.int8(OCCUPIED), resolution or 1.0)


def map_files(path: Path) -> list[Path]:
    """The files that `load_map` reads."""
    path = path.expanduser()
    return [path, path.parent / read_map_file(path).image] if path.suffix.lower() in YAML_SUFFIXES else [path]


def _first_maze(path: Path) -> BoolArray:
    from mapnav_ros.maps.maze import read_mazes  # brings in Numba, which no other format needs

    return read_mazes(path)[0].walls
