"""The planner node: serves NavigateToGoal with a navigator, and alone writes cmd_vel."""

import math
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped
from rclpy.action import ActionClient
from rclpy.clock import Clock, ClockType
from std_srvs.srv import SetBool

from mapnav_ros.action import NavigateToGoal
from mapnav_ros.core.errors import ErrorCode, InputError, NavigationError
from mapnav_ros.core.geometry import STOP
from mapnav_ros.navigation.checks import check_start
from mapnav_ros.navigation.types import Decision, Goal, Observation
from mapnav_ros.nodes.base import Base
from mapnav_ros.nodes.displays import Displays
from mapnav_ros.nodes.goal_server import ACTION_NAME, GoalServer
from mapnav_ros.nodes.messages import RELIABLE, duration_message, stamped_pose_message
from mapnav_ros.nodes.parameters import Parameters
from mapnav_ros.nodes.pilots import new_pilot
from mapnav_ros.nodes.process import ProcessNode, run_node
from mapnav_ros.nodes.requests import Request, locate, read_request
from mapnav_ros.nodes.scene_client import SceneClient
from mapnav_ros.nodes.sensors import OdometryReading, Sensors
from mapnav_ros.nodes.settings import CONTROL_PERIOD, PLANNER_LIVE, PlannerSettings

# Under simulated time no reading grows old once the simulator is gone, so the clock is watched too.
_FROZEN_CLOCK_STEPS = 8
_FAREWELL_S = 0.3


@dataclass
class _Trip:
    """The goal in hand.

    Attributes:
        underway: the Navigator has the goal. It is taken away for a pause or a sensor gap, after
            which the robot may be anywhere.
        starved_s: wall time for which a sensor has been missing.
    """

    began: float
    goal: Goal | None = None
    underway: bool = False
    path_length: float = 0.0
    starved_s: float = 0.0


