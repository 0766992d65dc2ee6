"""The simulator behind sim_bridge, and the rules for its world and the robot's place in it."""

import math

import numpy as np

from mapnav_ros.bodies.robot import load_robot
from mapnav_ros.core.errors import ErrorCode, InputError, NavigationError
from mapnav_ros.core.geometry import Pose
from mapnav_ros.maps.clearance import clearance_field
from mapnav_ros.maps.demo import DEMO_START, demo_map
from mapnav_ros.maps.formats import load_map
from mapnav_ros.maps.grid import Grid
from mapnav_ros.nodes.settings import SimBridgeSettings
from mapnav_ros.sim.floor import FloorSim

# m of free floor around a robot that the user did not place.
_ELBOW_ROOM = 0.2


class Scene:
    """A world that was named at launch is kept. Otherwise each new map becomes the world."""

    def __init__(self, settings: SimBridgeSettings) -> None:
        self._robot = load_robot(settings.robot)
        file = settings.world or settings.map
        self._fixed = bool(file)
        world = load_map(file, settings.resolution or None) if file else demo_map()
        if settings.start:
            start = _parse_start(settings.start)
        else:
            start = self._free_place(world) if file else DEMO_START
        try:
            self._check(world, start)
        except NavigationError as error:
            raise InputError(f"{file or 'the demo map'}: {error}") from None
        self.sim = FloorSim(world, self._robot, start, settings, settings.seed)
        self.sim.advance(0.0)  # compiles the kernels
        self.sim.scan()

    def change(self, grid: Grid | None, start: Pose | None) -> None:
        """Raises NavigationError, and changes nothing, if the robot would not fit."""
        world = self.sim.world if self._fixed or grid is None else grid
        if world is self.sim.world and start is None:
            return
        pose = start or self.sim.pose
        self._check(world, pose)
        self.sim.set_world(world)
        self.sim.place(pose)

    def _check(self, world: Grid, pose: Pose) -> None:
        where = f"the robot's start ({pose.x:.2f}, {pose.y:.2f})"
        if not world.contains(pose.x, pose.y):
            raise NavigationError(ErrorCode.START_OUTSIDE_MAP, f"{where} is outside the simulated world")
        if FloorSim(world, self._robot, pose).overlaps:
            raise NavigationError(ErrorCode.START_OCCUPIED, f"{where} overlaps a wall of the simulated world")

    def _free_place(self, world: Grid) -> Pose:
        """The origin if there is room, or else the nearest place that has, or the roomiest."""
        wanted = self._robot.padded_radius + _ELBOW_ROOM
        room = clearance_field(world.occupied | world.unknown, world.resolution, wanted)
        rows, columns = np.nonzero(room >= room.max())
        places = world.origin.transform(np.column_stack([columns, rows]) * world.resolution)
        x, y = places[np.argmin(np.linalg.norm(places, axis=1))].tolist()
        return Pose() if math.hypot(x, y) < min(world.resolution, _ELBOW_ROOM) else Pose(x, y)


def _parse_start(text: str) -> Pose:
    try:
        numbers = [float(part) for part in text.strip("[]() ").split(",")]
    except ValueError:
        numbers = []
    if len(numbers) not in (2, 3) or not all(map(math.isfinite, numbers)):
        raise InputError(f"start: expected x,y,yaw, not '{text}'")
    return Pose(*numbers)
