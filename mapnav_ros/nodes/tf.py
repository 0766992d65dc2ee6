"""Reading and writing tf. The ROS wheels have no tf2_ros, so both installs use this."""

from functools import partial

from geometry_msgs.msg import TransformStamped
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from tf2_msgs.msg import TFMessage

from mapnav_ros.core.frames import FrameTree
from mapnav_ros.core.geometry import Pose
from mapnav_ros.core.messages import read_seconds
from mapnav_ros.nodes.messages import header, quaternion_message

_TOPICS = {
    False: ("/tf", QoSProfile(depth=100)),
    True: ("/tf_static", QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)),
}


class Broadcaster:
    def __init__(self, node: Node, *, static: bool = False) -> None:
        self._publisher = node.create_publisher(TFMessage, *_TOPICS[static])

    def send(self, parent: str, child: str, pose: Pose, stamp: float) -> None:
        """Publish the pose of `child` in `parent`."""
        message = TransformStamped(header=header(stamp, parent), child_frame_id=child)
        message.transform.translation.x, message.transform.translation.y = float(pose.x), float(pose.y)
        message.transform.rotation = quaternion_message(pose.yaw)
        self._publisher.publish(TFMessage(transforms=[message]))


class Listener:
    """Keeps `tree` up to date while its node spins."""

    def __init__(self, node: Node) -> None:
        self.tree = FrameTree()
        self._subscriptions = [
            node.create_subscription(TFMessage, topic, partial(self._record, static), qos)
            for static, (topic, qos) in _TOPICS.items()
        ]

    def catch_up(self) -> None:
        """Read all that has come. The executor takes one message a round, and a busy node would lag."""
        for subscription in self._subscriptions:
            with subscription.handle:
                while taken := subscription.handle.take_message(TFMessage, False):
                    subscription.callback(taken[0])

    def _record(self, static: bool, message: TFMessage) -> None:
        for item in message.transforms:
            t, q = item.transform.translation, item.transform.rotation
            parent, child = item.header.frame_id.lstrip("/"), item.child_frame_id.lstrip("/")
            stamp = read_seconds(item.header.stamp)
            self.tree.add(parent, child, stamp, (t.x, t.y, t.z), (q.x, q.y, q.z, q.w), static=static)
