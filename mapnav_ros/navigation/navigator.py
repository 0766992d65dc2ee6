"""The Navigator: belief, route, planner and shield in one flow, with no clock, thread or I/O."""

import math
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from mapnav_ros.agents.drive_context import CLEARANCE_SEEN, horizon
from mapnav_ros.bodies.drive import CommandLog, State, limits_of
from mapnav_ros.bodies.robot import Robot
from mapnav_ros.core.arrays import FloatArray
from mapnav_ros.core.errors import ErrorCode, InputError, NavigationError
from mapnav_ros.core.geometry import STOP, Pose, Twist, wrap_angle
from mapnav_ros.core.scan import Scan
from mapnav_ros.maps.belief import Belief
from mapnav_ros.maps.grid import Grid
from mapnav_ros.navigation.checks import check_goal, check_observation, check_start
from mapnav_ros.navigation.progress import Progress
from mapnav_ros.navigation.pursuit import lookahead, pursue, stopping_rate, turn_by
from mapnav_ros.navigation.route import Route
from mapnav_ros.navigation.shield import Surroundings, kept_clear, planning_radius, shield
from mapnav_ros.navigation.types import PLANNERS, Decision, Goal, Observation, Status

if TYPE_CHECKING:
    from mapnav_ros.agents.driver import Driver

# Vertices planned in one step: few under way, and more while the robot stands waiting for a route.
_BUDGET_MOVING, _BUDGET_WAITING = 250_000, 2_000_000
# Seconds to wait for something that has been seen blocking the only way to move off.
_PATIENCE = 5.0
# The learned planner hands over this far from the end of the route.
_FINAL_APPROACH = 0.2
_REST = Twist(0.01, 0.02)


