"""The furnished office that the demo and the simulator start in."""

from pathlib import Path

from mapnav_ros.core.geometry import Pose
from mapnav_ros.maps.formats import load_map
from mapnav_ros.maps.grid import Grid

DEMO_MAP_FILE = Path(__file__).parents[1] / "data" / "maps" / "demo.yaml"
DEMO_START = Pose(0.0, 0.0, 0.0)
DEMO_GOAL = Pose(12.4, 7.6, 0.0)


def demo_map() -> Grid:
    return load_map(DEMO_MAP_FILE)
