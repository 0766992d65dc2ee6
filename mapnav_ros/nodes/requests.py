"""A NavigateToGoal request, checked and put in the map frame."""

import math
from typing import NamedTuple

from geometry_msgs import msg as geometry_msgs

from mapnav_ros.action import NavigateToGoal
from mapnav_ros.core.errors import InputError
from mapnav_ros.core.frames import MAP_FRAME, FrameTree, planar
from mapnav_ros.core.geometry import Pose
from mapnav_ros.core.messages import read_pose
from mapnav_ros.maps.formats import load_map
from mapnav_ros.maps.grid import Grid
from mapnav_ros.maps.messages import has_grid, read_grid
from mapnav_ros.navigation.types import Goal
from mapnav_ros.nodes.settings import PlannerSettings


class Request(NamedTuple):
    goal: Goal
    grid: Grid | None
    start: Pose | None


def read_request(message: NavigateToGoal.Goal, frames: FrameTree, settings: PlannerSettings) -> Request:
    """Raises InputError for a request that makes no sense, and NavigationError for an unknown frame."""
    if message.rough_map:
        raise InputError("rough_map: this version drives on accurate maps only")
    if not 0 <= message.tolerance < math.inf:
        raise InputError(f"tolerance: must be 0 or a distance in metres, not {message.tolerance:g}")
    x, y, yaw = locate(message.goal.header.frame_id, message.goal.pose, frames, "goal")
    heading = None if message.ignore_heading else yaw
    goal = Goal(x, y, heading, message.tolerance or settings.tolerance, settings.yaw_tolerance)

    start = None
    if message.start.header.frame_id:
        start = locate(message.start.header.frame_id, message.start.pose, frames, "start")
    elif read_pose(message.start.pose, "start") != Pose():
        raise InputError(f"start: it has a pose but no frame; set header.frame_id to '{MAP_FRAME}'")

    grid = None
    if has_grid(message.map):
        grid = read_grid(message.map)
    elif message.map_file:
        grid = load_map(message.map_file, settings.resolution or None)
    return Request(goal, grid, start)


def locate(frame: str, pose: geometry_msgs.Pose, frames: FrameTree, source: str) -> Pose:
    """A pose of any tf frame, in the map frame. No frame means the map's."""
    local = read_pose(pose, source)
    return planar(frames.lookup(MAP_FRAME, frame.lstrip("/") or MAP_FRAME)).compose(local)
