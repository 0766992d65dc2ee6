"""One sweep of a planar lidar."""

from dataclasses import dataclass

from mapnav_ros.core.arrays import FloatArray
from mapnav_ros.core.geometry import Pose


@dataclass(frozen=True)
class Scan:
    """The fields of a LaserScan, and where it was taken.

    As in REP 117, a range of +inf means nothing within `range_max`. NaN, and ranges under
    `range_min`, mean no reading.

    Attributes:
        pose: the sensor's pose in the map frame, at the time of the sweep.
        ranges: [beams] metres.
    """

    pose: Pose
    ranges: FloatArray
    angle_min: float
    angle_increment: float
    range_min: float
    range_max: float
