"""Driving to goals on generated floors, with many robots side by side.

The shield is part of this world, so an agent has only to learn to be quick.
"""

import math
from typing import Annotated

import numpy as np
from pydantic import AfterValidator, Field

from mapnav_ros.agents import drive_context
from mapnav_ros.agents.drive_context import GOAL_RADIUS, command_of, describe, horizon
from mapnav_ros.agents.interface import Moments
from mapnav_ros.bodies.drive import LIMITS, Limits, State, move, time_in_force
from mapnav_ros.core.arrays import BoolArray, FloatArray, IntArray
from mapnav_ros.core.errors import InputError
from mapnav_ros.core.jit import kernel
from mapnav_ros.core.settings import Settings
from mapnav_ros.maps.clearance import clearance_field
from mapnav_ros.maps.cost_to_go import CostToGo
from mapnav_ros.maps.descent import cost_and_slope, open_vertices
from mapnav_ros.maps.generators import random_floor
from mapnav_ros.navigation.shield import planning_radius, shield

_RESOLUTION = 0.05
_TICK = 0.1
_LOGGED = 7  # commands, which covers the longest delay that a Robot may have
# A raw state is x, y, yaw, speed, turn rate, the latest command, and the robot's limits.
_COMMAND, _ROBOT = 5, 7
_EPISODES_PER_GOAL = 4


def _ordered(span: tuple[float, float]) -> tuple[float, float]:
    if not 0 < span[0] <= span[1]:
        raise ValueError("must be [lowest, highest], above zero")
    return span


Span = Annotated[tuple[float, float], AfterValidator(_ordered)]


class DriveSettings(Settings):
    """The floors and the robots. Each limit is drawn evenly on a log scale."""

    floors: int = Field(300, ge=1, le=5000)
    floor_size: float = Field(12.0, ge=4, le=30, description="m")
    longest_drive: float = Field(9.0, ge=1, le=60, description="s at full speed from start to goal")
    radius: Span = (0.09, 0.4)
    max_speed: Span = (0.18, 2.4)
    max_turn_rate: Span = (0.8, 3.2)
    max_accel: Span = (0.5, 3.2)
    max_turn_accel: Span = (1.4, 6.5)
    max_command_delay: float = Field(0.2, ge=0, le=0.5, description="s; the true delay is up to the robot's")
    pose_noise: float = Field(0.01, ge=0, le=0.1, description="m and rad, at most, on what the agent sees")


