"""Odometry, scans and tf, joined into the Navigator's observations."""

import math
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from nav_msgs.msg import Odometry
from rclpy.node import Node
from sensor_msgs.msg import LaserScan

from mapnav_ros.core.errors import InputError, NavigationError
from mapnav_ros.core.frames import MAP_FRAME, planar
from mapnav_ros.core.geometry import Pose, Twist
from mapnav_ros.core.messages import read_pose, read_scan, read_seconds
from mapnav_ros.core.scan import Scan
from mapnav_ros.navigation.types import Observation
from mapnav_ros.nodes import tf
from mapnav_ros.nodes.messages import NEWEST, read_velocity
from mapnav_ros.nodes.settings import CONTROL_PERIOD, PlannerSettings


class OdometryReading(NamedTuple):
    stamp: float
    frame: str
    base_frame: str
    pose: Pose
    twist: Twist
    sideways: float


class Sensors:
    """Calls `on_odometry` after each usable odometry message.

    Attributes:
        frames: the tf tree.
        odometry: the last reading, or None before the first.
    """

    def __init__(self, node: Node, on_odometry: Callable[[OdometryReading], None]) -> None:
        self._tf = tf.Listener(node)
        self.frames = self._tf.tree
        self.odometry: OdometryReading | None = None
        self._node = node
        self._notify = on_odometry
        self._valid_after = -math.inf
        self._scan_stamp = -math.inf
        # A scan may have to wait for the transform at its stamp.
        self._scans: deque[LaserScan] = deque(maxlen=5)
        node.create_subscription(LaserScan, "scan", lambda message: self._scans.append(message), NEWEST)
        node.create_subscription(Odometry, "odom", self._on_odometry, NEWEST)

    def forget_until(self, stamp: float) -> None:
        """Use no reading up to `stamp`, when the robot or its world was changed."""
        self._valid_after = stamp

    def observe(self) -> Observation | None:
        """The present state, with the newest scan that was not handed out yet. None without a pose."""
        self._tf.catch_up()
        odometry = self.odometry
        if (
            odometry is None
            or min(odometry.stamp, self.frames.latest_stamp(odometry.frame)) <= self._valid_after
        ):
            return None
        try:
            pose = planar(self.frames.lookup(MAP_FRAME, odometry.frame)).compose(odometry.pose)
        except NavigationError:
            return None
        scan = self._take_scan(odometry.frame)
        return Observation(odometry.stamp, pose, odometry.twist, scan, odometry.sideways)

    def missing(self, now: float, settings: PlannerSettings) -> str | None:
        """What is too old to drive on, if anything. The limits stretch with the simulator's step."""
        name = self._node.resolve_topic_name
        if self.odometry is None:
            return f"no odometry on {name('odom')}"
        odom_frame = self.odometry.frame
        for stamp, limit, what in (
            (self.odometry.stamp, settings.max_odom_age, f"odometry on {name('odom')}"),
            (
                self.frames.latest_stamp(odom_frame),
                settings.max_pose_age,
                f"map to {odom_frame} on {name('/tf')}",
            ),
            (self._scan_stamp, settings.max_scan_age, f"scan on {name('scan')} that tf can place"),
        ):
            if stamp <= self._valid_after or now - stamp > limit * settings.step_s / CONTROL_PERIOD:
                return f"no recent {what}"
        return None

    def _on_odometry(self, message: Odometry) -> None:
        try:
            pose, velocity = read_pose(message.pose.pose, "odom"), read_velocity(message.twist.twist, "odom")
        except InputError as error:
            self._node.get_logger().warning(str(error), throttle_duration_sec=5.0)
            return
        stamp = read_seconds(message.header.stamp)
        if self.odometry and stamp < self.odometry.stamp:  # the clock was restarted
            self._valid_after = self._scan_stamp = -math.inf
            self._scans.clear()
        frames = message.header.frame_id.lstrip("/"), message.child_frame_id.lstrip("/")
        self.odometry = OdometryReading(stamp, *frames, pose, *velocity)
        self._notify(self.odometry)

    def _take_scan(self, odom_frame: str) -> Scan | None:
        for index in reversed(range(len(self._scans))):
            message = self._scans[index]
            stamp = read_seconds(message.header.stamp)
            if stamp <= self._valid_after:
                continue
            try:
                # Only the motion needs the scan's own time: map to odom changes slowly, and may lag.
                sensor = self.frames.lookup(odom_frame, message.header.frame_id.lstrip("/"), stamp)
                scan = read_scan(message, self.frames.lookup(MAP_FRAME, odom_frame) @ sensor)
            except NavigationError:
                continue
            except InputError as error:
                self._node.get_logger().warning(str(error), throttle_duration_sec=5.0)
                continue
            for _ in range(index + 1):
                self._scans.popleft()
            self._scan_stamp = stamp
            return scan
        return None
