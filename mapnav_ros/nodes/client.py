"""A blocking NavigateToGoal client, for `mapnav goal` and the demo."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import rclpy
from rclpy.action import ActionClient
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from rclpy.task import Future

from mapnav_ros.action import NavigateToGoal
from mapnav_ros.core.errors import ErrorCode, NavigationError
from mapnav_ros.core.geometry import Pose
from mapnav_ros.core.messages import read_pose, read_seconds
from mapnav_ros.maps.grid import Grid
from mapnav_ros.nodes.goal_server import ACTION_NAME
from mapnav_ros.nodes.messages import grid_message, stamped_pose_message

_POLL_S = 0.05


class Progress(NamedTuple):
    time_s: float
    pose: Pose
    distance_remaining: float
    time_remaining: float


class Outcome(NamedTuple):
    code: ErrorCode
    message: str
    pose: Pose
    path_length: float
    time_s: float


def goal_message(
    goal: Pose,
    *,
    grid: Grid | None = None,
    start: Pose | None = None,
    ignore_heading: bool = False,
    tolerance: float = 0.0,
    rough: bool = False,
) -> NavigateToGoal.Goal:
    message = NavigateToGoal.Goal(
        goal=stamped_pose_message(goal), ignore_heading=ignore_heading, tolerance=tolerance, rough_map=rough
    )
    if grid is not None:
        message.map = grid_message(grid)
    if start is not None:
        message.start = stamped_pose_message(start)
    return message


class GoalClient:
    def __init__(self, node: Node) -> None:
        self.action_name: str = node.resolve_topic_name(ACTION_NAME)
        self._client = ActionClient(node, NavigateToGoal, ACTION_NAME)
        self._executor = SingleThreadedExecutor(context=node.context)
        self._executor.add_node(node)

    def wait_for_planner(self, seconds: float, give_up: Callable[[], object]) -> bool:
        deadline = time.monotonic() + seconds
        while not self._client.server_is_ready():
            if give_up() or time.monotonic() > deadline:
                return False
            time.sleep(_POLL_S)
        return True

    def navigate(
        self, goal: NavigateToGoal.Goal, on_progress: Callable[[Progress], None], cancel: Callable[[], object]
    ) -> Outcome:
        """Send a goal and wait for its result. It is canceled once `cancel()` is true.

        Raises:
            NavigationError: if the planner goes away first.
        """

        def report(message: Any) -> None:
            feedback = message.feedback
            on_progress(
                Progress(
                    read_seconds(feedback.navigation_time),
                    read_pose(feedback.current_pose.pose, "feedback"),
                    feedback.distance_remaining,
                    read_seconds(feedback.estimated_time_remaining),
                )
            )

        handle = self._wait(self._client.send_goal_async(goal, report))
        pending = handle.get_result_async()
        self._wait(pending, cancel)
        if not pending.done():
            handle.cancel_goal_async()
        result = self._wait(pending).result
        return Outcome(
            ErrorCode(result.error_code),
            result.error_msg,
            read_pose(result.final_pose.pose, "result"),
            result.path_length,
            read_seconds(result.navigation_time),
        )

    def _wait(self, future: Future, give_up: Callable[[], object] = lambda: False) -> Any:
        while not future.done() and not give_up():
            if not self._client.server_is_ready():
                # The result of a planner that shut down in good order may still be in the queue.
                self._executor.spin_until_future_complete(future, 0.5)
                if not future.done():
                    raise NavigationError(ErrorCode.INTERNAL_ERROR, f"the planner left {self.action_name}")
            self._executor.spin_once(_POLL_S)
        return future.result()


@contextmanager
def connect(namespace: str = "") -> Iterator[GoalClient]:
    """Join the ROS domain that the environment names. Signals are left to the caller."""
    context = rclpy.Context()
    rclpy.init(args=[], context=context, signal_handler_options=SignalHandlerOptions.NO)
    node = Node(f"mapnav_goal_{os.getpid()}", namespace=namespace, context=context)
    try:
        yield GoalClient(node)
    finally:
        node.destroy_node()
        context.shutdown()