class DriveTask:
    """A Task. An episode ends within GOAL_RADIUS of the goal, at any speed."""

    shape = drive_context.SHAPE

    def __init__(self, settings: DriveSettings, rows: int, rng: np.random.Generator) -> None:
        self.settings, self._rng = settings, rng
        self.step_limit = self._steps_allowed(settings.longest_drive)
        solid = [random_floor(rng, settings.floor_size, _RESOLUTION).occupied for _ in range(settings.floors)]
        cap = settings.radius[1] + 0.1 + drive_context.CLEARANCE_SEEN
        self._solid = np.stack(solid).view(np.uint8)
        self._clearance = np.stack([clearance_field(floor, _RESOLUTION, cap) for floor in solid])
        self._fields = np.empty((rows, *self._clearance.shape[1:]), np.float32)
        self._floor, self._steps_left = np.zeros(rows, np.int64), np.zeros(rows, np.int64)
        self._limits = np.zeros(rows, LIMITS)
        self._delay, self._noise = np.zeros(rows), np.zeros(rows)
        self._state = np.zeros((rows, 5))
        self._sent = np.zeros((rows, _LOGGED, 3))
        self._starts: list[list[int]] = [[] for _ in range(rows)]

    def reset(self, rows: IntArray) -> None:
        for row in rows.tolist():
            if not self._starts[row]:
                self._new_goal(row)
            vertex = self._starts[row].pop()
            self._state[row] = *self._point(vertex), self._rng.uniform(-math.pi, math.pi), 0, 0
            seconds = self._fields[row].flat[vertex] / self._limits[row]["max_speed"]
            self._steps_left[row] = min(self._steps_allowed(seconds), self.step_limit)
        self._sent[rows] = 0
        self._sent[rows, :, 0] = _TICK * np.arange(_LOGGED, 0, -1)

    def step(self, actions: IntArray, active: BoolArray) -> tuple[BoolArray, BoolArray]:
        arrived = _step(
            self._state, self._sent, actions, active, self._limits, self._delay,
            self._floor, self._solid, self._clearance, self._fields,
        )  # fmt: skip
        self._steps_left -= active
        return arrived, active & ~arrived & (self._steps_left <= 0)

    def observe(self) -> Moments:
        limits = self._limits.view(np.float64).reshape(len(self._limits), -1)
        raw = np.concatenate([self._state, self._sent[:, -1, 1:], limits], 1)
        noise = self._rng.standard_normal(self._state.shape) * self._noise[:, None]
        rows = np.arange(len(raw))
        context, baseline = _describe_all(
            raw, noise, self._limits, self._clearance, self._floor, self._fields, rows
        )
        return Moments(context, baseline, raw.astype(np.float32))

    def states(self, raw: FloatArray) -> FloatArray:
        limits = np.ascontiguousarray(raw[:, 0, _ROBOT:], np.float64).view(LIMITS)[:, 0]
        return drive_context.relative_states(raw[..., :5], limits)

    def relabel(self, rows: IntArray, episodes: list[FloatArray]) -> tuple[IntArray, Moments | None]:
        each = [self._relabel(row, raw) for row, raw in zip(rows.tolist(), episodes, strict=True)]
        lengths = np.array([len(moments.raw) if moments else 0 for moments in each])
        parts = zip(*filter(None, each), strict=True)
        return lengths, Moments(*map(np.concatenate, parts)) if lengths.any() else None

    def _relabel(self, row: int, raw: FloatArray) -> Moments | None:
        raw = raw.astype(np.float64)
        last = self._rng.integers(len(raw))
        travelled = float(np.hypot(*np.diff(raw[: last + 1, :2], axis=0).T).sum())
        if travelled < 2 * GOAL_RADIUS:
            return None
        field = self._plan(row, raw[last, 0], raw[last, 1], 1.5 * travelled)
        costs = np.array([cost_and_slope(field, _RESOLUTION, x, y)[0] for x, y in raw[: last + 1, :2]])
        end = int((costs <= GOAL_RADIUS).argmax()) + 1
        if end == 1 or not np.isfinite(costs[:end]).all():
            return None
        same = np.zeros(end, np.int64)
        context, baseline = _describe_all(
            raw[:end], np.zeros((end, 5)), self._limits[same + row], self._clearance,
            self._floor[same + row], field[None], same,
        )  # fmt: skip
        return Moments(context, baseline, raw[:end].astype(np.float32))

    @staticmethod
    def _steps_allowed(seconds_at_full_speed: float) -> int:
        return math.ceil((2 * seconds_at_full_speed + 6) / drive_context.STEP)

    def _point(self, vertex: int) -> tuple[float, float]:
        row, column = divmod(vertex, self._fields.shape[2])
        return column * _RESOLUTION, row * _RESOLUTION

    def _plan(self, row: int, x: float, y: float, distance: float) -> FloatArray:
        """The cost-to-go to a point, far enough out for a robot `distance` away."""
        limits, clearance = self._limits[row], self._clearance[self._floor[row]]
        radius = planning_radius(limits)
        seeds = open_vertices(clearance, _RESOLUTION, radius, x, y, GOAL_RADIUS)
        march = CostToGo(clearance, clearance, _RESOLUTION, radius, *seeds)
        march.advance(distance + 2 * horizon(limits))
        return march.snapshot()

    def _new_goal(self, row: int) -> None:
        """Draw a robot, a floor and a goal, and a few starts to share the cost of planning."""
        rng, settings, limits = self._rng, self.settings, self._limits[row]
        for _ in range(1000):
            for name in ("radius", "max_speed", "max_turn_rate", "max_accel", "max_turn_accel"):
                low, high = getattr(settings, name)
                limits[name] = low * (high / low) ** rng.random()
            limits["padding"] = rng.uniform(0.01, 0.06)
            limits["max_reverse_speed"] = min(max(rng.uniform(-0.1, 0.5), 0), limits["max_speed"])
            limits["max_command_delay"] = rng.uniform(0, settings.max_command_delay)
            self._delay[row] = limits["max_command_delay"] * np.clip(rng.uniform(-0.7, 1.3), 0, 1)
            self._noise[row] = settings.pose_noise * max(rng.uniform(-1, 1), 0)
            self._floor[row] = rng.integers(settings.floors)
            clearance = self._clearance[self._floor[row]].ravel()
            places = rng.integers(len(clearance), size=400)
            places = places[clearance[places] >= planning_radius(limits)]
            if not len(places):
                continue
            distance = settings.longest_drive * limits["max_speed"]
            self._fields[row] = self._plan(row, *self._point(places[0]), distance)
            costs = self._fields[row].ravel()
            places = rng.integers(len(costs), size=4000)
            places = places[(costs[places] > 2 * GOAL_RADIUS) & (costs[places] < distance)]
            if len(places) >= _EPISODES_PER_GOAL:
                self._starts[row] = places[:_EPISODES_PER_GOAL].tolist()
                return
        raise InputError("drive: the robots are too large or too slow to get anywhere on these floors")