class Navigator:
    """Drives a robot to goals on a map. Poses are in the map frame.

    Args:
        planner: "mmn", "policy" (MMN without its search) or "pursuit".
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
        self.robot, self.period = robot or Robot(), period
        self._limits = limits_of(self.robot)
        self._driver: Driver | None = None
        if planner != "pursuit":
            from mapnav_ros.agents import driver  # PyTorch takes a second to import

            self._driver = driver.load_driver(planner, checkpoint, self.robot)
        elif checkpoint:
            raise InputError(f"{checkpoint}: the planner 'pursuit' takes no checkpoint")
        self._older_versions = 0
        self._belief = self._new_belief(grid)
        self._commands = CommandLog(self.robot.max_command_delay)
        self._stamp = -math.inf
        self.cancel()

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
        """Drop the goal and all that has been seen."""
        self.cancel()
        if self._belief.version:
            self._believe(self.grid)

    def set_goal(self, goal: Goal) -> None:
        """Replace the goal. Raises NavigationError for one that is invalid, off the map or in a wall."""
        self.cancel()
        check_goal(goal, self.grid)
        x, y, _ = self.grid.to_grid_frame(Pose(goal.x, goal.y))
        reach = 2 * horizon(self._limits)
        route = Route(self._belief, (x, y), goal.tolerance, planning_radius(self._limits), reach)
        if not route.goal_is_open and self._belief.forget_obstacles():
            route.restart()
        if not route.goal_is_open:
            raise route.goal_occupied()
        self._task = goal, route

    def cancel(self) -> None:
        """Drop the goal. Stopping the robot is up to the caller."""
        self._task: tuple[Goal, Route] | None = None
        self._state: State | None = None
        self._progress = Progress(self.robot)
        self._blocked_since: float | None = None
        self._may_forget = True
        self._parked = self._searched = False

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
        """[N, 2] the route from the robot to the goal."""
        if self._task is None or self._state is None:
            return np.empty((0, 2))
        return self.grid.origin.transform(self._task[1].path(self._state[:2])[:, :2])

    def rollouts(self) -> list[FloatArray]:
        """[K, 2] each: the futures that the last search liked most, as its model imagines them."""
        if self._driver is None or self._state is None or not self._searched:
            return []
        robot = self.grid.origin.compose(Pose(*self._state[:3]))
        return [robot.transform(rollout) for rollout in self._driver.rollouts()]

    def warm_up(self) -> None:
        """Compile or load every kernel now, so that no control step has to. Drops the goal."""
        kept = self._belief, self._commands, self._stamp
        self._belief = self._new_belief(Grid(np.zeros((80, 80), np.int8), 0.05))
        self.set_goal(Goal(3.0, 3.0, 0.0))
        for stamp, (place, reach) in enumerate([(1.0, math.inf), (1.0, 0.9), (2.9, math.inf), (3.0, 0.9)]):
            pose = Pose(place, place, 1.0)
            self.step(Observation(stamp, pose, STOP, Scan(pose, np.full(1, reach), 0.0, 0.01, 0.1, 5.0)))
        self._belief, self._commands, self._stamp = kept[0], CommandLog(self.robot.max_command_delay), kept[2]
        self.cancel()

    def _new_belief(self, grid: Grid) -> Belief:
        return Belief(grid, kept_clear(self._limits) + CLEARANCE_SEEN)

    def _believe(self, grid: Grid) -> None:
        self._older_versions = self.belief_version + 1
        self._belief = self._new_belief(grid)

    def _decide(self, observation: Observation) -> Decision:
        check_observation(observation)
        if observation.stamp < self._stamp:
            self._commands = CommandLog(self.robot.max_command_delay)
        # A long gap is a pause, and does not count against the goal.
        self._progress.elapsed += min(max(observation.stamp - self._stamp, 0.0), 2 * self.period)
        self._stamp = float(observation.stamp)
        changed = self._belief.update(observation.scan) if observation.scan else np.empty(0, np.int64)
        if self._task is None:
            return Decision(Status.IDLE)

        goal, route = self._task
        pose = self.grid.to_grid_frame(observation.pose)
        if self._state is None:
            check_start(observation.pose, self.grid, self.robot)
        speed, turn_rate = map(float, observation.twist)
        state = self._state = (*pose, speed, turn_rate)
        position = state[:2]
        at_rest = abs(speed) <= _REST.speed and abs(turn_rate) <= _REST.turn_rate
        self._searched = False

        route.notice(changed)
        route.advance(position, _BUDGET_WAITING if at_rest and route.field is None else _BUDGET_MOVING)
        if route.error:
            return self._wait_or_give_up(route, route.error)
        self._blocked_since = None
        path = route.path(position, lookahead(speed, self._limits))
        if not len(path):
            self._progress.excuse()
            return Decision(Status.PLANNING)
        self._progress.update(route, position)

        remaining = route.cost((path[0, 0], path[0, 1]))
        # Where the robot does not fit on the goal, the route ends at a cost above zero.
        ends_here = path[-1, 2] < lookahead(speed, self._limits) - 2 * self._belief.resolution
        to_end = math.dist(position, path[-1, :2]) if ends_here else math.inf
        distance = math.dist(position, route.goal)
        close = distance <= goal.tolerance and (
            to_end < _FINAL_APPROACH or remaining < min(1.2 * distance, 0.8 * goal.tolerance - _FINAL_APPROACH)
        )
        self._parked = close or (self._parked and distance <= goal.tolerance)
        status, fallback = Status.DRIVING, False
        if self._parked:
            status = Status.ARRIVING
            turn = 0.0 if goal.yaw is None else wrap_angle(goal.yaw - observation.pose.yaw)
            still_to_come = self._commands.sent(self._stamp)[:, 1:].any()
            if at_rest and abs(turn) <= goal.yaw_tolerance and not still_to_come:
                return Decision(Status.REACHED)
            aligned = abs(turn) <= goal.yaw_tolerance / 2
            wanted = (0.0, 0.0 if aligned else turn_by(turn, self._limits, self.period))
        elif self._driver and to_end >= _FINAL_APPROACH and route.cost(position) < math.inf:
            fallback = self._progress.stalled
            wanted = self._pursue(state, path) if fallback else self._ask(self._driver, state, route)
        else:
            fallback = self._driver is not None and to_end >= _FINAL_APPROACH
            wanted = self._pursue(state, path)

        limit = stopping_rate(min(remaining, to_end), self.robot.max_accel, self.period)
        sent = self._commands.sent(self._stamp)
        *command, shielded = shield(
            state, min(wanted[0], limit), wanted[1], sent, self.period, self._limits, self._around
        )
        return Decision(
            status,
            Twist(*command),
            distance_remaining=remaining,
            time_remaining=remaining / self.robot.max_speed,
            fallback=fallback,
            shielded=bool(shielded),
        )

    @property
    def _around(self) -> Surroundings:
        return self._belief.cells, self._belief.clearance, self._belief.resolution

    def _pursue(self, state: State, path: FloatArray) -> tuple[float, float]:
        return pursue(state, path, self._limits, self._around, self.period)

    def _ask(self, driver: "Driver", state: State, route: Route) -> tuple[float, float]:
        assert route.field is not None
        self._searched = True
        _, speed, turn_rate = self._commands.sent(self._stamp)[-1]
        return driver.command(state, Twist(speed, turn_rate), self._belief, route.field)

    def _wait_or_give_up(self, route: Route, error: NavigationError) -> Decision:
        """What blocks the way may move, or may have moved since it was seen."""
        self._progress.excuse()
        if self._blocked_since is None:
            self._blocked_since = self._progress.elapsed
        if not self._belief.has_obstacles:
            raise error
        if self._progress.elapsed - self._blocked_since > _PATIENCE:
            if not self._may_forget:
                raise error
            self._may_forget, self._blocked_since = False, None
            self._belief.forget_obstacles()
            route.restart()
        return Decision(Status.PLANNING)
