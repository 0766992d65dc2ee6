"""The `.map` files of the Moving AI grid benchmarks."""

import re
from pathlib import Path

import numpy as np

from mapnav_ros.core.arrays import BoolArray
from mapnav_ros.core.errors import InputError
from mapnav_ros.maps.limits import check_size

_PASSABLE = b".GS"
_BLOCKED = b"@OTW"
_HEADER_LINES = 4
_HEADER = re.compile(rb"\W*type\s+\w+\s+height\s+(\d{1,12})\s+width\s+(\d{1,12})\s+map\s*", re.IGNORECASE)


def read_movingai(path: Path) -> BoolArray:
    """[rows, columns] whether a cell is blocked, first text row first."""
    with path.open("rb") as file:
        header = _HEADER.fullmatch(b"".join(file.readline(80) for _ in range(_HEADER_LINES)))
        if not header:
            raise InputError(f"{path}: expected the lines 'type octile', 'height H', 'width W' and 'map'")
        height, width = map(int, header.groups())
        check_size(width, height, path)
        rows = file.read().split()
    if len(rows) != height:
        raise InputError(f"{path}: {len(rows)} rows, but the header says {height}")
    for line, row in enumerate(rows, _HEADER_LINES + 1):
        if len(row) != width:
            raise InputError(f"{path}: line {line}: {len(row)} cells, but the header says {width}")
        if strange := row.translate(None, _PASSABLE + _BLOCKED):
            raise InputError(f"{path}: line {line}: unknown terrain {chr(strange[0])!r}")
    blocked = np.isin(np.arange(256), list(_BLOCKED))
    return blocked[np.frombuffer(b"".join(rows), np.uint8).reshape(height, width)]