@kernel
def _state_of(row: FloatArray) -> State:
    return row[0], row[1], row[2], row[3], row[4]


@kernel
def _step(
    states: FloatArray, sent: FloatArray, actions: IntArray, active: BoolArray, limits: Limits,
    delays: FloatArray, floors: IntArray, solid: IntArray, clearance: FloatArray, fields: FloatArray,
) -> BoolArray:  # fmt: skip
    """Hold each action for one step of the model, through the shield at every tick."""
    arrived = np.zeros(len(states), np.bool_)
    for row in np.flatnonzero(active):
        robot, log, cells = limits[row], sent[row], solid[floors[row]]
        around = (cells, clearance[floors[row]], _RESOLUTION)
        state = _state_of(states[row])
        wanted_speed, wanted_turn_rate = command_of(actions[row], robot)
        for _ in range(round(drive_context.STEP / _TICK)):
            speed, turn_rate, _ = shield(state, wanted_speed, wanted_turn_rate, log, _TICK, robot, around)
            for index in range(_LOGGED - 1):
                log[index] = log[index + 1, 0], log[index + 1, 1], log[index + 1, 2]
            log[-1] = 0.0, speed, turn_rate
            for index in range(_LOGGED):
                duration = time_in_force(log, index, delays[row], _TICK)
                if duration > 0:
                    state = move(state, log[index, 1], log[index, 2], robot, duration)
            log[:, 0] += _TICK
            arrived[row] |= cost_and_slope(fields[row], _RESOLUTION, state[0], state[1])[0] <= GOAL_RADIUS
        # An agent that wanders off the field starts that step again, from rest.
        if cost_and_slope(fields[row], _RESOLUTION, state[0], state[1])[0] == np.inf:
            state = (states[row, 0], states[row, 1], state[2], 0.0, 0.0)
            log[:, 1:] = 0
        states[row] = state
    return arrived


@kernel
def _describe_all(
    raw: FloatArray, noise: FloatArray, limits: Limits, clearance: FloatArray, floors: IntArray,
    fields: FloatArray, goals: IntArray,
) -> tuple[FloatArray, FloatArray]:  # fmt: skip
    """Contexts as seen from noisy states, and baselines of the true ones."""
    context = np.empty((len(raw), drive_context.CONTEXT_SIZE), np.float32)
    baseline = np.empty(len(raw), np.float32)
    for row in range(len(raw)):
        field, seen = fields[goals[row]], raw[row, :5] + noise[row]
        if cost_and_slope(field, _RESOLUTION, seen[0], seen[1])[0] == np.inf:
            seen[:2] = raw[row, :2]
        describe(
            _state_of(seen), raw[row, _COMMAND], raw[row, _COMMAND + 1],
            limits[row], clearance[floors[row]], field, _RESOLUTION, context[row],
        )  # fmt: skip
        baseline[row] = drive_context.baseline(_state_of(raw[row]), limits[row], field, _RESOLUTION)
    return context, baseline
