"""The fields of an OccupancyGrid as a Grid. Any object with the same fields will do."""

from typing import Any

import numpy as np

from mapnav_ros.core.errors import InputError
from mapnav_ros.core.messages import read_pose
from mapnav_ros.maps.grid import OCCUPIED, UNKNOWN, Grid
from mapnav_ros.maps.limits import check_resolution, check_size


def has_grid(message: Any) -> bool:
    """Whether an OccupancyGrid field was filled in, rightly or not."""
    return bool(len(message.data) or message.info.width or message.info.height)


def read_grid(message: Any, source: str = "map") -> Grid:
    """An OccupancyGrid, or an InputError that names `source` and the cause."""
    info = message.info
    check_size(info.width, info.height, source)
    if len(message.data) != info.width * info.height:
        raise InputError(
            f"{source}: data has {len(message.data)} cells, not width x height = {info.width} x {info.height}"
        )
    # The shortest decimal that gives this float32, so that 0.05 comes back as 0.05.
    resolution = float(str(np.float32(info.resolution)))
    check_resolution(resolution, source)
    cells = np.array(message.data, dtype=np.int8).reshape(info.height, info.width)
    for value in (cells.min(), cells.max()):
        if not UNKNOWN <= value <= OCCUPIED:
            raise InputError(f"{source}: cells must be 0 to 100, or -1 for unknown, not {value}")
    return Grid(cells, resolution, read_pose(info.origin, f"{source} origin"))
