"""What goes into the Navigator and what comes out. Everything is in the map frame."""

from dataclasses import dataclass
from enum import Enum

from mapnav_ros.core.errors import NavigationError
from mapnav_ros.core.geometry import STOP, Pose, Twist
from mapnav_ros.core.scan import Scan

PLANNERS = ("mmn", "mah", "policy", "pursuit")

Point = tuple[float, float]


@dataclass(frozen=True)
class Goal:
    """Where to come to rest.

    Attributes:
        yaw: the heading to turn to, or None for any.
        tolerance: m.
        yaw_tolerance: rad.
    """

    x: float
    y: float
    yaw: float | None = None
    tolerance: float = 0.25
    yaw_tolerance: float = 0.1


@dataclass(frozen=True)
class Observation:
    """The robot's state at `stamp` seconds, and its scan if a new one has come.

    Attributes:
        sideways: m/s to the left, for a body that can strafe.
    """

    stamp: float
    pose: Pose
    twist: Twist
    scan: Scan | None = None
    sideways: float = 0.0


class Status(Enum):
    IDLE = "idle"
    PLANNING = "planning"
    DRIVING = "driving"
    ARRIVING = "arriving"
    REACHED = "reached"
    FAILED = "failed"


@dataclass(frozen=True)
class Decision:
    """The outcome of one control step.

    Attributes:
        error: the cause, when the status is FAILED.
        distance_remaining: m along the route.
        time_remaining: s, estimated.
        fallback: pure pursuit stood in for the learned planner.
        shielded: the shield changed the command.
        sideways: the commanded m/s to the left, for a body that can strafe.
    """

    status: Status
    command: Twist = STOP
    error: NavigationError | None = None
    distance_remaining: float = 0.0
    time_remaining: float = 0.0
    fallback: bool = False
    shielded: bool = False
    sideways: float = 0.0

    @property
    def done(self) -> bool:
        return self.status in (Status.REACHED, Status.FAILED)