class Planner(ProcessNode):
    """Steps when odometry comes, so each command answers the freshest state."""

    def __init__(self) -> None:
        super().__init__("planner")
        self._config = Parameters(self, PlannerSettings, PLANNER_LIVE)
        settings = self._config.values
        # The simulator goes first: if it refuses to start, nothing here has been published.
        self._scene = SceneClient(self, settings.sim)
        self._scene.wait_for_simulator()

        self._navigator = new_pilot(settings)
        self._navigator.warm_up()

        self._trip: _Trip | None = None
        self._paused = self._closing = False
        self._seen: Observation | None = None
        self._stepped: OdometryReading | None = None
        self._watched_time, self._frozen_s = 0.0, 0.0

        self._base = Base(self)
        self._sensors = Sensors(self, self._on_odometry)
        self._displays = Displays(self, self._navigator)
        self._displays.show_map(self._now())
        self.create_timer(CONTROL_PERIOD, self._watch_sensors, clock=Clock(clock_type=ClockType.STEADY_TIME))
        self.create_service(SetBool, "pause", self._on_pause)
        self.create_subscription(PoseWithCovarianceStamped, "initialpose", self._on_initial_pose, RELIABLE)
        self.create_subscription(PoseStamped, "goal_pose", self._on_goal_pose, RELIABLE)
        self._server = GoalServer(self, self._begin, self._finish)
        # A click in rviz goes through the action, so that it can be watched and canceled like any goal.
        self._own_client = ActionClient(self, NavigateToGoal, ACTION_NAME)
        file = settings.map or settings.world or "the built-in map"
        self.get_logger().info(f"Ready: {settings.planner}, {settings.mode}, on {file}")

    def close(self) -> None:
        self._closing = True
        if self._trip:
            self._finish(ErrorCode.CANCELED, "the planner is shutting down")
            # The stop and the result need a moment to get out.
            deadline = time.monotonic() + _FAREWELL_S
            while time.monotonic() < deadline:
                self.executor.spin_once(CONTROL_PERIOD)

    def _now(self) -> float:
        return float(self.get_clock().now().nanoseconds * 1e-9)

    def _begin(self, message: NavigateToGoal.Goal) -> None:
        """The robot has been told to stop by now, so this may take its time."""
        trip = self._trip = _Trip(self._now())
        with self._failing_the_goal():
            if self._closing:
                raise NavigationError(ErrorCode.CANCELED, "the planner is shutting down")
            request = read_request(message, self._sensors.frames, self._config.values)
            self._adopt(request)
            trip.goal = request.goal
            self.get_logger().info(f"Going to ({request.goal.x:.2f}, {request.goal.y:.2f})")

    def _adopt(self, request: Request) -> None:
        """Take the request's map and start. If it is refused, the map and the robot stay as they were."""
        navigator, previous = self._navigator, self._navigator.grid
        grid = None if request.grid is None or request.grid.same_as(previous) else request.grid
        try:
            if grid:
                navigator.set_map(grid)
            navigator.set_goal(request.goal)
            if request.start:
                check_start(request.start, navigator.grid, navigator.robot)
            if grid or request.start:
                self._sensors.forget_until(self._scene.change(grid, request.start))
        except Exception:
            if grid:
                navigator.set_map(previous)
            raise
        finally:
            navigator.cancel()
        if grid:
            self._displays.show_map(self._now())

    def _on_odometry(self, odometry: OdometryReading) -> None:
        last = self._stepped
        # A little short of the period, so that jitter at 20 Hz does not halve the rate.
        if last and 0 <= odometry.stamp - last.stamp < 0.8 * CONTROL_PERIOD:
            return
        self._stepped = odometry
        if self._trip and last:
            self._trip.path_length += math.dist(odometry.pose[:2], last.pose[:2])
        with self._failing_the_goal():
            self._step()
            self._displays.update(
                odometry.stamp, odometry.base_frame, bool(self._trip and self._trip.underway)
            )

    def _step(self) -> None:
        observation = self._sensors.observe()
        self._seen = observation or self._seen
        trip = None if self._paused else self._trip
        if trip and observation and not self._sensors.missing(self._now(), self._config.values):
            self._drive(trip, observation)
            return
        if trip:
            self._hold(trip)
        if observation:
            self._navigator.step(observation)  # the belief follows the lidar even at rest

    def _drive(self, trip: _Trip, observation: Observation) -> None:
        if not trip.underway:
            assert trip.goal is not None
            self._navigator.set_goal(trip.goal)
            trip.underway = True
        trip.starved_s = 0.0
        decision = self._navigator.step(observation)
        if decision.error:
            raise decision.error
        if decision.done:
            self._finish(ErrorCode.NONE, "")
        else:
            self._base.command(decision.command, decision.sideways)
            self._server.send_feedback(self._feedback(trip, observation, decision))

    def _hold(self, trip: _Trip) -> None:
        if self._base.held:
            self._base.command(STOP)
        self._navigator.cancel()
        trip.underway = False

    def _watch_sensors(self) -> None:
        """Times are counted in calls, so that a slow step of the planner's own is not held against others."""
        now, settings, trip = self._now(), self._config.values, self._trip
        self._frozen_s = self._frozen_s + CONTROL_PERIOD if now == self._watched_time else 0.0
        self._watched_time = now
        if trip is None or self._paused:
            return
        missing = self._sensors.missing(now, settings)
        if self._frozen_s >= _FROZEN_CLOCK_STEPS * settings.step_s:
            missing = f"no time on {self.resolve_topic_name('/clock')}"
        if missing or not trip.underway:
            self._hold(trip)
            trip.starved_s += CONTROL_PERIOD
            if trip.starved_s >= settings.sensor_timeout:
                cause = missing or "no transform from map to odom"
                self._finish(ErrorCode.SENSOR_TIMEOUT, f"{cause} for {settings.sensor_timeout:g} s")

    @contextmanager
    def _failing_the_goal(self) -> Iterator[None]:
        """Whatever goes wrong inside stops the robot and ends the goal, and the node goes on."""
        try:
            yield
        except NavigationError as error:
            self._finish(error.code, str(error))
        except InputError as error:
            self._finish(ErrorCode.INVALID_REQUEST, str(error))
        except Exception as error:
            self._finish(ErrorCode.INTERNAL_ERROR, f"{type(error).__name__}: {error}")
            self.get_logger().error(traceback.format_exc(), throttle_duration_sec=5.0)

    def _finish(self, code: ErrorCode, cause: str) -> None:
        self._base.release()
        trip, self._trip = self._trip, None
        if trip is None:
            return
        result = NavigateToGoal.Result(
            error_code=int(code),
            error_msg=" ".join(cause.split()),
            path_length=trip.path_length,
            navigation_time=duration_message(self._now() - trip.began),
        )
        if self._seen:
            result.final_pose = stamped_pose_message(self._seen.pose, self._seen.stamp)
        self._server.finish(result)
        self._navigator.cancel()
        if code is ErrorCode.NONE:
            self.get_logger().info(f"Reached the goal after {trip.path_length:.1f} m")
        else:
            self.get_logger().warning(f"{code.name}: {result.error_msg}")

    def _feedback(self, trip: _Trip, observation: Observation, decision: Decision) -> NavigateToGoal.Feedback:
        return NavigateToGoal.Feedback(
            current_pose=stamped_pose_message(observation.pose, observation.stamp),
            distance_remaining=float(decision.distance_remaining),
            navigation_time=duration_message(observation.stamp - trip.began),
            estimated_time_remaining=duration_message(decision.time_remaining),
        )

    def _on_pause(self, request: SetBool.Request, response: SetBool.Response) -> SetBool.Response:
        self._paused = request.data
        if self._paused:
            self._let_go()
        response.success, response.message = True, "paused" if self._paused else "running"
        return response

    def _let_go(self) -> None:
        """Stop and free cmd_vel, but keep the goal."""
        self._base.release()
        if self._trip:
            self._hold(self._trip)

    def _on_goal_pose(self, message: PoseStamped) -> None:
        self._own_client.send_goal_async(NavigateToGoal.Goal(goal=message))

    def _on_initial_pose(self, message: PoseWithCovarianceStamped) -> None:
        try:
            start = locate(message.header.frame_id, message.pose.pose, self._sensors.frames, "initialpose")
            self._let_go()
            self._sensors.forget_until(self._scene.change(None, start))
        except (InputError, NavigationError) as error:
            self.get_logger().warning(f"Ignoring initialpose: {error}")


def main() -> None:
    run_node(Planner)


if __name__ == "__main__":
    main()
