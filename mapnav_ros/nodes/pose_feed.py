"""The pose_feed node: publishes map to odom, and the robot's pose, from the simulator's truth."""

from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Odometry

from mapnav_ros.core.frames import MAP_FRAME
from mapnav_ros.core.messages import read_pose, read_seconds
from mapnav_ros.nodes.messages import RELIABLE, stamped_pose_message
from mapnav_ros.nodes.process import ProcessNode, run_node
from mapnav_ros.nodes.tf import Broadcaster


class PoseFeed(ProcessNode):
    def __init__(self) -> None:
        super().__init__("pose_feed")
        self._tf = Broadcaster(self)
        self._pose = self.create_publisher(PoseStamped, "pose", RELIABLE)
        self._unpaired: dict[float, dict[str, Odometry]] = {}
        self.create_subscription(Odometry, "odom", lambda message: self._pair("odom", message), RELIABLE)
        self.create_subscription(
            Odometry, "ground_truth", lambda message: self._pair("truth", message), RELIABLE
        )

    def _pair(self, kind: str, message: Odometry) -> None:
        stamp = read_seconds(message.header.stamp)
        pair = self._unpaired.setdefault(stamp, {})
        pair[kind] = message
        if len(pair) == 2:
            del self._unpaired[stamp]
            self._publish(stamp, pair["odom"], pair["truth"])
        elif len(self._unpaired) > 2 * RELIABLE.depth:
            del self._unpaired[next(iter(self._unpaired))]

    def _publish(self, stamp: float, odometry: Odometry, truth: Odometry) -> None:
        pose = read_pose(truth.pose.pose, "ground_truth")
        correction = pose.compose(read_pose(odometry.pose.pose, "odom").inverse())
        self._tf.send(MAP_FRAME, odometry.header.frame_id, correction, stamp)
        self._pose.publish(stamped_pose_message(pose, stamp))


def main() -> None:
    run_node(PoseFeed)


if __name__ == "__main__":
    main()
