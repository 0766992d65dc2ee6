"""The size and limits of a differential-drive robot, and the robot file."""

from pathlib import Path

from pydantic import Field

from mapnav_ros.core.settings import Settings, read_yaml, validate


class Robot(Settings):
    """A round differential-drive robot."""

    radius: float = Field(0.22, gt=0, le=2, description="m")
    padding: float = Field(0.03, ge=0, le=1, description="m kept clear beyond the body")
    max_speed: float = Field(1.0, gt=0, le=5, description="m/s")
    max_reverse_speed: float = Field(0.2, ge=0, le=5, description="m/s")
    max_turn_rate: float = Field(1.5, gt=0, le=10, description="rad/s")
    max_accel: float = Field(1.5, ge=0.05, le=50, description="m/s^2, also for braking")
    max_turn_accel: float = Field(3.0, ge=0.05, le=100, description="rad/s^2")
    max_command_delay: float = Field(
        0.1, ge=0, le=0.5, description="s that a command may take to reach the wheels"
    )

    @property
    def padded_radius(self) -> float:
        return self.radius + self.padding


PRESETS = {
    "default": Robot(),
    "small": Robot(radius=0.105, max_speed=0.22),
    "fast": Robot(max_speed=2.0),
}


def load_robot(name: str | Path) -> Robot:
    """A preset, or a robot file."""
    return PRESETS.get(str(name)) or validate(Robot, read_yaml(Path(name)), name)
