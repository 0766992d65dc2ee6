"""A whole Navigator step against a step of pytorch-mppi, each driving across the demo map."""

import math
from collections.abc import Callable, Iterator
from functools import partial

from mapnav_ros.bench.mppi_peer import SAMPLES, STEPS, MPPIDriver
from mapnav_ros.bench.timing import Rival, Row, compare
from mapnav_ros.bodies.drive import limits_of
from mapnav_ros.bodies.robot import Robot
from mapnav_ros.core.geometry import Twist
from mapnav_ros.maps.belief import Belief
from mapnav_ros.maps.cost_to_go import CostToGo
from mapnav_ros.maps.demo import DEMO_GOAL, DEMO_START, demo_map
from mapnav_ros.maps.descent import open_vertices
from mapnav_ros.navigation.navigator import Navigator
from mapnav_ros.navigation.shield import planning_radius
from mapnav_ros.navigation.types import Goal, Observation
from mapnav_ros.sim.episode import TICK
from mapnav_ros.sim.floor import FloorSim

_GOAL = Goal(DEMO_GOAL.x, DEMO_GOAL.y)
_LONGEST_DRIVE = 60.0

# Given the simulator at the start of a drive, yields each control step with its inputs at hand.
Controller = Callable[[FloorSim], Iterator[Callable[[], Twist]]]


def decision(_threads: int) -> Row:
    peer = f"pytorch-mppi, {SAMPLES} x {STEPS}"
    return compare("decision", _drives(ours), {peer: _drives(mppi)})


def ours(sim: FloorSim) -> Iterator[Callable[[], Twist]]:
    navigator = Navigator(sim.world, sim.robot, period=TICK)
    navigator.set_goal(_GOAL)

    def step(observation: Observation) -> Twist:
        return navigator.step(observation).command

    while True:
        yield partial(step, Observation(sim.time, sim.pose, sim.twist, sim.scan()))


def mppi(sim: FloorSim) -> Iterator[Callable[[], Twist]]:
    belief, radius = Belief(sim.world, cap=1.0), planning_radius(limits_of(sim.robot))
    x, y, _ = sim.world.to_grid_frame(DEMO_GOAL)
    seeds = open_vertices(belief.clearance, belief.resolution, radius, x, y, _GOAL.tolerance)
    march = CostToGo(belief.clearance, belief.clearance, belief.resolution, radius, *seeds)
    march.advance()
    driver = MPPIDriver(sim.robot, belief.clearance, march.snapshot(), belief.resolution, TICK)
    while True:
        yield partial(driver.command, (*sim.world.to_grid_frame(sim.pose), *sim.twist))


def start() -> FloorSim:
    return FloorSim(demo_map(), Robot(), DEMO_START)


def drive(controller: Controller, sim: FloorSim) -> Rival:
    """The control steps up to the goal. Each must be called before the next is asked for."""
    for step in controller(sim):
        commands: list[Twist] = []
        yield lambda: commands.append(step())  # noqa: B023
        sim.command(commands[0])
        sim.advance(TICK)
        if math.dist(sim.pose[:2], (_GOAL.x, _GOAL.y)) <= _GOAL.tolerance:
            return
        if sim.time > _LONGEST_DRIVE:
            raise RuntimeError(f"{controller.__name__} did not reach the goal in {_LONGEST_DRIVE:g} s")


def _drives(controller: Controller) -> Rival:
    while True:
        yield from drive(controller, start())
