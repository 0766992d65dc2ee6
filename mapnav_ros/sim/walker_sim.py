"""One walker of a maze back end, as a robot on a map in metres."""

import math

import numpy as np

from mapnav_ros.bodies import walker
from mapnav_ros.bodies.walker_metric import BODY, STEP_S, action_of, read_observation
from mapnav_ros.core.arrays import FloatArray
from mapnav_ros.core.geometry import Pose, Twist
from mapnav_ros.core.scan import Scan
from mapnav_ros.maps.maze_map import MazeMap
from mapnav_ros.sim.floor import FloorSim, SimSettings
from mapnav_ros.sim.maze_backend import MazeBackend


class WalkerSim:
    """The caller closes the back end. Of `settings`, only the lidar's apply.

    Attributes:
        pose: the true pose, in the world's map frame.
        sideways: the speed to the left.
        odometry: the pose in the odom frame, which starts at the walker and never jumps.
    """

    pose: Pose
    twist: Twist
    sideways: float

    def __init__(
        self, backend: MazeBackend, world: MazeMap, start: Pose, settings: SimSettings, seed: int = 0
    ) -> None:
        self._backend = backend
        self._lidar = FloorSim(world.grid, BODY, start, settings, seed)
        self.odometry = Pose()
        self.place(world, start)

    def place(self, world: MazeMap, pose: Pose) -> None:
        """Put the walker at rest in the middle of the cell that holds `pose`, with its heading."""
        yaw = math.degrees(world.grid.to_grid_frame(pose).yaw)
        seen = self._backend.reset([world.maze], [world.cell_at(pose.x, pose.y)], [yaw])
        self.world, self._action = world, walker.NO_ACTION
        self._lidar.set_world(world.grid)
        self._take(seen)

    def command(self, twist: Twist, sideways: float = 0.0) -> None:
        """The nearest action holds until the next command."""
        self._action = action_of(twist, sideways)

    def advance(self) -> float:
        """Take one agent step, or two for a coast. Returns the seconds that passed."""
        actions = [self._action]
        coasting = self._action == walker.NO_ACTION
        if coasting:
            # The back ends know only the agent's actions. A look leaves the velocity to friction, so
            # one to each side is a coast. At rest there is nothing to simulate.
            moving = self.twist.speed or self.sideways
            actions = [walker.LOOK_LEFT, walker.LOOK_RIGHT] if moving else []
        before = self.pose
        for action in actions:
            self._take(self._backend.step(np.array([action])))
        if coasting:
            self.twist = Twist(self.twist.speed)
        if actions:
            self.odometry = self.odometry.compose(before.inverse().compose(self.pose))
        return STEP_S * max(len(actions), 1)

    def scan(self) -> Scan:
        """What a lidar on the walker would see. The agent does not use it."""
        self._lidar.place(self.pose)
        return self._lidar.scan()

    def _take(self, observations: FloatArray) -> None:
        pose, self.twist, self.sideways = read_observation(observations[0])
        self.pose = self.world.grid.origin.compose(pose)
