"""The NavigateToGoal server: one goal at a time, and exactly one result for each."""

from collections.abc import Callable

from nav_msgs.msg import OccupancyGrid
from rclpy.action import ActionServer, CancelResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.node import Node
from rclpy.task import Future

from mapnav_ros.action import NavigateToGoal
from mapnav_ros.core.errors import ErrorCode

ACTION_NAME = "navigate_to_goal"


class GoalServer:
    """Accepts every goal. It needs no thread: each goal waits on a future that `finish` completes.

    Args:
        begin: starts on a request.
        interrupt: must stop the robot and call `finish` with its code and message.
    """

    def __init__(
        self,
        node: Node,
        begin: Callable[[NavigateToGoal.Goal], None],
        interrupt: Callable[[ErrorCode, str], None],
    ) -> None:
        self._begin, self._interrupt = begin, interrupt
        self._active: ServerGoalHandle | None = None
        self._results: dict[bytes, Future] = {}
        self._server = ActionServer(
            node,
            NavigateToGoal,
            ACTION_NAME,
            self._await_result,
            handle_accepted_callback=self._on_goal,
            cancel_callback=self._on_cancel,
        )

    @property
    def busy(self) -> bool:
        return self._active is not None

    def send_feedback(self, feedback: NavigateToGoal.Feedback) -> None:
        assert self._active is not None
        self._active.publish_feedback(feedback)

    def finish(self, result: NavigateToGoal.Result) -> None:
        assert self._active is not None
        self._results[_key(self._active)].set_result(result)
        self._active = None

    def _on_goal(self, handle: ServerGoalHandle) -> None:
        if self.busy:
            self._interrupt(ErrorCode.PREEMPTED, "a newer goal took over")
        self._active = handle
        self._results[_key(handle)] = Future()
        handle.execute()
        self._begin(handle.request)
        handle.request.map = OccupancyGrid()  # rclpy keeps each request for 15 minutes

    def _on_cancel(self, handle: ServerGoalHandle) -> CancelResponse:
        if handle is self._active:
            self._interrupt(ErrorCode.CANCELED, "the goal was canceled")
        return CancelResponse.ACCEPT

    async def _await_result(self, handle: ServerGoalHandle) -> NavigateToGoal.Result:
        result = await self._results[_key(handle)]
        del self._results[_key(handle)]
        if result.error_code == ErrorCode.NONE:
            handle.succeed()
        elif result.error_code == ErrorCode.CANCELED and handle.is_cancel_requested:
            handle.canceled()
        else:
            handle.abort()
        return result


def _key(handle: ServerGoalHandle) -> bytes:
    return bytes(handle.goal_id.uuid)
