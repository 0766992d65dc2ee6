"""The planner's hold on cmd_vel."""

from geometry_msgs import msg as geometry_msgs
from rclpy.node import Node
from std_msgs.msg import Bool

from mapnav_ros.core.geometry import STOP, Twist
from mapnav_ros.nodes.messages import LATCHED, RELIABLE, twist_message


class Base:
    """Commands the robot, and says on `driving` whether more commands will follow."""

    def __init__(self, node: Node) -> None:
        self._commands = node.create_publisher(geometry_msgs.Twist, "cmd_vel", RELIABLE)
        self._driving = node.create_publisher(Bool, "driving", LATCHED)
        self._set_held(False)

    def command(self, twist: Twist, sideways: float = 0.0) -> None:
        if not self.held:
            self._set_held(True)
        self._commands.publish(twist_message(twist, sideways))

    def release(self) -> None:
        """Stop at once and leave cmd_vel to others. Sends nothing if it is theirs already."""
        if self.held:
            self._commands.publish(twist_message(STOP))
            self._set_held(False)

    def _set_held(self, held: bool) -> None:
        self.held = held
        self._driving.publish(Bool(data=held))
