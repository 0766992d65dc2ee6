"""The life of a node's process: start-up errors, signals and a last word before shutdown."""

import signal
import sys
from collections.abc import Callable

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from mapnav_ros.core.errors import InputError

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_SIGNAL_POLL_S = 0.05


class ProcessNode(Node):
    def close(self) -> None:
        """Called once, however the node ends, while it can still publish."""


def run_node(create: Callable[[], ProcessNode]) -> None:
    """Spin a node, on one thread, until a signal comes. Bad input ends it with one line and status 2."""
    # Nothing has moved during start-up, so a signal may simply end the process.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # rclpy's own handlers would close the publishers before the planner could send its stop.
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        _spin(create())
    except InputError as error:
        print(f"mapnav: {error}", file=sys.stderr)
        sys.exit(2)
    finally:
        rclpy.shutdown()


def _spin(node: ProcessNode) -> None:
    received: list[int] = []
    for number in _SIGNALS:
        signal.signal(number, lambda number, _: received.append(number))
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    try:
        while not received:
            executor.spin_once(_SIGNAL_POLL_S)
    finally:
        node.close()
        node.destroy_node()
