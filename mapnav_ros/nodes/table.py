"""The one node table: the processes of a launch, for the launch files and `mapnav launch` alike.

`ros2 launch` imports this with the system's Python, so it uses the standard library and PyYAML alone.
"""

import difflib
import json
import os
import re
import shutil
from collections.abc import Mapping, MutableMapping
from pathlib import Path
from typing import NamedTuple

import yaml

from mapnav_ros.core.errors import InputError

PACKAGE = "mapnav_ros"


class Argument(NamedTuple):
    """A launch argument. Left empty, it leaves the matter to the parameter file.

    Attributes:
        nodes: those that take it as their parameter of the same name.
        choices: the values that it can take, if they are few.
    """

    description: str
    default: str = ""
    nodes: tuple[str, ...] = ()
    choices: tuple[str, ...] | None = None


class Process(NamedTuple):
    """One executable of a package. The launch ends when a `required` one does."""

    package: str
    executable: str
    arguments: list[str]
    environment: dict[str, str]
    required: bool = True


_BOTH = ("sim_bridge", "planner")
SIM_NAV_ARGUMENTS = {
    "sim": Argument("floor (the default), maze or dmlab.", nodes=_BOTH, choices=("floor", "maze", "dmlab")),
    "map": Argument(
        "The planner's first map. Without map or world, each goal's map is the world.", nodes=_BOTH
    ),
    "resolution": Argument("Metres a cell, for a bare image.", nodes=_BOTH),
    "rough": Argument("Whether the sensor may overrule the map.", "false", choices=("false",)),
    "keepout": Argument("A keep-out mask. This version takes none.", choices=()),
    "world": Argument("The map of the true world, if it differs from map.", nodes=_BOTH),
    "start": Argument("x,y,yaw of the robot in the world.", nodes=("sim_bridge",)),
    "speed": Argument("Simulated seconds a second, at most.", nodes=("sim_bridge",)),
    "robot": Argument("A preset's name or a robot file.", nodes=_BOTH),
    "planner": Argument("mmn (the default), mah, policy or pursuit.", nodes=("planner",)),
    "mode": Argument(
        "guided (the default), or in a maze direct.", nodes=("planner",), choices=("guided", "direct")
    ),
    "checkpoint": Argument("A model file, in place of the shipped one.", nodes=("planner",)),
    "dmlab_python": Argument("A Python that has deepmind_lab, for sim:=dmlab.", nodes=("sim_bridge",)),
    "pose": Argument("Where the robot's pose comes from.", "truth", choices=("truth",)),
    "detector": Argument("An object detector. This version takes none.", choices=()),
    "rviz": Argument(
        "auto opens rviz if there is one, and a screen.", "auto", choices=("auto", "true", "false")
    ),
    "params_file": Argument("A parameter file, in place of config/params.yaml."),
    "namespace": Argument("A namespace for every name, tf and the clock included."),
    "cmd_vel_topic": Argument("Where the planner writes commands and the simulator reads them.", "cmd_vel"),
}

# Each of these can point discovery at another machine, whatever the discovery range.
_PEER_VARIABLES = (
    "CYCLONEDDS_URI",
    "FASTDDS_DEFAULT_PROFILES_FILE",
    "FASTRTPS_DEFAULT_PROFILES_FILE",
    "ROS_DISCOVERY_SERVER",
    "ROS_STATIC_PEERS",
    "ROS_SUPER_CLIENT",
)
_ROS_NAME = re.compile(r"/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", re.ASCII)


