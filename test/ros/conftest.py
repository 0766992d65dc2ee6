"""Real node processes on a ROS domain of their own, and a probe node that talks to them."""

import contextlib
import os
import sys
import time

import numpy as np
import pytest

pytest.importorskip("rclpy", reason="ROS 2 is not installed")

import rclpy
from geometry_msgs.msg import Twist
from nav_msgs.msg import Odometry
from rclpy.action import ActionClient
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions

from mapnav_ros.action import NavigateToGoal
from mapnav_ros.core.geometry import Pose
from mapnav_ros.core.messages import read_pose, read_seconds
from mapnav_ros.maps.grid import OCCUPIED, Grid
from mapnav_ros.nodes.client import goal_message
from mapnav_ros.nodes.domain import unused_domain
from mapnav_ros.nodes.launcher import Launch
from mapnav_ros.nodes.table import keep_to_localhost, sim_nav

# Only a hang takes this long, even with every kernel to compile on a busy machine.
HANG_S = 180


def make_room(width, height, walls=(), origin=Pose(), resolution=0.1):
    """A walled room. `walls` are (x0, y0, x1, y1) in the grid's frame, in metres."""
    cells = np.full((round(height / resolution), round(width / resolution)), OCCUPIED, np.int8)
    cells[1:-1, 1:-1] = 0
    for wall in walls:
        x0, y0, x1, y1 = (round(value / resolution) for value in wall)
        cells[y0:y1, x0:x1] = OCCUPIED
    return Grid(cells, resolution, origin)


class Probe:
    """A node of the test's own. It records `cmd_vel` and `ground_truth`, and spins only in `wait`."""

    def __init__(self, context, namespace="", cmd_vel="cmd_vel"):
        self.node = rclpy.create_node("probe", namespace=namespace, context=context)
        self.executor = SingleThreadedExecutor(context=context)
        self.executor.add_node(self.node)
        self.client = ActionClient(self.node, NavigateToGoal, "navigate_to_goal")
        self.commands, self.last_command_sent_ns = [], 0
        self.node.create_subscription(Twist, cmd_vel, self._on_command, 10_000)
        self.truth = self.record(Odometry, "ground_truth")
        self.feedback = []
        self.launch = self.log_file = None

    def _on_command(self, message, info):
        self.commands.append(message)
        self.last_command_sent_ns = info["source_timestamp"]

    def record(self, kind, topic, qos=10_000):
        messages = []
        self.node.create_subscription(kind, topic, lambda message: messages.append(message), qos)
        return messages

    def publish(self, topic, message):
        publisher = self.node.create_publisher(type(message), topic, 1)
        self.wait(publisher.get_subscription_count)
        publisher.publish(message)

    def call(self, kind, service, **fields):
        client = self.node.create_client(kind, service)
        self.wait(client.service_is_ready)
        return self.resolve(client.call_async(kind.Request(**fields)))

    def wait(self, condition):
        deadline = time.monotonic() + HANG_S
        while not condition():
            assert time.monotonic() < deadline, f"waited in vain\n{self.log}"
            self.executor.spin_once(0.02)

    def resolve(self, future):
        self.wait(future.done)
        return future.result()

    def let_pass(self, seconds):
        """Of simulated time."""
        self.wait(lambda: self.truth)
        end = self.now + seconds
        self.wait(lambda: self.now >= end)

    def send(self, goal, **options):
        message = goal_message(goal, **options) if isinstance(goal, Pose) else goal
        self.feedback = feedback = []
        return self.resolve(self.client.send_goal_async(message, lambda item: feedback.append(item.feedback)))

    def result(self, handle):
        return self.resolve(handle.get_result_async())

    def navigate(self, goal, **options):
        result = self.result(self.send(goal, **options)).result
        self.let_pass(1.0)
        return result

    def set_off(self, **options):
        """Start down a corridor too long to end by itself, and return once the robot moves."""
        handle = self.send(Pose(399, 1), grid=make_room(400, 2), start=Pose(1, 1), **options)
        self.wait(lambda: self.feedback and self.speed > 0.3)
        return handle

    def assert_left_at_rest(self):
        """The last command was a stop, and no other follows."""
        self.let_pass(2.0)
        # A busy machine can deliver a command late, so what counts is when it was sent.
        quiet_from_ns = time.time_ns()
        self.let_pass(1.0)
        self.wait(lambda: self.commands[-1] == Twist())
        assert 0 < self.last_command_sent_ns < quiet_from_ns
        assert self.speed == 0

    @property
    def now(self):
        return read_seconds(self.truth[-1].header.stamp)

    @property
    def pose(self):
        return read_pose(self.truth[-1].pose.pose, "ground_truth")

    @property
    def speed(self):
        return self.truth[-1].twist.twist.linear.x

    @property
    def log(self):
        return self.log_file.read_text() if self.log_file else ""


@contextlib.contextmanager
def own_domain():
    """A ROS context on an unused domain, which child processes join too."""
    environment = dict(os.environ, ROS_DOMAIN_ID=str(unused_domain()))
    keep_to_localhost(environment)
    context = rclpy.Context()
    with pytest.MonkeyPatch.context() as patch:
        for name in os.environ.keys() - environment.keys():
            patch.delenv(name)
        for name in ("ROS_DOMAIN_ID", "ROS_AUTOMATIC_DISCOVERY_RANGE"):
            patch.setenv(name, environment[name])
        rclpy.init(args=[], context=context, signal_handler_options=SignalHandlerOptions.NO)
        try:
            yield context
        finally:
            context.shutdown()


class FaultyLaunch(Launch):
    """`faults` maps a node to Python that runs first in its process, with its module as `node`."""

    def __init__(self, processes, log, faults):
        super().__init__(processes, log)
        self.faults = faults

    def program(self, process):
        name = process.executable
        if name not in self.faults:
            return super().program(process)
        return [
            sys.executable,
            "-c",
            f"import mapnav_ros.nodes.{name} as node\n{self.faults[name]}\nnode.main()",
        ]


@contextlib.contextmanager
def simulation(folder, faults=None, **arguments):
    with own_domain() as context, (folder / "nodes.log").open("w") as log:
        given = {"rviz": "false", "speed": "4"} | {name: str(value) for name, value in arguments.items()}
        processes = sim_nav(given)
        probe = Probe(context, given.get("namespace", ""), given.get("cmd_vel_topic", "cmd_vel"))
        probe.log_file = folder / "nodes.log"
        try:
            with FaultyLaunch(processes, log, faults or {}) as probe.launch:
                probe.wait(lambda: probe.client.server_is_ready() or probe.launch.ended())
                assert not probe.launch.ended(), probe.log
                probe.let_pass(1.0)
                yield probe
        finally:
            probe.node.destroy_node()
        assert "Contact" not in probe.log


@pytest.fixture(scope="session")
def room():
    return make_room


@pytest.fixture(scope="session")
def launch(tmp_path_factory):
    """`with launch(name=value, ...) as probe` runs sim_nav with those arguments."""
    return lambda **arguments: simulation(tmp_path_factory.mktemp("launch"), **arguments)


@pytest.fixture
def probe():
    """A probe on an empty domain."""
    with own_domain() as context:
        alone = Probe(context)
        yield alone
        alone.node.destroy_node()
