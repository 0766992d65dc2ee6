"""The parameters of each node. config/params.yaml repeats the defaults, and a test ties the two."""

from typing import Literal

from pydantic import Field

from mapnav_ros.bodies.walker_metric import STEP_S
from mapnav_ros.core.settings import Settings
from mapnav_ros.navigation.types import PLANNERS
from mapnav_ros.sim.floor import SimSettings

CONTROL_PERIOD = 0.05


class _MapSettings(Settings):
    sim: Literal["floor", "maze", "dmlab"] = Field("floor", description="floor, maze or dmlab.")
    map: str = Field("", description="Map file. Empty: the world, or else the demo map.")
    world: str = Field("", description="Map file of the true world. Empty: the map.")
    resolution: float = Field(0.0, ge=0, le=100, description="m a cell, for a map file that does not say.")
    robot: str = Field("default", description="A preset's name or a robot file.")

    @property
    def step_s(self) -> float:
        """How long the simulator holds one command."""
        return CONTROL_PERIOD if self.sim == "floor" else STEP_S


class SimBridgeSettings(_MapSettings, SimSettings):
    start: str = Field("", description="x,y,yaw in the world. Empty: the origin, or a free place near it.")
    # Any slower, and the planner would take the clock for stopped.
    speed: float = Field(1.0, ge=0.25, le=20, description="Simulated seconds a second, at most.")
    command_timeout: float = Field(
        0.5, ge=0.05, le=60, description="s with no command before the base stops."
    )
    beams: int = Field(360, ge=8, le=4096, description="Ranges in a scan.")
    lidar_range: float = Field(12.0, ge=0.5, le=100, description="Reach of the lidar, in m.")
    seed: int = Field(0, ge=0, le=2**31 - 1, description="Seed of the noise.")
    dmlab_python: str = Field("", description="A Python that has deepmind_lab. Empty: $MAPNAV_DMLAB_PYTHON.")


class PlannerSettings(_MapSettings):
    planner: str = Field("mmn", description=f"One of {', '.join(PLANNERS)}.")
    mode: Literal["guided", "direct"] = Field("guided", description="guided, or in a maze also direct.")
    checkpoint: str = Field("", description="A model file. Empty: the shipped one.")
    tolerance: float = Field(0.25, ge=0.01, le=10, description="m from the goal, for a goal that sets none.")
    yaw_tolerance: float = Field(0.1, ge=0.01, le=3.15, description="rad from the goal's heading.")
    max_scan_age: float = Field(0.4, ge=0.05, le=5, description="s before an old scan stops the robot.")
    max_pose_age: float = Field(
        0.4, ge=0.05, le=5, description="s before an old map to odom stops the robot."
    )
    max_odom_age: float = Field(0.2, ge=0.05, le=5, description="s before old odometry stops the robot.")
    sensor_timeout: float = Field(5.0, ge=0.1, le=600, description="s stopped like that before an abort.")


# The planner's parameters that may be set while it runs.
PLANNER_LIVE = (
    "tolerance",
    "yaw_tolerance",
    "max_scan_age",
    "max_pose_age",
    "max_odom_age",
    "sensor_timeout",
)
