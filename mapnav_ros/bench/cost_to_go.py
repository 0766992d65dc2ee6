"""The planner's cost-to-go against scikit-fmm, and a replan against a whole plan."""

import itertools
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from mapnav_ros.agents.drive_context import CLEARANCE_SEEN, horizon
from mapnav_ros.bench.timing import Rival, Row, compare
from mapnav_ros.bodies.drive import limits_of
from mapnav_ros.bodies.robot import Robot
from mapnav_ros.core.arrays import FloatArray, IntArray
from mapnav_ros.maps.clearance import clearance_field
from mapnav_ros.maps.cost_to_go import CostToGo, cost_per_metre
from mapnav_ros.maps.descent import descend, open_vertices
from mapnav_ros.maps.generators import random_floor
from mapnav_ros.navigation.shield import kept_clear, planning_radius

_CELLS, _RESOLUTION = 2000, 0.05
_ROOMS_AND_CLUTTER = 2  # the generator's seed
_LIMITS = limits_of(Robot())
_RADIUS = planning_radius(_LIMITS)
_CAP = kept_clear(_LIMITS) + CLEARANCE_SEEN
_PILLAR_AHEAD, _PILLAR_RADIUS = 1.5, 0.2


class Floor(NamedTuple):
    """A generated floor's clearance, and a goal's flat vertex at the corner of its largest open region."""

    clearance: FloatArray
    goal: int


def make_floor(cells: int) -> Floor:
    solid = random_floor(np.random.default_rng(_ROOMS_AND_CLUTTER), cells * _RESOLUTION, _RESOLUTION).occupied
    clearance = clearance_field(solid, _RESOLUTION, _CAP)
    regions, _ = ndimage.label(clearance >= _RADIUS)
    largest = regions == 1 + np.bincount(regions.ravel())[1:].argmax()
    roomy = np.flatnonzero(largest & (clearance >= 2 * _RADIUS))
    return Floor(clearance, int(roomy[np.hypot(*np.divmod(roomy, cells + 1)).argmin()]))


def our_field(floor: Floor) -> FloatArray:
    march = _start(floor.clearance, floor.goal)
    march.advance()
    return march.snapshot()


def scikit_fmm(floor: Floor) -> Callable[[], FloatArray]:
    """The peer's call, with its inputs made beforehand. First order is our method, and its faster one."""
    import skfmm

    rates = floor.clearance.copy()
    cost_per_metre(rates.ravel(), _RADIUS)
    speed = 1 / rates.astype(np.float64)
    front = np.ma.masked_array(np.ones(speed.shape), floor.clearance < _RADIUS)
    front[np.unravel_index(floor.goal, speed.shape)] = 0
    return lambda: skfmm.travel_time(front, speed, dx=_RESOLUTION, order=1)


def whole_field(_threads: int) -> Row:
    floor = make_floor(_CELLS)
    ours = itertools.repeat(lambda: our_field(floor))
    return compare("cost_to_go", ours, {"scikit-fmm": itertools.repeat(scikit_fmm(floor))})


def replan(_threads: int) -> Row:
    floor = make_floor(_CELLS)
    return compare(
        "replan", _replans(floor), {"ours, whole field": itertools.repeat(lambda: our_field(floor))}
    )


def _replans(floor: Floor) -> Rival:
    """The robot is at a random place, with its plan made, when a pillar appears on the route ahead."""
    rng, whole, clearance = np.random.default_rng(0), our_field(floor), floor.clearance.copy()
    places = np.flatnonzero(np.isfinite(whole) & (whole > 2 * _PILLAR_AHEAD))

    def plan(march: CostToGo, robot: IntArray, field: FloatArray | None = None) -> FloatArray:
        """As far beyond the robot as the Navigator plans."""
        while march.level < (until := float(march.at(robot)[0]) + 4 * horizon(_LIMITS)):
            march.advance(until, 50_000)
        return march.snapshot(field)

    def plan_again(march: CostToGo, robot: IntArray, field: FloatArray, changed: IntArray) -> None:
        march.rewind(changed)
        plan(march, robot, field)

    while True:
        robot, march = rng.choice(places, 1), _start(clearance, floor.goal)
        field = plan(march, robot)
        row, column = divmod(int(robot[0]), whole.shape[1])
        x, y, _ = descend(whole, _RESOLUTION, column * _RESOLUTION, row * _RESOLUTION, _PILLAR_AHEAD)[-1]
        near, distances = open_vertices(clearance, _RESOLUTION, 0.0, x, y, _PILLAR_RADIUS + _CAP)
        to_pillar = np.maximum(distances - _PILLAR_RADIUS, 0)
        closer = to_pillar < clearance.flat[near]
        clearance.flat[near[closer]] = to_pillar[closer]
        yield partial(plan_again, march, robot, field, near[closer])
        clearance.flat[near] = floor.clearance.flat[near]


def _start(clearance: FloatArray, goal: int) -> CostToGo:
    return CostToGo(clearance, clearance, _RESOLUTION, _RADIUS, np.array([goal]), np.zeros(1))
