"""The Navigator: belief, route, planner and shield in one flow, with no clock, thread or I/O."""

import copy
import math
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from mapnav_ros.agents.drive_context import CLEARANCE_SEEN
from mapnav_ros.bodies.drive import CommandLog, limits_of
from mapnav_ros.bodies.robot import Robot
from mapnav_ros.core.arrays import FloatArray
from mapnav_ros.core.errors import InputError, NavigationError
from mapnav_ros.core.geometry import Pose
from mapnav_ros.maps.belief import Belief
from mapnav_ros.maps.grid import Grid
from mapnav_ros.navigation.checks import check_goal, check_observation, check_on_map, check_start
from mapnav_ros.navigation.rehearsal import rehearsal_room, rehearse
from mapnav_ros.navigation.shield import kept_clear
from mapnav_ros.navigation.trip import Trip
from mapnav_ros.navigation.types import PLANNERS, Decision, Goal, Observation, Status

if TYPE_CHECKING:
    from mapnav_ros.agents.driver import Driver

# Seconds without a step, beyond the period, after which no earlier command is still in force.
_PAUSE = 0.5


class Navigator:
    """Drives a robot to goals on a map. Poses are in the map frame.

    Args:
        planner: "mmn", "mah", "policy" (MMN without its search) or "pursuit".
        checkpoint: a model file to use in place of the shipped one.
        period: the longest time between two calls of `step`, in seconds.
    """

    def __init__(
        self,
        grid: Grid,
        robot: Robot | None = None,
        planner: str = "mmn",
        checkpoint: Path | None = None,
        period: float = 0.1,
    ) -> None:
        if planner not in PLANNERS:
            raise InputError(f"planner '{planner}': choose one of {', '.join(PLANNERS)}")
        if not 0 < period <= 1:
            raise InputError(f"period: must be above 0 and at most 1 s, not {period:g}")
        self.robot, self.period = robot or Robot(), float(period)
        self._driver: Driver | None = None
        if planner != "pursuit":
            from mapnav_ros.agents import driver  # PyTorch takes a second to import

            self._driver = driver.load_driver(planner, checkpoint, self.robot)
        elif checkpoint:
            raise InputError(f"{checkpoint}: the planner 'pursuit' takes no checkpoint")
        self._older_versions = 0
        self._belief = self._new_belief(grid)
        self._trip: Trip | None = None
        self._restart_clock()

    @property
    def grid(self) -> Grid:
        return self._belief.grid

    @property
    def belief_version(self) -> int:
        """Changes whenever `belief_grid` does."""
        return self._older_versions + self._belief.version

    def belief_grid(self) -> Grid:
        """The map with what the lidar has added and cleared."""
        return self._belief.to_grid()

    def set_map(self, grid: Grid) -> None:
        """Drop the goal, and the belief too unless the map is the same."""
        self.cancel()
        if not grid.same_as(self.grid):
            self._believe(grid)

    def reset(self) -> None:
        """Drop the goal, all that has been seen, and the commands sent."""
        self.cancel()
        self._restart_clock()
        if self._belief.version:
            self._believe(self.grid)

    def set_goal(self, goal: Goal) -> None:
        """Replace the goal. Raises NavigationError for one that is invalid, off the map or in a wall."""
        self.cancel()
        check_goal(goal, self.grid)
        x, y, yaw = self._to_grid_frame(Pose(goal.x, goal.y, goal.yaw or 0.0))
        local = Goal(x, y, None if goal.yaw is None else yaw, float(goal.tolerance), goal.yaw_tolerance)
        self._trip = Trip(local, self._belief, self.robot, self._driver, self.period)

    def cancel(self) -> None:
        """Drop the goal. Stopping the robot is up to the caller."""
        self._trip = None

    def step(self, observation: Observation) -> Decision:
        """The command for now. After REACHED or FAILED, the Navigator is idle."""
        try:
            decision = self._decide(observation)
        except NavigationError as error:
            decision = Decision(Status.FAILED, error=error)
        self._commands.add(self._stamp, *decision.command)
        if decision.done:
            self.cancel()
        return decision

    def path(self) -> FloatArray:
        """[N, 2] the route from the robot to the goal. Empty while there is none."""
        trip = self._trip
        way = trip.route.way(trip.state[:2]) if trip and trip.state and not trip.route.error else None
        return self.grid.origin.transform(way.points[:, :2]) if way else np.empty((0, 2))

    def rollouts(self) -> list[FloatArray]:
        """[K, 2] each: the futures that the last search liked most, as its model imagines them."""
        trip = self._trip
        if not (self._driver and trip and trip.state and trip.searched):
            return []
        robot = self.grid.origin.compose(Pose(*trip.state[:3]))
        return [robot.transform(rollout) for rollout in self._driver.rollouts()]

    def warm_up(self) -> None:
        """Compile or load every kernel now, so that no control step has to. Drops the goal."""
        self.cancel()
        understudy = copy.copy(self)
        understudy._believe(rehearsal_room(self.robot))
        understudy._restart_clock()
        rehearse(understudy)

    def _new_belief(self, grid: Grid) -> Belief:
        return Belief(grid, kept_clear(limits_of(self.robot)) + CLEARANCE_SEEN)

    def _believe(self, grid: Grid) -> None:
        self._older_versions = self.belief_version + 1
        self._belief = self._new_belief(grid)

    def _to_grid_frame(self, pose: Pose) -> Pose:
        # A number of any other type would have the kernels compiled again.
        return Pose(*map(float, self.grid.to_grid_frame(pose)))

    def _restart_clock(self) -> None:
        self._commands, self._stamp = CommandLog(self.robot.max_command_delay), -math.inf

    def _advance_clock(self, stamp: float) -> float:
        """The seconds since the last step. A long gap is a pause, in which the robot was told to stop."""
        gap = stamp - self._stamp
        if not 0 <= gap <= _PAUSE + 2 * self.period:
            self._restart_clock()
        self._stamp = stamp
        return min(max(gap, 0.0), 2 * self.period)

    def _decide(self, observation: Observation) -> Decision:
        check_observation(observation)
        dt = self._advance_clock(float(observation.stamp))
        changed = self._belief.update(observation.scan) if observation.scan else np.empty(0, np.int64)
        trip = self._trip
        if trip is None:
            return Decision(Status.IDLE)
        if trip.state is None:
            check_start(observation.pose, self.grid, self.robot)
        else:
            check_on_map(observation.pose, self.grid)
        trip.route.notice(changed)
        speed, turn_rate = map(float, observation.twist)
        state = (*self._to_grid_frame(observation.pose), speed, turn_rate)
        return trip.step(state, self._commands.sent(self._stamp), dt)
