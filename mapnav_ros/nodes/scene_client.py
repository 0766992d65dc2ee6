"""The planner's side of the simulator's `set_scene` service."""

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node

from mapnav_ros.core.errors import ErrorCode, NavigationError
from mapnav_ros.core.geometry import Pose
from mapnav_ros.core.messages import read_seconds
from mapnav_ros.maps.grid import Grid
from mapnav_ros.nodes.messages import grid_message, pose_message
from mapnav_ros.srv import SetScene

_TIMEOUT_S = 20.0
# DeepMind Lab compiles each new maze before it answers.
_DMLAB_TIMEOUT_S = 600.0


class SceneClient:
    """Blocking calls, from a hidden node, so that no other goal can begin in the middle of one."""

    def __init__(self, owner: Node, sim: str) -> None:
        self._timeout_s = _DMLAB_TIMEOUT_S if sim == "dmlab" else _TIMEOUT_S
        self._node = rclpy.create_node(
            f"_{owner.get_name()}_scene",
            namespace=owner.get_namespace(),
            use_global_arguments=False,
            enable_rosout=False,
            start_parameter_services=False,
        )
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self._node)
        self._name = owner.resolve_service_name("set_scene")
        self._client = self._node.create_client(SetScene, self._name)

    def wait_for_simulator(self) -> None:
        self._client.wait_for_service()

    def change(self, grid: Grid | None, start: Pose | None) -> float:
        """Returns the stamp of the last readings of the old scene."""
        request = SetScene.Request(start=[pose_message(start)] if start else [])
        if grid is not None:
            request.map = grid_message(grid)
        response = None
        if self._client.service_is_ready():
            future = self._client.call_async(request)
            self._executor.spin_until_future_complete(future, self._timeout_s)
            response = future.result()
        if response is None:
            raise NavigationError(ErrorCode.SENSOR_TIMEOUT, f"the simulator does not answer on {self._name}")
        if response.error_code:
            raise NavigationError(ErrorCode(response.error_code), response.error_msg)
        return read_seconds(response.stamp)
