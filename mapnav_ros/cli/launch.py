"""`mapnav launch`: a launch file's nodes, without the ros2 tool."""

import signal
import sys
import time
from typing import Annotated

import typer

from mapnav_ros.cli.signals import interruption
from mapnav_ros.core.errors import InputError


def launch(
    name: Annotated[str, typer.Argument(metavar="sim_nav", help="The launch file, without its suffix.")],
    arguments: Annotated[
        list[str] | None, typer.Argument(metavar="[NAME:=VALUE]...", help="As for ros2 launch.")
    ] = None,
    show_args: Annotated[bool, typer.Option("--show-args", help="List the arguments and exit.")] = False,
) -> None:
    """Start the ROS nodes, and run until Ctrl-C."""
    from mapnav_ros.nodes.launcher import Launch, require_ros
    from mapnav_ros.nodes.table import SIM_NAV_ARGUMENTS, sim_nav

    if name.removesuffix(".launch.py") != "sim_nav":
        raise InputError(f"launch file '{name}' is not available in this version; use sim_nav")
    if show_args:
        for key, argument in SIM_NAV_ARGUMENTS.items():
            print(f"{f'{key}:={argument.default}':<24}{argument.description}")
        return
    processes = sim_nav(dict(map(_split, arguments or [])))
    require_ros()
    with interruption() as interrupted, Launch(processes) as nodes:
        while not (ended := nodes.ended()) and not interrupted.is_set():
            time.sleep(0.05)
    if ended and not interrupted.is_set():
        raise typer.Exit(exit_status(*ended))


def exit_status(node: str, status: int) -> int:
    """Ours, for a node that ended. One that exits with 2 has said why."""
    if status in (0, 2):
        return status
    cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
    print(f"mapnav: {node} ended: {cause}", file=sys.stderr)
    return 1


def _split(argument: str) -> tuple[str, str]:
    name, separator, value = argument.partition(":=")
    if not separator:
        raise InputError(f"argument '{argument}': expected name:=value")
    return name, value
