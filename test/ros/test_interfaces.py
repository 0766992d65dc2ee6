"""What is sent on the wire matches the rest of ROS."""

import numpy as np
from rclpy.serialization import deserialize_message, serialize_message
from rosbags.typesys import Stores, get_typestore
from tf2_msgs.msg import TFMessage

from mapnav_ros.core.geometry import Pose
from mapnav_ros.maps.grid import Grid
from mapnav_ros.maps.messages import read_grid
from mapnav_ros.nodes.messages import grid_message


def test_tf_has_the_type_hash_of_jazzys(probe):
    probe.node.create_publisher(TFMessage, "/tf", 1)
    probe.wait(lambda: probe.node.get_publishers_info_by_topic("/tf"))
    (publisher,) = probe.node.get_publishers_info_by_topic("/tf")
    assert publisher.topic_type == "tf2_msgs/msg/TFMessage"
    assert str(publisher.topic_type_hash) == get_typestore(Stores.ROS2_JAZZY).hash_rihs01(
        publisher.topic_type
    )


def test_a_grid_survives_the_wire():
    grid = Grid(np.array([[0, 100, -1], [30, 0, 0]], np.int8), 0.05, Pose(-1.5, 2, 0.7))
    message = grid_message(grid)
    received = read_grid(deserialize_message(serialize_message(message), type(message)))
    assert received.same_as(grid) and received.resolution == 0.05