def keep_to_localhost(environment: MutableMapping[str, str]) -> None:
    for name in _PEER_VARIABLES:
        environment.pop(name, None)
    environment["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"


def config_folder() -> Path:
    """config/ of the checkout that this runs from, or else of its install prefix."""
    above = Path(__file__).parents
    folders = [above[2] / "config", *(prefix / "share" / PACKAGE / "config" for prefix in above)]
    return next(folder for folder in folders if (folder / "params.yaml").is_file())


def sim_nav(given: Mapping[str, str], environment: Mapping[str, str] = os.environ) -> list[Process]:
    """The processes of sim_nav, the planner first, or an InputError that names a bad argument."""
    values = _complete(given)
    environment = dict(environment)
    keep_to_localhost(environment)

    shared = ["--ros-args", "-p", "use_sim_time:=true"]
    if namespace := values["namespace"].strip("/"):
        shared += ["-r", f"__ns:=/{ros_name('namespace', namespace)}"]
        for topic in ("tf", "tf_static", "clock"):
            shared += ["-r", f"/{topic}:={topic}"]
    # The file comes first, so that launch arguments override it.
    own = ["--ros-args", "--params-file", _parameter_file(values["params_file"]), *shared[1:]]
    own += ["-r", f"cmd_vel:={ros_name('cmd_vel_topic', values['cmd_vel_topic'])}"]

    processes = []
    for node in ("planner", "pose_feed", "sim_bridge"):
        arguments = list(own)
        for name, argument in SIM_NAV_ARGUMENTS.items():
            if values[name] and node in argument.nodes:
                arguments += ["-p", f"{name}:={_yaml_scalar(name, values[name])}"]
        processes.append(Process(PACKAGE, node, arguments, environment))
    if _wants_rviz(values["rviz"], environment):
        arguments = ["-d", str(config_folder() / "sim_nav.rviz"), *shared]
        processes.append(Process("rviz2", "rviz2", arguments, environment, required=False))
    return processes


def _complete(given: Mapping[str, str]) -> dict[str, str]:
    for name in given.keys() - SIM_NAV_ARGUMENTS.keys():
        close = difflib.get_close_matches(name, SIM_NAV_ARGUMENTS, n=1)
        raise InputError(f"unknown argument '{name}'" + (f"; did you mean '{close[0]}'?" if close else ""))
    values = {}
    for name, argument in SIM_NAV_ARGUMENTS.items():
        value = given.get(name) or argument.default
        if value and argument.choices is not None:
            if value.lower() not in argument.choices:
                offer = f"; use {' or '.join(argument.choices)}" if argument.choices else ""
                raise InputError(f"{name}:={value} is not available in this version{offer}")
            value = value.lower()
        values[name] = value
    return values


def _yaml_scalar(name: str, value: str) -> str:
    """Text is quoted, or rcl would guess its type."""
    if name not in ("resolution", "speed"):
        return json.dumps(value, ensure_ascii=False)
    try:
        return repr(float(value))
    except ValueError:
        raise InputError(f"{name}:={value} is not a number") from None


def ros_name(argument: str, name: str) -> str:
    if not _ROS_NAME.fullmatch(name):
        raise InputError(f"{argument}: '{name}' is not a ROS name: use letters, digits, _ and /")
    return name


def _parameter_file(name: str) -> str:
    """Checked here, or each of the nodes would report it."""
    path = Path(name).expanduser() if name else config_folder() / "params.yaml"
    try:
        content = yaml.safe_load(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except yaml.YAMLError as error:
        raise InputError(f"{path}: not valid YAML: {' '.join(str(error).split())}") from None
    if not _holds_parameters(content):
        raise InputError(f"{path}: expected node names, each with 'ros__parameters' and values under it")
    return str(path)


def _holds_parameters(section: object) -> bool:
    if not isinstance(section, dict) or not section:
        return False
    return all(
        isinstance(inner, dict) if key == "ros__parameters" else _holds_parameters(inner)
        for key, inner in section.items()
    )


def _wants_rviz(choice: str, environment: Mapping[str, str]) -> bool:
    installed = shutil.which("rviz2", path=environment.get("PATH")) is not None
    if choice == "true" and not installed:
        raise InputError("rviz:=true: rviz2 is not installed; it comes with ROS 2, not with the wheels")
    screen = bool(environment.get("DISPLAY") or environment.get("WAYLAND_DISPLAY"))
    return choice == "true" or (choice == "auto" and installed and screen)
